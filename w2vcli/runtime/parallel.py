"""Plain threads for functions that release the interpreter lock."""

import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Generic, TypeVar

from w2vcli.runtime.errors import DataError

Item = TypeVar("Item")
Result = TypeVar("Result")


class Pool:
    """Threads that end with their owner."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.executor = ThreadPoolExecutor(threads)
        weakref.finalize(self, self.executor.shutdown, wait=False, cancel_futures=True)

    def _submit(self, function: Callable[..., Result], *arguments: object) -> Future[Result]:
        try:
            return self.executor.submit(function, *arguments)
        except RuntimeError as error:
            raise DataError(
                f"the system allows fewer than {self.threads} more threads ({error}); lower --threads, or raise the "
                "limit on processes or on memory"
            ) from None

    def stream(self, function: Callable[[Item], Result], items: Iterable[Item], ahead: int = 1) -> Iterator[Result]:
        """Results in order. Only about `ahead` items a thread are taken early, so that memory stays bounded."""
        pending: deque[Future[Result]] = deque()
        try:
            for item in items:
                pending.append(self._submit(function, item))
                if len(pending) > ahead * self.threads + 1:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """All results in order. The caller is one of the threads, so a short batch costs few wake-ups."""
        queue = deque(enumerate(items))
        count = len(queue)
        results: dict[int, Result] = {}

        def drain() -> None:
            try:
                while True:
                    try:
                        index, item = queue.popleft()
                    except IndexError:
                        return
                    results[index] = function(item)
            finally:
                queue.clear()  # after a failure, the other threads take nothing more

        try:
            helpers = [self._submit(drain) for _ in range(min(self.threads, count) - 1)]
        except DataError:
            queue.clear()
            raise
        drain()
        for helper in helpers:
            helper.result()
        return [results[index] for index in range(count)]


class PerThread(Generic[Result]):
    """One value for each thread, made on its first use there."""

    def __init__(self, make: Callable[[], Result]) -> None:
        self._make = make
        self._values: dict[int, Result] = {}

    def get(self) -> Result:
        thread = threading.get_ident()
        if thread not in self._values:
            self._values[thread] = self._make()
        return self._values[thread]

    def all(self) -> list[Result]:
        return list(self._values.values())


def spans(total: int, size: int) -> list[tuple[int, int]]:
    """0..total in pieces of `size`."""
    return [(start, min(start + size, total)) for start in range(0, total, size)]


def library_threads(count: int) -> AbstractContextManager[object]:
    """Set the threads of the BLAS and OpenMP libraries that are loaded by now, until the context ends."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits(count)
