"""The documents of a Python iterable: strings, lists of tokens, or records."""

import operator
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records.items import Record
from w2vcli.corpus.records.labelled_lines import labelled_records
from w2vcli.corpus.records.values import WantedFields, is_missing, joined_tokens, record_of, wanted_fields
from w2vcli.corpus.sources import Joined, PythonDocuments
from w2vcli.runtime.errors import DataError


def _tokens_of(document: Any) -> list[str]:
    """Whole numbers, such as a graph's nodes or products' ids, are written in digits."""
    tokens = document.tolist() if isinstance(document, np.ndarray) else list(document)
    if set(map(type, tokens)) <= {str} or isinstance(document, bytes):
        return tokens
    return [token if isinstance(token, str) else str(operator.index(token)) for token in tokens]


def _record_of_document(document: object, fields: WantedFields, place: str) -> Record:
    if isinstance(document, str):
        return Record(document)
    if isinstance(document, Mapping):
        return record_of(dict(document), fields, place)  # a copy, since the caller may fill one dictionary again
    if is_missing(document):
        return Record("")
    return Record(joined_tokens(_tokens_of(document), place))


def _is_labelled_line(document: object, reading: Reading) -> bool:
    """Whether it is a string in fastText's format, for a job that is about labels."""
    return reading.labelled and isinstance(document, str) and reading.label_prefix in document


def read_documents(documents: PythonDocuments, reading: Reading) -> Iterator[Record]:
    fields = wanted_fields(reading)
    for number, document in enumerate(documents.items, 1):
        if type(document) is Joined:
            yield Record(document)
            continue
        place = f"document {number}"
        try:
            record = _record_of_document(document, fields, place)
            if not record.text.isascii():
                record.text.encode()
        except TypeError:
            raise DataError(f"{place}: is neither a string, a list of strings or whole numbers, nor a record") from None
        except UnicodeEncodeError:
            raise DataError(f"{place}: holds a lone surrogate, which is not a character") from None
        if _is_labelled_line(document, reading):
            yield from labelled_records([(number, record.text)], reading)
        else:
            yield record
