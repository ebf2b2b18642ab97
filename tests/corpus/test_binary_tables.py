"""Parquet, Arrow and Excel files give the documents that JSON Lines would."""

import datetime
import gzip
import json
import random
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records import read_batches, workbooks
from w2vcli.corpus.records.formats import FileOpener
from w2vcli.corpus.sources import Piece, list_pieces
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.runtime.parallel import Pool
from w2vcli.training.cluster.shards import shards_of

RECORDS = [
    {"id": 101, "text": "the café\nis open", "label": "news"},
    {"id": 102, "text": None, "label": " 1.0"},
    {"id": None, "text": "the end", "label": None},
]
DOCUMENTS = [("101", "the café\nis open", ("news",)), ("102", "", ("1",)), ("", "the end", ())]
TABLE = pa.Table.from_pylist(RECORDS)
ROWS = [["id", "text", "label"], *(list(record.values()) for record in RECORDS)]
NAMES = ["c.parquet", "c.feather", "c.arrow", "c.xlsx"]


def save_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


def save(path, table=TABLE):
    """A file named .arrow is a stream, as Hugging Face saves it."""
    if path.endswith(".xlsx"):
        save_workbook(path, data=[table.column_names, *(list(row.values()) for row in table.to_pylist())])
    elif path.endswith(".parquet"):
        pq.write_table(table, path, row_group_size=2)
    else:
        new_writer = pa.ipc.new_stream if path.endswith(".arrow") else pa.ipc.new_file
        with new_writer(path, table.schema) as writer:
            writer.write_table(table, max_chunksize=2)
    return path


def documents_of(pieces, **options):
    batches = read_batches(pieces, Reading(**options))
    return [document for batch in batches for document in zip(batch.ids, batch.texts, batch.labels)]


def columns_in(path):
    opener = FileOpener(Reading(), block_bytes=1 << 16, with_fields=False, eager=False, pool=Pool(2))
    return list(opener.open(Piece(path)).items)


def documents_in(path, **options):
    return documents_of(list_pieces([path]), **options)


@pytest.mark.parametrize("name", NAMES)
def test_the_same_documents_by_name_by_content_and_compressed(name):
    content = Path(save(name)).read_bytes()
    Path("download").write_bytes(content)
    Path("misnamed.csv").write_bytes(content)
    Path(f"{name}.gz").write_bytes(gzip.compress(content))
    for path in (name, "download", "misnamed.csv", f"{name}.gz"):
        assert documents_in(path) == DOCUMENTS


@pytest.mark.parametrize("name", NAMES)
def test_columns_in_another_case_and_ids_as_floats(name):
    table = pa.table({"ID": TABLE["id"].cast(pa.float64()), "Text": TABLE["text"], "LABEL": TABLE["label"]})
    assert documents_in(save(name, table)) == DOCUMENTS


@pytest.mark.parametrize("name", NAMES)
def test_dates_and_booleans(name):
    days = [datetime.date(2024, 3, 1), datetime.date(2024, 3, 2)]
    table = pa.table({"id": days, "text": ["a", "b"], "label": [True, False]})
    assert documents_in(save(name, table)) == [("2024-03-01", "a", ("true",)), ("2024-03-02", "b", ("false",))]


@pytest.mark.parametrize("name", NAMES[:3])
@pytest.mark.parametrize("string_type", [pa.string(), pa.large_string(), pa.dictionary(pa.int32(), pa.string())])
def test_whole_columns_equal_the_records(name, string_type):
    strings = {"id": ["101.0", " 102", None], "text": TABLE["text"], "label": TABLE["label"]}
    save(name, pa.table(strings).cast(pa.schema(dict.fromkeys(strings, string_type))))
    items = columns_in(name)
    assert b"".join(item.text for item in items).decode() == "the café is open\n\nthe end\n"
    assert [id for item in items for id in item.ids] == ["101", "102", ""]
    assert [labels for item in items for labels in item.labels] == [("news",), ("1",), ()]
    assert [line for item in items for line in item.lines] == [1, 2, 3]
    assert documents_in(name) == DOCUMENTS


