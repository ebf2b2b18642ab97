"""Notices and progress, on stderr. Silent until the command line or a caller turns them on."""

import contextlib
import sys
import warnings
from collections.abc import Callable, Iterator

_speaking = False
_writers: list[Callable[..., object]] = [print]  # the last one keeps clear of the progress bar, if there is one


@contextlib.contextmanager
def speaking(on: bool) -> Iterator[None]:
    global _speaking
    before, _speaking = _speaking, on
    try:
        yield
    finally:
        _speaking = before


def say(message: str) -> None:
    """A line on stderr. That nobody reads it any more is no reason to stop a run."""
    if sys.stderr is not None:
        with contextlib.suppress(OSError, ValueError):
            _writers[-1](message, file=sys.stderr)


def notice(message: str) -> None:
    if _speaking:
        say(message)


def warn(message: str) -> None:
    """A notice of a likely mistake in a Python call, which even a quiet caller gets, as a warning."""
    if _speaking:
        say(message)
    else:
        warnings.warn(message, stacklevel=2)


def on_terminal() -> bool:
    """Or in a notebook, which redraws a line as a terminal does."""
    return (
        _speaking
        and sys.stderr is not None
        and (sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel"))
    )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@contextlib.contextmanager
def progress(label: str, total: float | None, unit: str, done: float = 0) -> Iterator[Callable[[float], object]]:
    """A bar, on a terminal only. Yields the function that advances it."""
    if not on_terminal():
        yield lambda amount: None
        return
    from tqdm import tqdm

    with tqdm(desc=label, total=total, initial=done, unit=unit, unit_scale=True, leave=False, smoothing=0.05) as bar:
        _writers.append(bar.write)
        try:
            yield bar.update
        finally:
            _writers.pop()
