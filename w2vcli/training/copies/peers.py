"""Messages between the workers of a job. How they travel is the caller's business."""

import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

_CHECK_SECONDS = 1  # how often a waiting worker checks that its own messages have arrived


class MessageKey(NamedTuple):
    generation: int
    sender: int
    number: int  # among the messages from that sender to this receiver


class Interrupted(Exception):
    """A worker has been lost, so a message may never come. `lost` is its number, if this worker has seen that."""

    def __init__(self, lost: int | None = None) -> None:
        super().__init__(lost)
        self.lost = lost


class Mailbox:
    """What has arrived. After a loss all workers start a new generation, and earlier messages count for nothing."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._messages: dict[MessageKey, object] = {}
        self._oldest_generation = 0

    def _is_stale(self, key: MessageKey) -> bool:
        return key.generation < self._oldest_generation

    def put(self, key: MessageKey, message: object) -> None:
        with self._changed:
            if not self._is_stale(key):
                self._messages[key] = message
                self._changed.notify_all()

    def interrupt(self, generation: int) -> None:
        """End this generation, and any wait for one of its messages."""
        with self._changed:
            self._oldest_generation = max(self._oldest_generation, generation + 1)
            self._messages = {key: message for key, message in self._messages.items() if not self._is_stale(key)}
            self._changed.notify_all()

    def take(self, keys: Sequence[MessageKey], while_waiting: Callable[[], None]) -> list[Any]:
        """Wait for all of these messages. `while_waiting` is called now and then, and may end the wait by raising."""

        def have_arrived() -> bool:
            if any(map(self._is_stale, keys)):
                raise Interrupted
            return all(key in self._messages for key in keys)

        while True:
            with self._changed:
                if self._changed.wait_for(have_arrived, _CHECK_SECONDS):
                    return [self._messages.pop(key) for key in keys]
            while_waiting()


class Peers:
    """One worker's view of all. Messages from one worker to another are taken in the order in which they were sent."""

    def __init__(
        self,
        number: int,
        size: int,
        *,
        generation: int,
        mailbox: Mailbox,
        post: Callable[[dict[int, MessageKey], object], None],
        check: Callable[[], None],
    ) -> None:
        """`post` sends one message to some workers, each with its key. `check` raises `Interrupted` if one failed."""
        self.number = number
        self.size = size
        # Each worker starts with another, so that none gets all messages at once. It comes last itself.
        self.in_turn = [(number + 1 + step) % size for step in range(size)]
        self._generation = generation
        self._mailbox = mailbox
        self._post = post
        self._check = check
        self._sent = [0] * size
        self._taken = [0] * size

    def send(self, workers: Sequence[int], message: object) -> None:
        keys = {}
        for worker in workers:
            self._sent[worker] += 1
            keys[worker] = MessageKey(self._generation, self.number, self._sent[worker])
        if self.number in keys:
            self._mailbox.put(keys.pop(self.number), message)
        if keys:
            self._post(keys, message)

    def receive(self, workers: Sequence[int]) -> list[Any]:
        """The next message from each of these workers."""
        keys = []
        for worker in workers:
            self._taken[worker] += 1
            keys.append(MessageKey(self._generation, worker, self._taken[worker]))
        return self._mailbox.take(keys, self._check)

    def all_to_all(self, parts: Sequence[object]) -> list[Any]:
        """Send each worker its part, and return what each has sent here."""
        for worker in self.in_turn:
            self.send([worker], parts[worker])
        return self.receive(range(self.size))

    def all_gather(self, message: object) -> list[Any]:
        """Send all workers the same message, and return what each has sent."""
        self.send(range(self.size), message)
        return self.receive(range(self.size))
