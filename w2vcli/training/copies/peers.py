"""Messages between the workers of a job. How they travel is the caller's business."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

Key = tuple[int, int, int]  # the generation, the sender, and the message's number between the two


class Interrupted(Exception):
    """A worker has been lost, so a message may never come. `lost` is its number, if this worker has seen that."""

    def __init__(self, lost: int | None = None) -> None:
        super().__init__(lost)
        self.lost = lost


class Mailbox:
    """What has arrived. After a loss all workers start a new generation, and earlier messages count for nothing."""

    def __init__(self) -> None:
        self._changed, self._messages, self._least = threading.Condition(), dict[Key, object](), 0

    def put(self, key: Key, message: object) -> None:
        with self._changed:
            if key[0] >= self._least:
                self._messages[key] = message
                self._changed.notify_all()

    def interrupt(self, generation: int) -> None:
        """End this generation, and any wait for one of its messages."""
        with self._changed:
            self._least = max(self._least, generation + 1)
            self._messages = {key: message for key, message in self._messages.items() if key[0] >= self._least}
            self._changed.notify_all()

    def take(self, keys: Sequence[Key], while_waiting: Callable[[], None]) -> list[Any]:
        while True:
            with self._changed:
                if self._changed.wait_for(
                    lambda: all(key in self._messages or key[0] < self._least for key in keys), 1
                ):
                    if any(key[0] < self._least for key in keys):
                        raise Interrupted
                    return [self._messages.pop(key) for key in keys]
            while_waiting()


class Peers:
    """One worker's view of all. Messages from one worker to another are taken in the order in which they were sent.

    `post` sends one message to some workers, each with its key. `check` raises `Interrupted` if a post has failed.
    """

    def __init__(
        self, number: int, size: int, generation: int, mailbox: Mailbox,
        post: Callable[[dict[int, Key], object], None], check: Callable[[], None],
    ) -> None:  # fmt: skip
        self.number, self.size, self._generation, self._mailbox = number, size, generation, mailbox
        self._post, self._check, self._sent, self._taken = post, check, [0] * size, [0] * size
        # Each worker starts with another, so that none gets all messages at once. It comes last itself.
        self.in_turn = [(number + 1 + step) % size for step in range(size)]

    def send(self, workers: Sequence[int], message: object) -> None:
        keys = {}
        for worker in workers:
            self._sent[worker] += 1
            keys[worker] = self._generation, self.number, self._sent[worker]
        if self.number in keys:
            self._mailbox.put(keys.pop(self.number), message)
        if keys:
            self._post(keys, message)

    def receive(self, workers: Sequence[int]) -> list[Any]:
        for worker in workers:
            self._taken[worker] += 1
        return self._mailbox.take([(self._generation, worker, self._taken[worker]) for worker in workers], self._check)

    def all_to_all(self, parts: Sequence[object]) -> list[Any]:
        """Send each worker its part, and return what each has sent here."""
        for worker in self.in_turn:
            self.send([worker], parts[worker])
        return self.receive(range(self.size))

    def all_gather(self, message: object) -> list[Any]:
        self.send(range(self.size), message)
        return self.receive(range(self.size))
