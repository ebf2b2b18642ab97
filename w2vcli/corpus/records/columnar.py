"""Parquet and Arrow. pyarrow is an extra, so the modules that import it are loaded only once a file is open."""

from collections.abc import Iterator
from contextlib import AbstractContextManager

from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records.arrow_files import ArrowTable, open_arrow, open_parquet
from w2vcli.corpus.records.items import Item, OpenFile


def _read_table(opened: AbstractContextManager[ArrowTable], file: OpenFile, reading: Reading) -> Iterator[Item]:
    with opened as table:
        from w2vcli.corpus.records.arrow_rows import TableRows

        if table.schema.names:  # pandas saves an empty frame with no columns
            yield from TableRows(table, file, reading).items()


def read_parquet(file: OpenFile, reading: Reading) -> Iterator[Item]:
    return _read_table(open_parquet(file), file, reading)


def read_arrow(file: OpenFile, reading: Reading) -> Iterator[Item]:
    return _read_table(open_arrow(file), file, reading)
