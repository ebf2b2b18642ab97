"""Folders and archives: which files are read, in what order, and what is refused."""

import gzip
import io
import os
import pickle
import random
import tarfile
import zipfile
from pathlib import Path

import pytest

import w2vcli
from w2vcli.corpus.detection import format_of_piece
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import blocks_of, list_pieces, places_of
from w2vcli.formats import archives
from w2vcli.runtime.errors import DataError, UsageError

RECORD = b'{"text": "an otter"}\n'
PICTURE = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" * 50
VECTORS = b"2 2\notter 1.5 2.5\nheron 0.5 1.5\n"
ARCHIVES = ["c.zip", "c.tar", "c.tar.gz", "c.tar.xz"]


def pack(path, files):
    """A zip, a tar or a folder, as the name says."""
    if path.endswith(".zip"):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
    elif ".tar" in path:
        with tarfile.open(path, "w:" + path.partition(".tar")[2].lstrip(".")) as archive:
            for name, content in files.items():
                entry = tarfile.TarInfo(f"./{name}")
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
    else:
        for name, content in files.items():
            Path(path, name).parent.mkdir(parents=True, exist_ok=True)
            Path(path, name).write_bytes(content)
    return path


def read(path, **options):
    return {piece.id: b"".join(blocks_of(piece)) for piece in list_pieces([path], Reading(**options))}


@pytest.mark.parametrize("path", ["folder", *ARCHIVES])
def test_an_archive_is_read_as_a_folder_is(path):
    files = {
        ".git/config": b"hidden",
        "__MACOSX/a.md": b"\0",
        "a.md": b"one",
        "b/café.txt.gz": gzip.compress(b"two"),
        "b/empty.rst": b"",
        "b/picture": PICTURE,
        "c": b"three",
    }
    assert list(read(pack(path, files)).items()) == [
        ("a.md", b"one"),
        ("b/café.txt.gz", b"two"),
        ("b/empty.rst", b""),
        ("c", b"three"),
    ]


@pytest.mark.parametrize(
    "wanted, others",
    [
        (
            {"a.jsonl": RECORD},
            {"README.md": b"long " * 99, "LICENSE": b"free", "_SUCCESS": b"", "metadata.json": RECORD},
        ),
        ({"part-0": RECORD, "part-1.json": RECORD}, {"notes.txt": b"hi", "run.json": b'{\n"rows": 2\n}'}),
        ({"notice_1.txt": b"a", "train.txt": b"b"}, {"README.md": b"about", "LICENSE": b"free", "readme.txt": b"c"}),
        ({"a/README.md": b"a", "b/README.md": b"b"}, {"setup.py": b"x = 1\n" * 99, "requirements.txt": b"numpy"}),
        ({"index.html": b"a"}, {"_static/a.js": b"x" * 99, "_static/b.js": b"x", "_static/c.css": b"p"}),
        ({f"{number}.py": b"x = 1" for number in range(9)}, {"README.md": b"about"}),
        ({"a.parquet": b"PAR1\x15"}, {"README.md": b"about", "_metadata": b"PAR1\x15", "state.json": b"{}"}),
        ({"README.md": b"a", "b.html": b"b", "c.txt": b"c"}, {"a.png": PICTURE, "b.pdf": b"%PDF-1.4", "c.css": b"p"}),
        ({f"{number}.md": b"a note" for number in range(9)}, {"table.csv": b"text,id\n" * 9}),
        ({"big.jsonl": RECORD * 99}, {"a.txt": b"a", "b.txt": b"b"}),
    ],
)
def test_only_the_files_of_the_main_kind_are_read(wanted, others):
    assert read(pack("folder", wanted | others)) == wanted
    assert read(pack("c.tar.gz", wanted | others)) == wanted


@pytest.mark.parametrize("path", ["folder", "c.zip"])
def test_include_chooses_the_files(path):
    pack(path, {"a.md": b"a", "b.py": b"b", "train/README.md": b"c", "train/d.jsonl": RECORD})
    assert list(read(path, include=("**/*.md", "*.py"))) == ["a.md", "b.py", "train/README.md"]
    assert list(read(path, include=("train/*",))) == ["train/d.jsonl"]
    with pytest.raises(DataError, match=r"no file matches --include '\*.csv'"):
        read(path, include=("*.md", "*.csv"))


def test_include_is_refused_where_it_would_do_nothing():
    Path("a.txt").write_text("a")
    with pytest.raises(UsageError, match="--include"):
        read("a.txt", include=("*.txt",))


def test_a_folder_of_archives_is_read_through_them():
    os.mkdir("folder")
    pack("folder/a.zip", {"x.txt": b"one", "y.md": b"two"})
    assert read("folder") == {"a.zip/x.txt": b"one", "a.zip/y.md": b"two"}
    assert read("folder", include=("*.md",)) == {"a.zip/y.md": b"two"}
    assert places_of(list_pieces(["folder"])) == ["folder/a.zip/x.txt", "folder/a.zip/y.md"]


