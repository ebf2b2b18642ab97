"""`--tune`: a search for a supervised classifier's settings, by Optuna."""

import dataclasses
import time
from collections.abc import Callable, Collection
from typing import Any

from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError, import_extra
from w2vcli.runtime.rules import flag
from w2vcli.training.settings import SupervisedSettings

TUNABLE = ("lr", "epochs", "dim", "word_ngrams", "dropout", "subwords")
_RANDOM_TRIALS = 5  # before the sampler starts to learn from the scores

# Trains with these settings and gives the score. It stops early once the second argument says that time is up.
TrialRun = Callable[[SupervisedSettings, Callable[[], bool]], float]


def _suggested(trial: Any, name: str, first: SupervisedSettings) -> Any:
    """A value for one setting, from a range around that of the first trial."""
    match name:
        case "lr":
            return trial.suggest_float(name, first.lr / 8, first.lr * 20, log=True)
        case "epochs":
            return trial.suggest_int(name, max(first.epochs // 3, 1), max(3 * first.epochs, 50), log=True)
        case "dim":
            return trial.suggest_int(name, min(first.dim, 15), max(2 * first.dim, 100), log=True)
        case "word_ngrams":
            return trial.suggest_int(name, 1, max(first.word_ngrams, 3))
        case "dropout":
            return trial.suggest_float(name, 0, max(first.dropout, 0.7))
        case _:
            return trial.suggest_categorical(name, sorted({"", "2-4", "3-5", "3-6", first.subwords}))


def _as_flag(name: str, value: object) -> str:
    if isinstance(value, float):
        return f"{flag(name)} {value:.3g}"
    return f"{flag(name)} {value or 0}"  # no subwords are --subwords 0


def tuned(first: SupervisedSettings, fixed: Collection[str], seconds: float, run: TrialRun) -> SupervisedSettings:
    """The best settings found in the time. The first trial has the `first` settings, and is never cut short."""
    optuna = import_extra("optuna", "tune")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    deadline = time.monotonic() + seconds
    names = [name for name in TUNABLE if name not in fixed]

    def objective(trial: Any) -> float:
        def time_is_up() -> bool:
            return trial.number > 0 and time.monotonic() >= deadline

        settings = dataclasses.replace(first, **{name: _suggested(trial, name, first) for name in names})
        with report.speaking(False):
            score = run(settings, time_is_up)
        return 0.0 if time_is_up() else score

    sampler = optuna.samplers.TPESampler(seed=first.seed % 2**32, n_startup_trials=_RANDOM_TRIALS)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.enqueue_trial({name: getattr(first, name) for name in names})
    study.optimize(objective, timeout=seconds, catch=(DataError,))  # such as a trial that diverges
    if all(trial.value is None for trial in study.trials):
        return first
    flags = " ".join(_as_flag(name, value) for name, value in study.best_params.items())
    trials = report.counted(len(study.trials), "trial")
    report.notice(f"the best of {trials} scored {study.best_value:.4f}, with {flags}")
    return dataclasses.replace(first, **study.best_params)
