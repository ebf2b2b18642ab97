"""The parts of distilling that need no teacher."""

import json
import math
import random
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from tokenizers import Tokenizer

from tests import samples
from tests.static_models import FAMILIES, tiny_tokenizer
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import source_of
from w2vcli.runtime.arrays import unit
from w2vcli.runtime.errors import DataError, Terminated
from w2vcli.runtime.parallel import Pool
from w2vcli.training.distillation import start, terms
from w2vcli.training.distillation.agreement import agreement_of
from w2vcli.training.distillation.answers import Answered, Answers, saved_run
from w2vcli.training.distillation.fit import Examples, fitted_rows
from w2vcli.training.distillation.passages import sample_passages, sentences_of
from w2vcli.training.distillation.teacher import teacher_folder
from w2vcli.training.request import CheckpointRequest

TRANSFORMER = "sentence_transformers.models.Transformer"


def test_sentences_end_at_stops_and_line_breaks():
    text = "Dr. Smith went to the market today. It rained\nA heading\n1234\n" + "字" * 30 + "。" + "文" * 30
    expected = ["Dr. Smith went to the market today.", "It rained", "A heading", "字" * 30 + "。", "文" * 30]
    assert sentences_of(text) == expected


def test_cutting_loses_no_letter_and_leaves_nothing_long():
    generator = random.Random(1)
    for _ in range(50):
        text = "".join(generator.choices(["a", "word ", ". ", "\n", "é" * 200, "\r\n", "。", " "], k=200))
        sentences = sentences_of(text)
        assert list(filter(str.isalpha, "".join(sentences))) == list(filter(str.isalpha, text))
        assert max(map(len, sentences)) < 310


