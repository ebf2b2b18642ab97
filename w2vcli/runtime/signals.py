"""What Ctrl-C, SIGTERM and SIGHUP do to a run.

A command ends at once, after removing its half-written files. An exception raised from a signal handler would be
swallowed, or crash the process, wherever it met an import or the compiler's callbacks. The stages that have more to
do before they end ask for the signal to be raised or deferred instead.
"""

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator
from types import FrameType

from w2vcli.runtime.errors import Terminated
from w2vcli.runtime.system import STOP_SIGNALS

Handler = Callable[[int, FrameType | None], None]

unfinished_files: set[str] = set()


def interruption(number: int) -> KeyboardInterrupt:
    return KeyboardInterrupt() if number == signal.SIGINT else Terminated(number)


def exit_code(stop: KeyboardInterrupt) -> int:
    """128 and the signal's number, as shells have it."""
    return 128 + (stop.args[0] if isinstance(stop, Terminated) else signal.SIGINT)


def _exit(number: int, frame: FrameType | None) -> None:
    for path in list(unfinished_files):
        with contextlib.suppress(OSError):
            os.unlink(path)
    if os.isatty(2):
        with contextlib.suppress(OSError):
            os.write(2, b"\n")  # after a progress bar
    os._exit(128 + number)


def _raise(number: int, frame: FrameType | None) -> None:
    raise interruption(number)


def _wanted() -> list[int]:
    """A signal that the caller ignores, as `nohup` does SIGHUP, stays ignored."""
    if threading.current_thread() is not threading.main_thread():
        return []
    return [number for number in STOP_SIGNALS if signal.getsignal(number) not in (signal.SIG_IGN, None)]


def exit_on_signals() -> None:
    for number in _wanted():
        signal.signal(number, _exit)


@contextlib.contextmanager
def _handled(handler: Handler | None) -> Iterator[None]:
    before = {number: signal.signal(number, handler or signal.getsignal(number)) for number in _wanted()}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


def kept() -> contextlib.AbstractContextManager[None]:
    """Around a library that installs handlers of its own."""
    return _handled(None)


def raised() -> contextlib.AbstractContextManager[None]:
    """Around work that has to unwind, such as a cluster's."""
    return _handled(_raise)


@contextlib.contextmanager
def deferred() -> Iterator[list[int]]:
    """Note signals in the list that is yielded. Only a further Ctrl-C raises, since shells repeat the others."""
    noted: list[int] = []

    def note(number: int, frame: FrameType | None) -> None:
        noted.append(number)
        if len(noted) > 1 and number == signal.SIGINT:
            raise KeyboardInterrupt

    with _handled(note):
        yield noted
