"""JSON Lines: an object on each line."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator

from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records.items import Columns, OpenFile, Record
from w2vcli.corpus.records.line_blocks import parsed_blocks
from w2vcli.corpus.records.values import found_fields, record_of, wanted_fields
from w2vcli.formats.streams import numbered_lines, utf8_blocks
from w2vcli.runtime import limits
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.parallel import Pool


class SpeltFloat(float):
    """A number that prints as it was typed, so that the id 1.10 does not become 1.1."""

    __slots__ = ("_spelling",)

    def __init__(self, spelling: str) -> None:
        self._spelling = spelling

    def __str__(self) -> str:
        return self._spelling


# Where only the text, the id and the label are wanted, no number need be converted.
NUMBERS_AS_TEXT = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda name: None, strict=False)
NUMBERS_AS_NUMBERS = json.JSONDecoder(parse_float=SpeltFloat, strict=False)
_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?')
_SURROGATE = re.compile("[\ud800-\udfff]")


def _is_too_deep(line: str) -> bool:
    if line.count("[") + line.count("{") <= limits.JSON_NESTING:
        return False
    brackets = re.findall(r"[][{}]", _STRING.sub("", line))
    depths = itertools.accumulate(1 if bracket in "[{" else -1 for bracket in brackets)
    return max(depths, default=0) > limits.JSON_NESTING


def _object_in(line: str, decoder: json.JSONDecoder, place: str) -> dict[str, object]:
    if _is_too_deep(line):
        raise DataError(f"{place}: nested deeper than the limit of {limits.JSON_NESTING} levels")
    if line.lstrip().startswith("[") or line.strip() == "{":
        raise DataError(
            f'{place}: not a JSON object; each line must be a whole one, such as {{"text": "..."}}. '
            "`jq -c '.[]'` turns one JSON array into such lines"
        )
    try:
        values = decoder.decode(line)
    except json.JSONDecodeError as error:
        raise DataError(
            f"{place}: not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno}); "
            "each line must be one whole JSON object"
        ) from None
    except ValueError:
        raise DataError(f"{place}: has a number with too many digits to read; write it as a string") from None
    if not isinstance(values, dict):
        raise DataError(f'{place}: not a JSON object; each line must be one, such as {{"text": "..."}}')
    return values


def _replace_surrogates(values: dict[str, object], reading: Reading, place: str) -> None:
    """JSON can escape half of a character, which UTF-8 cannot hold."""
    fields = found_fields(values, wanted_fields(reading), place)
    for name in itertools.chain.from_iterable(field.names for field in fields):
        spelt = json.dumps(values[name], ensure_ascii=False)
        if not _SURROGATE.search(spelt):
            continue
        if reading.errors == "strict":
            raise DataError(f"{place}: {name!r} holds half of an escaped character; pass --errors replace")
        values[name] = NUMBERS_AS_TEXT.decode(_SURROGATE.sub("\ufffd", spelt))


def records_in(lines: Iterable[tuple[int, str]], file: OpenFile, reading: Reading) -> Iterator[Record]:
    fields = wanted_fields(reading)
    decoder = NUMBERS_AS_NUMBERS if file.with_fields else NUMBERS_AS_TEXT
    for number, line in lines:
        if not line or line.isspace():
            continue
        place = f"{file.name}, line {number}"
        values = _object_in(line, decoder, place)
        if "\\ud" in line or "\\uD" in line:
            _replace_surrogates(values, reading, place)
        yield record_of(values, fields, place, number)


def _in_columns(file: OpenFile, reading: Reading, pool: Pool) -> Iterator[Record | Columns]:
    """A block that the kernel declines is read line by line."""
    from w2vcli.corpus.records.json_columns import ColumnParser  # it loads Numba

    parser = ColumnParser(wanted_fields(reading), NUMBERS_AS_TEXT)
    blocks = utf8_blocks(file.blocks, file.name, reading)
    for block, columns in parsed_blocks(blocks, file.name, parser.parse, pool):
        if columns:
            yield columns
        else:
            yield from records_in(block.numbered_lines(), file, reading)


def read_json_lines(file: OpenFile, reading: Reading) -> Iterator[Record | Columns]:
    if file.pool and all(len(field.names) <= 1 for field in wanted_fields(reading)):
        return _in_columns(file, reading, file.pool)
    return records_in(numbered_lines(file.blocks, file.name, reading), file, reading)
