"""Help that can be read, and messages that name the right form."""

import re

import click
import pytest

from tests import samples
from tests.test_docs import write_stand_ins
from w2vcli.api.options import Options
from w2vcli.api.training_job import training_request
from w2vcli.cli.examples import EXAMPLES
from w2vcli.cli.main import program
from w2vcli.cli.train_help import refused_by
from w2vcli.corpus.sources import source_of
from w2vcli.runtime.errors import UsageError
from w2vcli.runtime.rules import RULES
from w2vcli.training.models import MODULES


def helps(command=program, name="w2vcli", parent=None):
    context = click.Context(command, parent, name, **command.context_settings)
    if parent:
        yield context.command_path.removeprefix("w2vcli "), command.get_help(context)
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            yield from helps(command.get_command(context, child), child, context)


def test_every_help_opens_with_an_example_of_its_command():
    for name, text in helps():
        assert text.split("\n\n")[1].startswith(f"Example:\n  w2vcli {name}"), name


@pytest.mark.slow
def test_the_examples_run(cli):
    write_stand_ins()
    first = [*EXAMPLES["train"], *EXAMPLES["index"]]
    for line in first:
        cli(line.removeprefix("w2vcli "))
    for decade in ("1990s", "2020s"):
        cli(f"convert words.w2v {decade}.w2v")
    # Distilling needs PyTorch and the network, so the tests of teachers run it.
    others = {line for lines in EXAMPLES.values() for line in lines} - {*first, *EXAMPLES["distill"]}
    for line in sorted(others):
        cli(line.removeprefix("w2vcli "))


@pytest.mark.parametrize("line", ["train --model glove --help", "train --help --model glove"])
def test_the_help_for_one_model_has_only_its_options(cli, line):
    text = cli(line).out
    options = set(re.findall(r"^  (--[\w-]+)", text, re.MULTILINE))
    assert {"--x-max", "--window", "--cooc", "--text-field"} <= options
    assert not {"--negative", "--dropout", "--preset", "--subwords"} & options
    assert "Reading text:" in text and "Classifiers:" not in text


def is_taken(model, option):
    """Under any of the settings that change which options a model has."""
    rule = RULES[option]
    value = {bool: True, int: 3, float: 0.5, str: "3"}[rule.kind]
    if rule.choices:
        value = rule.choices[0]
    for variant in ({}, {"loss": "ns"}, {"kind": "bow"}, {"subwords": "3"}, {"train_words": True}):
        try:
            training_request(source_of(["a text"]), model, Options({option: value} | variant))
        except UsageError as error:
            if "has no use for" in str(error):
                continue
        return True
    return False


@pytest.mark.parametrize("model", MODULES)
def test_the_help_hides_just_the_settings_that_a_model_refuses(model):
    assert refused_by(model) & RULES.keys() == {option for option in RULES if not is_taken(model, option)}


@pytest.mark.parametrize(
    ("line", "form"),
    [
        ("nn m.w2v france", "w2vcli query nn"),
        ("search m.w2v moon", "w2vcli query search"),
        ("predict m.w2v new.txt", "w2vcli classify predict"),
        ("train --model word2vec c.txt", "--model sgns"),
        ("train --model fastText c.txt", "--subwords 3-6"),
        ("train --model doc2vec c.txt", "--model pv-dbow"),
        ("train --model sgns --dim 8 --dim 9 c.txt", "--dim takes one value"),
    ],
)
def test_a_mistaken_form_is_answered_with_the_right_one(cli, line, form):
    assert form in cli(line, code=2).err


def test_neighbours_of_a_sum_however_it_is_typed(cli, trained):
    ask = f"query nn {trained('sgns')} -k 3"
    expected = [row[1:] for row in cli(f"{ask} --plus a1 --plus c1 --minus b1").rows]
    for outcome in (cli(f"{ask} a1 - b1 + c1"), cli(f"{ask} 'a1 - b1 + c1'"), cli(ask, stdin="a1 - b1 + c1\n")):
        assert outcome.rows == [["a1 - b1 + c1", *row] for row in expected]


def test_a_warning_is_a_plain_line_even_in_a_quiet_run(cli):
    samples.write_lines("train.txt", ["__label__x one two", "__label__y three four", "no label here"])
    said = cli("train --model supervised train.txt -q -o c.w2v").err
    assert "with no label" in said and "Warning" not in said and ".py" not in said