def test_a_sample_is_drawn_from_the_whole_corpus():
    samples.write_lines("big.txt", (f"this is line number {number // 2}" for number in range(100_000)))
    texts = sample_passages(source_of("big.txt", Reading()), Reading(), 1 << 19, math.inf, seed=1).texts
    numbers = [int(text.split()[-1]) for text in texts if text[-1].isdigit()]
    assert len(set(texts)) == len(texts) < 15_000
    assert {number // 12_500 for number in numbers} == {0, 1, 2, 3}


@pytest.mark.parametrize("family", FAMILIES)
def test_frequent_words_and_phrases_become_tokens(family):
    tokenizer = tiny_tokenizer(family)
    size = tokenizer.get_vocab_size()
    texts = [f"the zebra, in new york {'cat dog bird fish king queen man woman red green'}"] * 30
    counts = terms.count_terms(texts, tokenizer)
    assert terms.frequent_words(counts, tokenizer) == ["zebra"]
    assert "new york" in terms.frequent_phrases(counts) and "zebra in" not in terms.frequent_phrases(counts)

    extension = terms.extended(tokenizer, size, ["zebra"], ["new york"])
    larger = Tokenizer.from_str(extension.definition)
    text = "a zebra in new york city"
    ids = larger.encode(text).ids
    assert len(ids) == 5 and extension.size == size + 2
    assert [piece for token in ids for piece in extension.pieces.get(token, [token])] == tokenizer.encode(text).ids


def test_a_fragment_is_listed_only_if_the_corpus_mostly_has_it_alone():
    tokenizer = tiny_tokenizer(words=["walk", "play", "flu", "un", "ing"])
    texts = ["walking playing unfair undue flu flu flute un -ing"] * 3
    listed = terms.listed_words(terms.count_terms(texts, tokenizer), tokenizer, ["walk", "play"])
    assert listed == ["flu", "walking", "playing", "unfair", "undue", "flute", "walk", "play"]


def test_the_fit_finds_the_rows_and_weights_behind_the_targets():
    generator = np.random.default_rng(1)
    truth = unit(generator.standard_normal((41, 8), np.float32)) * generator.uniform(0.2, 2, (41, 1)).astype("f4")
    counts = generator.poisson(0.15, (2200, 41)).astype(np.float32)
    counts[0] = 0  # a text of unknown tokens
    targets = unit(counts @ truth)
    first = unit(truth + generator.standard_normal(truth.shape, np.float32) / 3)
    examples = Examples(sparse.csr_array(counts[:2000]), targets[:2000], np.ones(2000, np.float32))
    rows = fitted_rows(examples, first, Pool(2), math.inf)
    assert np.median(np.sum(unit(counts[2000:] @ first) * targets[2000:], axis=1)) < 0.8
    assert np.median(np.sum(unit(counts[2000:] @ rows) * targets[2000:], axis=1)) > 0.99


def test_rows_that_no_text_has_follow_the_others():
    generator = np.random.default_rng(1)
    first = unit(generator.standard_normal((400, 8), np.float32))
    truth = first + np.roll(first, 1, axis=1)
    counts = generator.poisson(0.02, (3000, 400)).astype(np.float32)
    counts[:, 300:] = 0
    examples = Examples(sparse.csr_array(counts), unit(counts @ truth), np.ones(3000, np.float32))
    rows = fitted_rows(examples, first, Pool(1), math.inf)
    assert np.sum(unit(rows) * unit(truth), axis=1)[300:].mean() > 0.98


def test_tokens_that_were_not_asked_are_estimated_from_the_first_layer():
    generator = np.random.default_rng(1)
    inputs = generator.standard_normal((300, 8), np.float32)
    truth = inputs @ generator.standard_normal((8, 6), np.float32) + 1
    vectors = start.completed(Answered(np.arange(200), truth[:200]), inputs)
    assert np.array_equal(vectors[:200], truth[:200]) and np.allclose(vectors, truth, atol=0.2)


@pytest.mark.parametrize("family", FAMILIES)
def test_with_no_corpus_frequent_tokens_weigh_less(family):
    tokenizer = tiny_tokenizer(family)
    frequencies = start.likely_frequencies(tokenizer, tokenizer.get_vocab_size(), special_ids=[0])
    vectors = unit(np.random.default_rng(1).standard_normal((len(frequencies), 64), np.float32))
    rows = start.rows_without_corpus(vectors, frequencies, 48)
    lengths = np.linalg.norm(rows, axis=1)
    assert rows.shape == (len(frequencies), 48) and frequencies[0] == 0
    assert lengths[3:13].mean() < 0.8 * lengths[-10:].mean()


def test_agreement_is_whole_for_a_rotation_and_low_for_noise():
    generator = np.random.default_rng(1)
    vectors, noise = generator.standard_normal((2, 200, 16), np.float32)
    same = agreement_of(vectors[:, ::-1], vectors)
    assert same.correlation > 0.999 and same.same_nearest == 1
    assert agreement_of(noise, vectors).correlation < 0.1


def answers_with(asked, resume=False, corpus=1, seconds_between_saves=0):
    def embed(inputs):
        asked.extend(inputs)
        return np.array([[sequence[0] % 1000, len(sequence)] for sequence in inputs], np.float32)

    checkpoint = CheckpointRequest("run.ckpt", seconds_between_saves, resume)
    saved = saved_run(checkpoint)
    answers = Answers(embed, 2, Pool(2), checkpoint, {"teacher": 1, "corpus": corpus})
    if saved:
        answers.restore(saved)
    return answers


def test_a_resumed_run_asks_only_what_the_deadline_left():
    inputs = [[number] * (1 + number % 7) for number in range(3000)]
    asked = []
    first = answers_with(asked).ask("text", inputs, 3000, time.monotonic(), least=500)
    assert 500 <= len(first.numbers) == len(asked) < 3000
    with pytest.raises(DataError, match="holds an unfinished run"):
        answers_with(asked)
    with pytest.raises(DataError, match="the corpus differs"):
        answers_with(asked, resume=True, corpus=2)
    whole = answers_with(asked, resume=True).ask("text", inputs, 3000, math.inf)
    assert sorted(asked) == inputs
    assert whole.vectors.tolist() == [[sequence[0] % 1000, len(sequence)] for sequence in inputs]


@pytest.mark.parametrize("is_last_question", [False, True])
def test_a_signal_after_a_question_loses_no_answer(is_last_question):
    inputs = [[number] for number in range(100)]
    answers = answers_with([], seconds_between_saves=1000)
    with pytest.raises(Terminated), answers.saved_before_stopping():
        answers.ask("tokens", inputs, 100, math.inf)
        signal.raise_signal(signal.SIGTERM)
        if not is_last_question:
            answers.ask("text", [[1, 2]], 1, math.inf)
            pytest.fail("the run went on")
    asked_again = []
    assert len(answers_with(asked_again, resume=True).ask("tokens", inputs, 100, math.inf).numbers) == 100
    assert not asked_again


@pytest.mark.parametrize(
    ("classes", "files", "message"),
    [
        (["custom.Transformer"], ["model.safetensors"], "only the standard modules"),
        ([TRANSFORMER], ["pytorch_model.bin"], "opens no pickle"),
        ([TRANSFORMER, "sentence_transformers.models.Dense"], ["model.safetensors"], "Dense module has no"),
        (["sentence_transformers.models.StaticEmbedding"], [], "static vectors already"),
        ([], [], "names no Transformer"),
    ],
)
def test_unsafe_and_unfit_teachers_are_refused(classes, files, message):
    Path("teacher").mkdir()
    modules = [{"type": name, "path": "2_Dense" if number else ""} for number, name in enumerate(classes)]
    Path("teacher/modules.json").write_text(json.dumps(modules))
    for name in files:
        Path("teacher", name).touch()
    with pytest.raises(DataError, match=message):
        teacher_folder("teacher")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("model.safetensors.index.json", {"weight_map": {"a": "model-1.safetensors", "b": "pytorch_model.bin"}}),
        ("config.json", {"transformers_weights": "adapter_model.bin"}),
        ("sentence_bert_config.json", {"config_args": {"transformers_weights": "adapter_model.bin"}}),
        ("adapter_config.json", {}),
    ],
)
def test_a_teacher_whose_files_lead_to_a_pickle_is_refused(name, content):
    Path("teacher").mkdir()
    Path("teacher/modules.json").write_text(json.dumps([{"type": TRANSFORMER, "path": ""}]))
    Path("teacher/model.safetensors").touch()
    assert teacher_folder("teacher") == "teacher"
    Path("teacher", name).write_text(json.dumps(content))
    with pytest.raises(DataError, match="opens no pickle"):
        teacher_folder("teacher")


@pytest.mark.parametrize("checkpoint", ["out", "out/run.ckpt"])
def test_a_checkpoint_cannot_lie_where_the_folder_goes(cli, checkpoint):
    assert "--checkpoint" in cli(f"distill teacher -o out --format model2vec --checkpoint {checkpoint}", code=2).err


@pytest.mark.parametrize(
    ("flags", "message"),
    [("-o m.w2v --resume", "needs --checkpoint"), ("-o m.w2v --sheet a", "there is none"), ("-o m.vec", "tokenizer")],
)
def test_flags_that_would_do_nothing_are_refused(cli, flags, message):
    assert message in cli(f"distill teacher {flags}", code=2).err