@pytest.mark.parametrize("name", NAMES[:3])
def test_lists_bytes_and_other_fields(name):
    record = {"text": [b"new york", b"times"], "label": ["a", "b"], "year": 2024, "picture": {"bytes": b"\xff"}}
    save(name, pa.Table.from_pylist([record]))
    (batch,) = read_batches([Piece(name)], Reading(), with_fields=True)
    assert batch.texts[0].tokens() == ["new york", "times"]
    assert batch.fields == {"text": [["new york", "times"]], "label": [["a", "b"]], "year": [2024]}


def test_the_categories_of_polars_are_read_as_whole_columns():
    pl.DataFrame(RECORDS).cast({"label": pl.Categorical}).write_ipc("c.arrow")
    (item,) = columns_in("c.arrow")
    assert list(item.labels) == [("news",), ("1",), ()]


def test_an_index_that_pandas_stores_as_a_range_gives_ids():
    frame = pd.DataFrame({"text": ["a", "b"]}, index=pd.RangeIndex(101, 103, name="id"))
    frame.to_parquet("c.parquet")
    assert documents_in("c.parquet") == [("101", "a", ()), ("102", "b", ())]


def test_the_folders_of_a_partitioned_table_are_fields():
    frame = pd.DataFrame({"id": [1, 2], "text": ["a", "b"], "label": ["new york/é", None]})
    frame.to_parquet("table", partition_cols=["id", "label"])
    assert documents_in("table") == [("1", "a", ("new york/é",)), ("2", "b", ())]


def test_periods_are_spelt_as_pandas_does():
    months = pd.PeriodIndex(["2024-01", None], freq="M")
    pd.DataFrame({"text": ["a", "b"], "label": months}).to_parquet("c.parquet")
    assert documents_in("c.parquet") == [("", "a", ("2024-01",)), ("", "b", ())]


def test_a_merged_cell_holds_for_each_of_its_rows():
    rows = [["Tickets"], ["label", "text"], ["news", "a"], [None, "b"], [None, "c"]]
    workbook = openpyxl.load_workbook(save_workbook("c.xlsx", data=rows))
    workbook["data"].merge_cells("A1:B1")
    workbook["data"].merge_cells("A3:A4")
    workbook.save("c.xlsx")
    assert documents_in("c.xlsx") == [("", "a", ("news",)), ("", "b", ("news",)), ("", "c", ())]


@pytest.mark.parametrize("name", NAMES)
def test_an_uncompressed_member_is_read_in_place(name, monkeypatch):
    Path(f"{name}.gz").write_bytes(gzip.compress(Path(save(name)).read_bytes()))
    with zipfile.ZipFile("stored.zip", "w") as archive:
        archive.write(name)
    with tarfile.open("plain.tar", "w") as archive:
        archive.add(name)
        archive.add(f"{name}.gz")
    assert documents_in(f"plain.tar/{name}.gz") == DOCUMENTS
    monkeypatch.delattr(tempfile, "SpooledTemporaryFile")
    assert documents_in("stored.zip") == DOCUMENTS
    assert documents_in(f"plain.tar/{name}") == DOCUMENTS


def test_a_label_separator_is_refused_for_plain_lines():
    Path("c.txt").write_text("a b\n")
    with pytest.raises(UsageError, match="leave out --label-separator"):
        documents_in("c.txt", label_separator=";", given=frozenset(["label_separator"]))


def test_a_column_that_is_not_needed_is_not_read():
    pq.write_table(pa.table({"other": ["x" * 50], "text": ["a"]}), "c.parquet")
    content = Path("c.parquet").read_bytes()
    Path("c.parquet").write_bytes(content[:5] + b"\xff" * 40 + content[45:])
    assert documents_in("c.parquet") == [("", "a", ())]


