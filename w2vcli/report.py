"""Notices and progress, on stderr. Silent until the command line or a caller turns them on."""

import contextlib
import sys
from collections.abc import Callable, Iterator

_speaking = False
_bars: list = []


@contextlib.contextmanager
def speaking(on: bool) -> Iterator[None]:
    global _speaking
    before, _speaking = _speaking, on
    try:
        yield
    finally:
        _speaking = before


def notice(message: str) -> None:
    if _speaking:
        write = _bars[-1].write if _bars else print
        write(message, file=sys.stderr)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@contextlib.contextmanager
def progress(label: str, total: float | None, unit: str, done: float = 0) -> Iterator[Callable[[float], object]]:
    """A bar, on a terminal only. Yields the function that advances it."""
    if not (_speaking and sys.stderr.isatty()):
        yield lambda amount: None
        return
    from tqdm import tqdm

    with tqdm(desc=label, total=total, initial=done, unit=unit, unit_scale=True, leave=False, smoothing=0.05) as bar:
        _bars.append(bar)
        try:
            yield bar.update
        finally:
            _bars.pop()
