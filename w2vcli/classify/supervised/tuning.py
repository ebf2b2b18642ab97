"""`--tune`: a search for a classifier's settings, by Optuna."""

import dataclasses
import time
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError, import_extra
from w2vcli.runtime.rules import flag
from w2vcli.training.settings import SupervisedSettings


class Search(NamedTuple):
    seconds: float
    fixed: Collection[str]  # the settings that the caller gave
    k: int = 1  # the score is the F1 of this many labels for each document; with 1 it is their precision
    label: str = ""  # or the F1 of this label alone


Trial = Callable[[SupervisedSettings, Callable[[], bool]], float]


def _suggested(trial: Any, first: SupervisedSettings, fixed: Collection[str]) -> dict[str, Any]:
    ranges: dict[str, Callable[[str], object]] = {
        "lr": lambda name: trial.suggest_float(name, first.lr / 8, first.lr * 20, log=True),
        "epochs": lambda name: trial.suggest_int(name, max(first.epochs // 3, 1), max(3 * first.epochs, 50), log=True),
        "dim": lambda name: trial.suggest_int(name, min(first.dim, 15), max(2 * first.dim, 100), log=True),
        "word_ngrams": lambda name: trial.suggest_int(name, 1, max(first.word_ngrams, 3)),
        "dropout": lambda name: trial.suggest_float(name, 0, max(first.dropout, 0.7)),
        "subwords": lambda name: trial.suggest_categorical(name, sorted({"", "2-4", "3-5", "3-6", first.subwords})),
    }
    return {name: suggest(name) for name, suggest in ranges.items() if name not in fixed}


def tuned(first: SupervisedSettings, search: Search, run: Trial) -> SupervisedSettings:
    """The best settings found in the time. The first trial has the `first` settings, and is never cut short."""
    optuna, deadline = import_extra("optuna", "tune"), time.monotonic() + search.seconds
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(
        direction="maximize", sampler=optuna.samplers.TPESampler(seed=first.seed % 2**32, n_startup_trials=5)
    )
    study.enqueue_trial(
        {
            name: getattr(first, name)
            for name in ("lr", "epochs", "dim", "word_ngrams", "dropout", "subwords")
            if name not in search.fixed
        }
    )

    def objective(trial: Any) -> float:
        def in_time() -> bool:
            return not trial.number or time.monotonic() < deadline

        with report.speaking(False):
            score = run(dataclasses.replace(first, **_suggested(trial, first, search.fixed)), in_time)
        return score if in_time() else 0.0

    study.optimize(objective, timeout=search.seconds, catch=(DataError,))
    if not any(trial.value is not None for trial in study.trials):
        return first
    shown = " ".join(
        f"{flag(name)} {format(value, '.3g') if isinstance(value, float) else value or 0}"
        for name, value in study.best_params.items()
    )
    report.notice(
        f"the best of {report.counted(len(study.trials), 'trial')} scored {study.best_value:.4f}, with {shown}"
    )
    return dataclasses.replace(first, **study.best_params)
