"""On a first run, a second process compiles a job's training kernels while this one compiles and runs the reader's.

That process runs `rehearsal.py`. The two meet only in the kernel cache, where a lock on each entry lets one of them
compile it. So the job never depends on the other process: whatever that has not compiled, the job compiles itself.
"""

import contextlib
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from typing import NamedTuple

from w2vcli.runtime import machine
from w2vcli.training.choices import Choices
from w2vcli.training.request import TrainingRequest

# It imports from where this process does, and never imports `__main__`, as `multiprocessing` would. Its input is
# closed however this process ends, and it then ends too. It waits on a copy of that input, because on Windows a library
# that looks at stdin as it loads, as SciPy's BLAS does, would wait for the read to end.
_PROGRAM = """
import sys
sys.path[:] = sys.argv[2:]
import gc, os, threading
gc.disable()
parent = os.dup(0)
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
threading.Thread(target=lambda: (os.read(parent, 1), os._exit(0)), daemon=True).start()
from w2vcli.training.rehearsal import rehearse
rehearse(bytes.fromhex(sys.argv[1]))
os._exit(0)
"""


class JobOutline(NamedTuple):
    """What decides which kernels a job trains with."""

    model: str
    choices: Choices
    languages: list[str]


def _can_help(request: TrainingRequest) -> bool:
    has_second_core = min(request.compute.thread_count, machine.usable_cores()) > 1
    has_interpreter = bool(sys.executable) and not hasattr(sys, "frozen")  # a frozen program would start itself
    return has_second_core and has_interpreter and not request.compute.cluster


class SecondCompiler:
    """The other process of one job, if it needs one."""

    def __init__(self, request: TrainingRequest) -> None:
        self._request = request
        self._process: subprocess.Popen[bytes] | None = None

    @contextlib.contextmanager
    def started_by_cache_miss(self) -> Iterator[None]:
        """Around the reading of the corpus. A cache that lacks the reader's kernels lacks the model's too."""
        from w2vcli.kernels.jit import on_cache_miss

        try:
            with on_cache_miss(self._start):
                yield
        except BaseException:
            self.stop()
            raise

    def _start(self) -> None:
        request = self._request
        if self._process or not _can_help(request):
            return
        outline = JobOutline(request.model.name, request.choices, list(request.sources))
        with contextlib.suppress(OSError):
            self._process = subprocess.Popen(
                [sys.executable, "-c", _PROGRAM, pickle.dumps(outline).hex(), *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # idle BLAS threads would spin as NumPy is imported
            )

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None
