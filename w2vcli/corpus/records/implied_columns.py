"""The columns of a Parquet or Arrow table that its file does not store as columns."""

import re
import urllib.parse
from pathlib import PurePath

from w2vcli.corpus.records.arrow_files import ArrowTable

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,18}")


def index_ranges(table: ArrowTable) -> dict[str, range]:
    """pandas stores no column for a named index such as 101, 102, 103, only its range."""
    indexes = (table.schema.pandas_metadata or {}).get("index_columns", [])
    ranges = {
        str(index["name"]): range(index["start"], index["stop"], index["step"])
        for index in indexes
        if isinstance(index, dict) and index.get("name") not in (None, *table.schema.names)
    }
    # A program that drops or adds rows leaves the range as it was.
    return {name: keys for name, keys in ranges.items() if table.count_rows and len(keys) == table.count_rows()}


def _partition_value(quoted: str) -> object:
    if quoted == _NULL_PARTITION:
        return None
    return int(quoted) if _WHOLE_NUMBER.fullmatch(quoted) else urllib.parse.unquote(quoted)


def partitions_in(path: str) -> dict[str, object]:
    """A partitioned table keeps a column in the names of the folders right above its files, as in `label=news`."""
    values = {}
    for folder in PurePath(path).parents:
        name, equals, value = folder.name.partition("=")
        if not name or not equals:
            break
        values[urllib.parse.unquote(name)] = _partition_value(value)
    return dict(reversed(values.items()))


def partition_values(table: ArrowTable, path: str) -> dict[str, object]:
    return {name: value for name, value in partitions_in(path).items() if name not in table.schema.names}
