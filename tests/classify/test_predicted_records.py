"""Records come out of `classify predict -o` as they went in."""

import csv
import datetime
import decimal
import gzip
import json
import os
import random
from pathlib import Path

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import w2vcli
from w2vcli.corpus.records.sinks import arrow, workbook
from w2vcli.runtime.errors import DataError, UsageError


@pytest.fixture(scope="module")
def classifier():
    examples = [{"text": "parcel late", "label": "post"}, {"text": "invoice wrong", "label": "money"}] * 30
    return w2vcli.train(examples, model="supervised", threads=1, min_count=1, dim=8)


@pytest.fixture
def labelled(classifier):
    def label(source, output, **options):
        classifier.predict(source, output=output, threads=1, **options)
        return Path(output)

    return label


def written(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode())
    return name


def json_file(name, records):
    return written(name, "".join(json.dumps(record) + "\n" for record in records))


def json_records(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def csv_rows(path, delimiter=","):
    with open(path, newline="", encoding="utf-8-sig") as file:
        return list(csv.reader(file, delimiter=delimiter))


def test_a_json_line_keeps_its_bytes(cli, classifier):
    lines = ['{ "n":1.10,"text":"parcel l\\u0061te" , "big":1e400 }', '{"text":""}', '{"text":null,"o":{"a":[]}}']
    classifier.save("c.w2v")
    cli("classify", "predict", "c.w2v", written("in.jsonl", "\n\n".join(lines)), "-o", "out.jsonl.gz")
    out = gzip.decompress(Path("out.jsonl.gz").read_bytes()).decode().splitlines()
    assert [line.split(', "predicted"')[0] + "}" for line in out] == lines
    assert [json.loads(line)["predicted"] for line in out] == ["post", None, None]
    assert json.loads(out[1])["probability"] is None


def test_several_labels_are_lists_with_their_reasons(labelled):
    first, second = json_records(labelled(["parcel", ""], "out.jsonl", k=2, explain=1))
    assert first["predicted"] == ["post", "money"]
    assert sum(first["probability"]) == pytest.approx(1, abs=0.01)
    assert first["because"][0] == [{"word": "parcel", "share": 1}]
    assert pq.read_table(labelled(["parcel", ""], "out.parquet", k=2, explain=1)).to_pylist() == [first, second]
    assert csv_rows(labelled(["parcel"], "out.csv", explain=1))[1][-1] == "parcel 100%"
    assert second == {"text": "", "predicted": None, "probability": None, "because": None}


@pytest.mark.parametrize("output", ["out.jsonl", "out.csv", "out.parquet", "out.xlsx"])
def test_a_field_of_the_same_name_survives(labelled, output):
    labelled(json_file("in.jsonl", [{"text": "parcel", "predicted": "mine"}]), output)
    (record,) = json_records(labelled(output, "back.jsonl"))
    assert (record["predicted"], record["predicted_2"], record["predicted_3"]) == ("mine", "post", "post")


def test_late_fields_and_late_clashes_are_kept(labelled):
    early = json_file("a.jsonl", [{"text": "parcel", "n": 1}])
    late = json_file("b.jsonl", [{"text": "invoice", "n": 2.5, "probability": "high"}])
    files = [Path(early), Path(late)]
    assert json_records(labelled(files, "out.jsonl"))[1]["probability"] == "high"
    assert csv_rows(labelled(files, "out.csv"))[0] == ["text", "n", "probability", "predicted_2", "probability_2"]
    assert pq.read_table(labelled(files, "out.parquet"))["n"].to_pylist() == [1, 2.5]


def test_a_csv_file_keeps_its_spelling(labelled):
    rows = ['"007";"parcel\r\nlate"; =1+1', ";;", "8;invoice;+1 555"]
    source = written("in.csv", "\ufeffReport\r\nid;Text;note\r\n" + "\r\n".join(rows))
    out = labelled(source, "out.csv").read_bytes().decode()
    assert out.startswith("\ufeffReport\r\nid;Text;note;predicted;probability\r\n" + rows[0] + ";post;")
    assert "\r\n;;;;\r\n8;invoice;+1 555;money;" in out
    record = json_records(labelled(source, "out.jsonl"))[0]
    assert (record["id"], record["Text"], record["note"]) == ("007", "parcel\r\nlate", " =1+1")


@pytest.mark.parametrize("delimiter, suffix", [(",", "csv"), ("\t", "tsv")])
def test_any_cells_come_back(labelled, delimiter, suffix):
    draw = random.Random(1)
    pieces = ["a", " ", '"', ",", "\n", "\r\n", "\r", "é", "=", "parcel"]
    rows = [["".join(draw.choices(pieces, k=draw.randrange(5))) for _ in range(3)] for _ in range(300)]
    with open(f"in.{suffix}", "w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([["a", "text", "b"], *rows])
    assert [row[:3] for row in csv_rows(labelled(f"in.{suffix}", f"out.{suffix}"), delimiter)[1:]] == rows
    assert [list(record.values())[:3] for record in json_records(labelled(f"in.{suffix}", "out.jsonl"))] == rows


def test_text_never_becomes_a_formula(labelled):
    texts = ["=1+1", "@SUM(A1)", "-5", "+1 555", "007", "<r>&</r>"]
    assert [row[0] for row in csv_rows(labelled(texts, "out.csv"))[1:]] == ["'=1+1", "'@SUM(A1)", *texts[2:]]
    cells = openpyxl.load_workbook(labelled(texts, "out.xlsx")).active["A"][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in texts]


def typed_table():
    return pa.table(
        {
            "text": ["parcel", None],
            "id": [2**62 + 1, None],
            "price": [decimal.Decimal("1234567890123456789.10"), None],
            "day": [datetime.date(2024, 2, 29), None],
            "at": pa.array([0, None], pa.timestamp("ms", "Asia/Tokyo")),
            "nested": [{"tags": ["a"]}, None],
            "kind": pa.array(["x", "y"]).dictionary_encode(),
            "picture": [b"\xff", None],
        }
    )


def test_parquet_keeps_its_schema(labelled):
    pq.write_table(typed_table(), "in.parquet", row_group_size=1)
    table = pq.read_table("in.parquet")
    assert pq.read_table(labelled("in.parquet", "out.parquet")).select(table.schema.names) == table
    twice = pq.read_table(labelled([Path("in.parquet"), Path("out.parquet")], "twice.parquet"))
    assert twice.select(table.schema.names).to_pylist() == table.to_pylist() * 2
    assert pa.ipc.open_file(labelled("in.parquet", "out.arrow")).read_all().select(table.schema.names) == table


def test_types_are_kept_as_far_as_a_format_can(labelled):
    pq.write_table(typed_table(), "in.parquet")
    line = labelled("in.parquet", "out.jsonl").read_text()
    assert '4611686018427387905, "price": 1234567890123456789.10, "day": "2024-02-29"' in line
    row = [cell.value for cell in openpyxl.load_workbook(labelled("in.parquet", "out.xlsx")).active[2]]
    assert row[1:5] == [
        str(2**62 + 1),
        "1234567890123456789.10",
        datetime.datetime(2024, 2, 29),
        "1970-01-01T09:00:00+09:00",
    ]
    assert pq.read_table(labelled("out.xlsx", "sheet.parquet"))["day"][0].as_py() == datetime.date(2024, 2, 29)


def test_values_that_share_no_type_become_text(labelled):
    records = [{"text": "", "a": 1, "b": 2**60 + 1, "c": {}, "d": 2**70}, {"text": "", "a": "x", "b": 0.5, "d": 1}]
    table = pq.read_table(labelled(json_file("in.jsonl", records), "out.parquet")).select(list("abcd"))
    assert table.to_pydict() == {"a": ["1", "x"], "b": [str(2**60 + 1), "0.5"], "c": ["{}", None], "d": [2**70, 1]}


def test_a_frame_keeps_its_index(labelled):
    frame = pd.DataFrame({"text": ["parcel", "invoice"]}, index=pd.RangeIndex(101, 103, name="key"))
    frame.to_parquet("in.parquet")
    assert pd.read_parquet(labelled("in.parquet", "out.parquet"))["predicted"].to_dict() == {101: "post", 102: "money"}
    assert [record["key"] for record in json_records(labelled(frame, "out.jsonl"))] == [101, 102]


def test_what_a_sheet_cannot_hold_is_refused(labelled, monkeypatch):
    written("out.xlsx", "earlier")
    with pytest.raises(DataError, match="'text' of record 2 has 32,768"):
        labelled(["parcel", "a" * 32768], "out.xlsx")
    monkeypatch.setattr(workbook, "SHEET_ROWS", 3)
    with pytest.raises(DataError, match="a sheet holds 2 records"):
        labelled(["parcel"] * 3, "out.xlsx")
    assert Path("out.xlsx").read_text() == "earlier"
    assert not list(Path().glob(".*"))


def test_a_folder_gives_a_folder(labelled):
    written("in/a.csv", "id,text\n")
    written("in/more/b.csv", "text\nparcel\n")
    os.chmod("in", 0o700)
    labelled("in", "out")
    assert Path("out/a.csv").read_text() == "id,text,predicted,probability\n"
    assert csv_rows("out/more/b.csv")[1][:2] == ["parcel", "post"]
    assert os.name == "nt" or not os.stat("out").st_mode & 0o077
    with pytest.raises(DataError, match="lies in the corpus"):
        labelled("in", "in/out")


def test_in_a_folder_only_an_unchanged_result_of_the_same_input_is_replaced(labelled):
    for folder in ("march", "april"):
        written(f"{folder}/a.csv", f"text\nparcel {folder}\n")
    labelled("march", "out")
    labelled("march", "out", k=2)
    before = {path: path.read_bytes() for path in Path().glob("*/a.csv")}
    for source, output in [("march", "april"), ("out", "march"), ("april", "out")]:
        with pytest.raises(DataError, match="'a.csv'.* would be lost"):
            labelled(source, output)
    assert {path: path.read_bytes() for path in before} == before
    written("out/a.csv", "corrected")
    with pytest.raises(DataError, match="would be lost"):
        labelled("march", "out")


def test_the_errors_and_numbers_of_a_sheet_stay(labelled):
    book = openpyxl.Workbook()
    book.active.append(["text", "error", "word", "large"])
    book.active.append(["#N/A", "#DIV/0!", "#N/A", 1234567890123456])
    book.active["C2"].data_type = "s"
    book.save("in.xlsx")
    cells = openpyxl.load_workbook(labelled("in.xlsx", "out.xlsx"), data_only=True).active[2]
    expected = [("#N/A", "e"), ("#DIV/0!", "e"), ("#N/A", "s"), (1234567890123456, "n"), (None, "n")]
    assert [(cell.value, cell.data_type) for cell in cells[:5]] == expected
    assert json_records(labelled("in.xlsx", "out.jsonl"))[0]["error"] == "#DIV/0!"


def test_the_margin_of_a_sheet_is_no_field(labelled):
    pd.DataFrame({"text": ["parcel"]}).to_excel("in.xlsx", index=False, startrow=1, startcol=2)
    assert list(json_records(labelled("in.xlsx", "out.jsonl"))[0]) == ["text", "predicted", "probability"]


def test_a_number_keeps_its_value_in_every_table(labelled):
    source = written("in.jsonl", '{"text": "", "a": 0.30000000000000004, "b": 1e400, "c": -1e-400}')
    expected = [0.1 + 0.2, "1E+400", "-1E-400"]
    assert csv_rows(labelled(source, "out.csv"))[1][1:4] == list(map(str, expected))
    assert list(pq.read_table(labelled(source, "out.parquet")).to_pylist()[0].values())[1:4] == expected
    assert [cell.value for cell in openpyxl.load_workbook(labelled(source, "out.xlsx")).active[2][1:4]] == expected
    pq.write_table(pa.table({"text": [""], "took": pa.array([-1], pa.duration("ns"))}), "in.parquet")
    assert json_records(labelled("in.parquet", "out.jsonl"))[0]["took"] == "-PT0.000000001S"


def test_lines_keep_their_labels(labelled):
    source = written("in.txt", "__label__x  parcel\n\n")
    assert labelled(source, "out.txt").read_text().startswith("__label__x  parcel\tpost\t")
    assert [(record["text"], record["label"]) for record in json_records(labelled(source, "out.jsonl"))] == [
        ("parcel", "x"),
        ("", None),
    ]


def test_an_output_that_would_lose_something_is_refused(labelled):
    source = json_file("in.jsonl", [{"text": "parcel", "n": 1}])
    with pytest.raises(DataError, match="also an input"):
        labelled(source, source)
    with pytest.raises(DataError, match="cannot hold the fields"):
        labelled(source, "out.txt")
    with pytest.raises(UsageError, match=r"\.xlsx"):
        labelled(source, "out.xls")


def test_categories_may_grow_from_batch_to_batch(labelled, monkeypatch):
    monkeypatch.setattr(arrow, "_GROUP_BYTES", 1)
    for kind in "abc":
        pq.write_table(pa.table({"text": ["parcel"], "kind": pa.array([kind]).dictionary_encode()}), f"{kind}.parquet")
    output = labelled([Path(f"{kind}.parquet") for kind in "abc"], "out.arrow")
    assert pa.ipc.open_file(output).read_all()["kind"].to_pylist() == list("abc")


def test_the_categories_of_polars_go_to_parquet(labelled):
    pl.DataFrame({"text": ["parcel"], "kind": pl.Series(["a"], dtype=pl.Categorical)}).write_ipc("in.arrow")
    assert pq.read_table(labelled("in.arrow", "out.parquet"))["kind"].to_pylist() == ["a"]


def test_a_table_of_no_records_has_a_header(labelled):
    assert labelled(written("in.jsonl", ""), "out.csv").read_text() == "text,predicted,probability\n"
