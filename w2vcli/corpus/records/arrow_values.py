"""The values of an Arrow column as Python objects, as JSON Lines would have given them."""

import contextlib
import json
from typing import Any

import pyarrow as pa

from w2vcli.corpus.reading import Reading
from w2vcli.formats.streams import undecodable
from w2vcli.runtime.errors import DataError

_STRING_TYPES = (pa.string(), pa.large_string(), pa.string_view())
_BINARY_TYPES = (pa.binary(), pa.large_binary(), pa.binary_view())


def plain_type(data_type: Any) -> Any:
    """The type of the values, even if they are stored as codes."""
    return data_type.value_type if pa.types.is_dictionary(data_type) else data_type


def is_string(data_type: Any) -> bool:
    return plain_type(data_type) in _STRING_TYPES


def holds_bytes(data_type: Any) -> bool:
    """At any depth, as a column of pictures does."""
    if plain_type(data_type) in _BINARY_TYPES or pa.types.is_fixed_size_binary(data_type):
        return True
    return any(holds_bytes(data_type.field(number).type) for number in range(data_type.num_fields))


def _decoded(value: object, reading: Reading) -> object:
    if isinstance(value, list):
        return [_decoded(item, reading) for item in value]
    return value.decode(reading.encoding, reading.errors) if isinstance(value, bytes) else value


def _times(column: Any) -> list[object]:
    """Those that Python cannot hold, with nanoseconds or past the year 9999, are spelt out."""
    with contextlib.suppress(pa.ArrowInvalid, OverflowError):
        if pa.types.is_date(column.type):
            return column.to_pylist()
        return column.cast(pa.timestamp("us", column.type.tz)).to_pylist()
    return column.cast(pa.string()).to_pylist()


def period_frequency(field: Any) -> str:
    """Of a column of pandas's periods, or else empty. pyarrow knows their type only once pandas has declared it."""
    if getattr(field.type, "extension_name", "") == "pandas.period":
        return field.type.freq
    metadata = field.metadata or {}
    if metadata.get(b"ARROW:extension:name") == b"pandas.period":
        return json.loads(metadata[b"ARROW:extension:metadata"])["freq"]
    return ""


def _periods(column: Any, frequency: str, place: str) -> list[object]:
    """They are stored as counts, such as 648 for 2024-01, by pandas's own calendar."""
    try:
        from pandas import Period
    except ImportError:
        raise DataError(f"{place}: holds periods, which only pandas can spell; run: pip install pandas") from None
    ordinals = getattr(column, "storage", column).to_pylist()
    return [None if ordinal is None else str(Period(ordinal=ordinal, freq=frequency)) for ordinal in ordinals]


def values_of(field: Any, column: Any, place: str, reading: Reading) -> list[object]:
    if frequency := period_frequency(field):
        return _periods(column, frequency, place)
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return _times(column)
    if pa.types.is_float32(column.type):  # by its digits, or 0.1 would become 0.10000000149
        return column.cast(pa.string()).cast(pa.float64()).to_pylist()
    values = column.to_pylist(maps_as_pydicts="lossy")
    if not holds_bytes(column.type):
        return values
    try:  # Hive and Impala store text as bytes
        return [_decoded(value, reading) for value in values]
    except UnicodeError:
        raise undecodable(place, reading) from None
