"""A corpus as batches of whole documents, each as soon as it has arrived, in memory that does not grow."""

import dataclasses
import threading
from collections.abc import Iterator

from w2vcli.corpus.catalog import CatalogBuilder
from w2vcli.corpus.old_blocks import Block, source_blocks
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import Documents, Source, source_name
from w2vcli.corpus.tokenizers import Tokenizer
from w2vcli.formats.streams import count_lines, too_long
from w2vcli.runtime import limits

_READ = 1 << 16


@dataclasses.dataclass
class Batch:
    first: int  # its first document's number, from 0
    tokenizer: Tokenizer
    parts: list[bytes] = dataclasses.field(default_factory=list)  # a newline ends each document
    count: int = 0
    size: int = 0
    records: dict[int, tuple[str, str]] = dataclasses.field(default_factory=dict)  # ids and labels, by number

    def text(self) -> bytes:
        return b"".join(self.parts)

    def ids(self) -> list[str]:
        numbers = range(self.first, self.first + self.count)
        return [self.records.get(number, ("",))[0] for number in numbers]

    def labels(self) -> list[str]:
        return [self.records.get(number, ("", ""))[1] for number in range(self.first, self.first + self.count)]


class _Fields(CatalogBuilder):
    """Keeps ids and labels only until they are taken."""

    def __init__(self) -> None:
        super().__init__()
        self.records: dict[int, tuple[str, str]] = {}

    def add(self, line: int = 0, id: str = "", label: str = "", tag: str = "") -> None:
        if id or label:
            self.records[self.count] = id, label
        self.count += 1


def whole_documents(source: Source, reading: Reading, fields: CatalogBuilder) -> Iterator[Block]:
    pending: list[bytes] = []
    for text, tokenizer in source_blocks(source, reading, fields, _READ, eager=True):
        if end := text.rfind(b"\n") + 1:
            block = Block(b"".join([*pending, text[:end]]), tokenizer)
            pending.clear()
            yield block
        pending.append(text[end:])
        if len(pending) > 1 and sum(map(len, pending)) > limits.RECORD_CHARACTERS:
            raise too_long(f"{source_name(source)}, document {fields.count + 1}")


def _add(batches: list[Batch], block: Block, fields: _Fields, first: int, size: int) -> int:
    """Returns the next document's number."""
    if not batches or batches[-1].size >= size or batches[-1].tokenizer != block.tokenizer:
        batches.append(Batch(first, block.tokenizer))
    batch, count = batches[-1], count_lines(block.text) if len(block.text) > 4096 else block.text.count(b"\n")
    batch.parts.append(block.text)
    batch.count, batch.size = batch.count + count, batch.size + len(block.text)
    batch.records |= fields.records
    fields.records.clear()
    return first + count


def _are_full(batches: list[Batch], size: int, most: int) -> bool:
    """One long document may fill them alone."""
    return len(batches) > most or sum(batch.size for batch in batches) >= most * size


def document_batches(source: Source, reading: Reading, size: int, most: int) -> Iterator[list[Batch]]:
    """Up to `most` batches of about `size` bytes at a time. Stdin is read on a thread of its own, so that what has
    arrived can be handed on while that thread waits for more."""
    fields, batches, first = _Fields(), list[Batch](), 0
    blocks = whole_documents(source, reading, fields)
    if isinstance(source, Documents) or all(piece.path != "-" for piece in source):
        for block in blocks:
            first = _add(batches, block, fields, first, size)
            if _are_full(batches, size, most):
                yield batches
                batches = []
        yield batches
        return
    changed, ending = threading.Condition(), list[BaseException | None]()

    def read() -> None:
        try:
            number = 0
            for block in blocks:
                with changed:
                    changed.wait_for(lambda: not _are_full(batches, size, most))
                    number = _add(batches, block, fields, number, size)
                    changed.notify_all()
            ending.append(None)
        except BaseException as error:
            ending.append(error)
        with changed:
            changed.notify_all()

    threading.Thread(target=read, daemon=True).start()
    while True:
        with changed:
            changed.wait_for(lambda: batches or ending)
            taken, batches[:] = list(batches), []
            changed.notify_all()
        if not taken:
            break
        yield taken
    if ending[0]:
        raise ending[0]