@pytest.mark.parametrize("workers", [1, 2, 3, 7])
def test_parquet_is_cut_by_row_groups(workers):
    table = pa.table({"id": range(12), "text": [f"word{number:02}" for number in range(12)]})
    shards = shards_of([Piece(save("c.parquet", table))], Reading(), workers, whole_lines=True)
    parts = [documents_of(shard) for shard in shards if shard]
    assert len(parts) == min(workers, 6)
    assert sum(parts, []) == documents_in("c.parquet")


def test_a_title_empty_rows_and_other_sheets_are_passed_over():
    rows = [[], ["Tickets of March"], [], ROWS[0], ROWS[1], [], *ROWS[2:]]
    save_workbook("c.xlsx", notes=[["Read me"]], data=[[None, *row] for row in rows])
    (batch,) = read_batches([Piece("c.xlsx")], Reading())
    assert list(batch.lines) == [5, 7, 8]
    assert documents_in("c.xlsx") == DOCUMENTS


def test_sheet_chooses_among_several():
    save_workbook("c.xlsx", March=ROWS, April=[["text"], ["later"]])
    with pytest.raises(DataError, match="'March', 'April'; name one with --sheet"):
        documents_in("c.xlsx")
    with pytest.raises(DataError, match="has no sheet 'May'"):
        documents_in("c.xlsx", sheet="May")
    assert documents_in("c.xlsx", sheet="april") == [("", "later", ())]
    with pytest.raises(UsageError, match="leave out --sheet"):
        documents_in(save("c.parquet"), sheet="March")


def test_without_a_header_columns_count_from_a():
    save_workbook("c.xlsx", data=[[None, "x", "one"], [None, "y", "two"]])
    documents = documents_in("c.xlsx", no_header=True, text_fields=("3",), label_fields=("2",))
    assert documents == [("", "one", ("x",)), ("", "two", ("y",))]


@pytest.mark.parametrize("name", NAMES)
def test_a_missing_column_is_named_beside_those_that_exist(name):
    with pytest.raises(DataError, match="(?s)'body'.*'id', 'text', 'label'.*--text-field"):
        documents_in(save(name), text_fields=("body",))


def test_a_workbook_past_the_limit_is_refused_by_its_unpacked_size(monkeypatch):
    monkeypatch.setattr(workbooks, "WORKBOOK_BYTES", 1 << 20)
    with zipfile.ZipFile(save("c.xlsx"), "a", zipfile.ZIP_DEFLATED) as parts:
        parts.writestr("xl/worksheets/sheet9.xml", " " * (2 << 20))
    with pytest.raises(DataError, match="the limit for a workbook is 1 MB"):
        documents_in("c.xlsx")


@pytest.mark.parametrize("name", NAMES)
def test_damage_gives_a_message(name):
    content = Path(save(name)).read_bytes()
    Path(name).write_bytes(content[:-30])
    with pytest.raises(DataError, match=f"{name}: .*copy it again"):
        documents_in(name)
    generator = random.Random(1)
    for _ in range(100):
        damaged = bytearray(content)
        damaged[generator.randrange(len(damaged))] = generator.randrange(256)
        Path(name).write_bytes(damaged)
        try:
            documents_in(name)
        except DataError as error:
            assert name in str(error)


@pytest.mark.parametrize("name", NAMES)
def test_a_missing_extra_is_named(name, monkeypatch):
    save(name)
    for module in ("pyarrow", "pyarrow.ipc", "pyarrow.parquet", "python_calamine"):
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(DataError, match="'tables' extra"):
        documents_in(name)


def test_vocab_agrees_with_json_lines(cli):
    Path("c.jsonl").write_text("".join(json.dumps(record) + "\n" for record in RECORDS))
    for name in ("c.jsonl", save("c.parquet")):
        cli("vocab", name, "--min-count", "1", "--tokenizer", "whitespace", "-o", f"{name}.vocab")
    assert "café" in Path("c.jsonl.vocab").read_text()
    assert Path("c.parquet.vocab").read_text() == Path("c.jsonl.vocab").read_text()
