"""The manual's `sh` and `python` blocks run as they are written, on stand-ins for the files that they name."""

import json
import os
import re
import shlex
import subprocess
import sys
import types
from pathlib import Path

import click
import pytest

import w2vcli
from tests import samples
from tests.running import EXECUTABLE, ROOT
from w2vcli.cli.main import program
from w2vcli.runtime import limits
from w2vcli.training import models

PAGES = {path.name: path.read_text("utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
WORDS = "france spain king man woman he his she space flight landing moon police"


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", PAGES[page], re.MULTILINE | re.DOTALL)


def write_notes(texts):
    Path("notes").mkdir()
    samples.write_lines("notes/space.md", (f"# Part {number}\n\n{text}\n" for number, text in enumerate(texts[:9])))
    samples.write_lines("notes/moon.md", ["# The moon", "", "A landing on the moon."])


def write_stand_ins():
    # --align-to needs as many shared words as the vectors have dimensions.
    texts = [f"{text} new york {text} {WORDS} word{number % 30}" for number, text in enumerate(samples.planted())]
    for name in ("corpus", "notes", "new", "en", "de", "fr", "it", "es", "1990s", "2020s"):
        samples.write_lines(f"{name}.txt", texts)
    write_notes(texts)
    for name in ("labelled", "held-out"):
        samples.write_posts(f"{name}.jsonl", texts)
    samples.write_lines("train.txt", (f"__label__{samples.topic_of(n)} {text}" for n, text in enumerate(texts)))
    articles = ({"title": number or "Aristotle", "text": text} for number, text in enumerate(texts))
    samples.write_lines("articles.jsonl", map(json.dumps, articles))
    samples.write_lines("de-en.txt", (f"{word} {word}" for word in dict.fromkeys(" ".join(texts).split())))
    samples.write_lines("stop.txt", ["he", "his"])
    samples.write_lines("events.csv", ["user,time,item", *(f"{n % 9},{n},{85123 + n % 7}A" for n in range(900))])
    samples.write_lines("questions-words.txt", [": family", "he man she woman"])


def page_to_run(page):
    trains_many_models = page in ("tutorial.md", "classifier.md", "studies.md")
    return pytest.param(page, marks=[pytest.mark.slow] if trains_many_models else [])


@pytest.mark.parametrize("page", [page_to_run(page) for page in PAGES if blocks(page)])
def test_the_examples_run(page):
    write_stand_ins()
    environment = os.environ | {"PATH": f"{Path(EXECUTABLE).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, code in blocks(page):
        runner = ["bash", "-eo", "pipefail"] if language == "sh" else [sys.executable]
        done = subprocess.run([*runner, "-c", code], env=environment, capture_output=True, text=True, input="")
        assert done.returncode == 0, code + done.stderr


def test_commands_in_tables_and_prose_parse():
    lines = re.findall(r"(?:`|^\$ )w2vcli ([a-z][^`\n]* -[^`\n]*)", "\n".join(PAGES.values()), re.MULTILINE)
    assert len(lines) > 20
    for line in lines:
        command = program
        words = shlex.split(line)
        while isinstance(command, click.Group):
            command = command.get_command(None, words.pop(0))
        command.make_parser(click.Context(command, **command.context_settings)).parse_args(words)


@pytest.fixture
def next_word(monkeypatch):
    """The model that the architecture page adds."""
    module = types.ModuleType("next_word")
    exec(blocks("architecture.md")[0][1], vars(module))
    monkeypatch.setitem(sys.modules, "w2vcli.training.models.next_word", module)
    monkeypatch.setitem(models.MODULES, "next-word", "w2vcli.training.models.next_word")


@pytest.mark.parametrize("options", [{}, {"combine": "concat"}, {"combine": "concat", "loss": "softmax"}])
def test_the_model_that_the_architecture_page_adds_learns(next_word, options):
    w2vcli.train(samples.planted(), "next-word", dim=16, sample=0, epochs=20, threads=1, output="m.w2v", **options)
    assert samples.word_purity(w2vcli.load("m.w2v")) > 0.9


def test_that_model_refuses_to_concatenate_a_varying_number_of_inputs(next_word):
    with pytest.raises(ValueError, match="--combine concat has no place for n-grams"):
        w2vcli.train(["a"], "next-word", combine="concat", subwords="3")


def test_the_examples_of_the_help_and_the_readme_work_on_raw_prose(cli):
    digits_as_letters = str.maketrans("0123456789", "aeioulmnrs")  # planted words would pass for ids
    texts = [text.translate(digits_as_letters) for text in samples.planted()]
    prose = [f"{text.capitalize()}. We saw France, Spain; and King's men in France." for text in texts]
    samples.write_lines("corpus.txt", prose)
    write_notes(prose)
    samples.write_lines("articles.jsonl", (json.dumps({"text": text}) for text in prose))
    tickets = ["label,text", *(f"{samples.topic_of(number)},{text}" for number, text in enumerate(texts))]
    for name in ("tickets.csv", "new.csv"):
        samples.write_lines(name, tickets)
    first_screen, _ = PAGES["README.md"].split("\n## ", 1)
    for text in (cli("--help").out, first_screen):
        outcomes = {line: cli(line) for line in re.findall(r"^(?: +|\$ )w2vcli (.*)", text, re.MULTILINE)}
        [neighbours] = [outcome for line, outcome in outcomes.items() if line.startswith("query nn")]
        assert neighbours.rows[0][0] == "france" and not neighbours.err
    assert Path("labelled.csv").read_text().startswith("label,text,predicted,probability")


def test_help_does_not_load_numpy():
    command = [sys.executable, "-X", "importtime", "-m", "w2vcli", "--help"]
    assert " numpy" not in subprocess.run(command, capture_output=True, text=True, check=True).stderr


def test_the_readme_opens_with_two_commands():
    block = re.search(r"```\w*\n(.*?)```", PAGES["README.md"], re.DOTALL)[1]
    assert [line.partition("#")[0].strip() for line in block.splitlines()] == ["make demo", "make test"]


def flags_and_defaults(reference):
    defaults = re.findall(r"\[default:[^]]*]", re.sub(r"\s", "", reference))
    return {*re.findall(r"--[\w-]+|## .*", reference), *defaults}


def test_the_reference_is_current():
    made = subprocess.run([sys.executable, ROOT / "docs/make_reference.py"], capture_output=True, text=True, check=True)
    # Releases of click wrap and punctuate help differently.
    assert flags_and_defaults(made.stdout) == flags_and_defaults(PAGES["commands.md"])


def test_the_python_reference_is_current():
    command = [sys.executable, ROOT / "docs/make_reference.py", "python"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == PAGES["python.md"]


def test_the_limits_are_stated():
    stated = [f"| {value:,}" for name, value in vars(limits).items() if name.isupper() and name != "SMALLEST_MEMORY"]
    assert [limit for limit in stated if limit not in PAGES["limits.md"]] == []


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        folder = ROOT if page == "README.md" else ROOT / "docs"
        assert [link for link in re.findall(r"]\(([\w./-]+)[#)]", text) if not (folder / link).exists()] == []