def test_a_compressed_tar_is_not_decompressed_for_each_member(monkeypatch):
    files = {f"{number}": b"word %d" % number for number in range(60)}
    pack("c.tar.gz", files)
    passes = []
    stream = archives._ForwardStream
    opened = stream.__init__
    monkeypatch.setattr(stream, "__init__", lambda self, path: passes.append(opened(self, path)))
    for piece in list_pieces(["c.tar.gz"]):
        assert format_of_piece(piece, Reading()) == "lines"
        assert b"".join(blocks_of(piece)) == files[piece.id]
    assert len(passes) <= 4


@pytest.mark.parametrize("path", ARCHIVES)
def test_a_worker_can_read_a_member(path):
    pieces = pickle.loads(pickle.dumps(list_pieces([pack(path, {"a.txt": b"one", "b.txt": b"two"})])))
    assert b"".join(blocks_of(pieces[1])) == b"two"


@pytest.mark.parametrize("path", ARCHIVES)
def test_an_archive_that_is_cut_anywhere_is_refused(path):
    chance = random.Random(0)
    files = {f"{number}.txt": chance.randbytes(700).hex().encode() for number in range(5)}
    whole = Path(pack(path, files)).read_bytes()
    for size in [2048, *chance.sample(range(512, len(whole.rstrip(b"\0"))), 10)]:
        Path(path).write_bytes(whole[:size])
        with pytest.raises(DataError, match="cut short"):
            read(path)


def test_a_nested_archive_is_refused():
    inner = Path(pack("inner.zip", {"a.txt": b"a"})).read_bytes()
    with pytest.raises(DataError, match="c.tar/inner.zip: is a zip archive, which cannot be read within another"):
        read(pack("c.tar", {"inner.zip": inner}))


def test_an_encrypted_zip_is_refused():
    content = bytearray(Path(pack("c.zip", {"a.txt": b"a"})).read_bytes())
    content[content.index(b"PK\x01\x02") + 8] |= 1
    Path("c.zip").write_bytes(content)
    with pytest.raises(DataError, match="is encrypted"):
        read("c.zip")


@pytest.mark.parametrize("path", ["c.zip", "c.tar.gz"])
def test_an_archive_past_a_limit_is_refused(path, monkeypatch):
    monkeypatch.setattr(archives, "FREE_BYTES", 1000)
    monkeypatch.setattr(archives, "MOST_MEMBERS", 2)
    with pytest.raises(DataError, match="200 times its size"):
        list_pieces([pack(path, {"a.txt": b"a" * 1_000_000})])
    with pytest.raises(DataError, match="200 times its size"):
        read(pack(path, {"a.txt.gz": gzip.compress(b"a" * 1_000_000)}))
    with pytest.raises(DataError, match="limit of 2 members"):
        list_pieces([pack(path, dict.fromkeys("abc", b"a"))])


def test_zipped_vectors_open_and_one_of_several_is_named():
    assert list(w2vcli.load(pack("one.zip", {"README": b"about", "v.vec": VECTORS}))) == ["otter", "heron"]
    pack("two.zip", {"a.txt": VECTORS, "b.txt": b"1 2\nkettle 1.5 2.5\n"})
    with pytest.raises(DataError, match=r"holds 2 files \(a.txt, b.txt\).*name it as two.zip/a.txt"):
        w2vcli.load("two.zip")
    assert list(w2vcli.load("two.zip/b.txt")) == ["kettle"]


def test_an_archive_is_never_overwritten_and_its_outputs_are_as_private(cli):
    os.rename(pack("v.zip", {"a.txt": VECTORS, "b.txt": VECTORS}), "download")
    os.chmod("download", 0o600)
    assert "is also an input" in cli("convert download/a.txt download", code=1).err
    cli("convert download/a.txt out.vec")
    assert os.name == "nt" or os.stat("out.vec").st_mode & 0o777 == 0o600


def test_a_command_says_what_it_passed_over(cli):
    pack("c.zip", {"README.md": b"about this", "a.jsonl": RECORD})
    result = cli("vocab --min-count 1 c.zip")
    assert result.out.split() == ["an", "1", "otter", "1"]
    assert "c.zip: passed over 1 file of another kind ('README.md')" in result.err


def test_indexing_an_archive_again_replaces_its_documents(cli):
    Path("v.vec").write_bytes(VECTORS)
    cli(f"index v.vec {pack('c.zip', {'a.md': b'otter', 'b/c.md': b'otter otter'})} --input-format files -o c.w2v")
    cli(f"index c.w2v {pack('c.zip', {'a.md': b'heron', 'b/c.md': b'otter otter'})} -o c.w2v")
    rows = [line.split("\t") for line in cli("query search c.w2v heron").out.splitlines()]
    assert [(row[2], row[4]) for row in rows] == [("a.md", "heron"), ("b/c.md", "otter otter")]
