"""A static model is a model like any other: every command takes it."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import w2vcli
from tests import samples
from tests.simulated_ray import simulated_ray
from tests.static_models import FAMILIES, WORDS, tiny_static_model, tiny_tokenizer
from w2vcli.compat.sklearn import Embedder
from w2vcli.runtime.arrays import unit
from w2vcli.vectors.static.encoder import StaticEncoder
from w2vcli.vectors.static.pooling import Pooling

# Each English word has a German twin with nearly its vector, as under a multilingual teacher.
GERMAN = {"cat": "katze", "dog": "hund", "bird": "vogel", "fish": "fisch", "king": "koenig", "queen": "koenigin"}
STOP_WORDS = ["the", "a", "and", "of", "in", "is", "on", "die", "der", "und"]
CLUSTER = {"cluster": "local", "workers": 2, "threads": 1}
DOCUMENTS = [
    {"id": "pets", "text": "The cat and the dog play."},
    {"id": "wild", "text": "A bird and a fish eat."},
    {"id": "court", "text": "The king and the queen walk."},
    {"id": "town", "text": "New York is a city, said Einstein."},
    {"id": "stray", "text": "Red and green die."},
]


def bilingual(pooling=None, dimension=64):
    tokenizer = tiny_tokenizer(words=[*WORDS, *GERMAN.values(), *STOP_WORDS, "kind", "sand", "walks", "greed"])
    table = np.random.default_rng(0).standard_normal((tokenizer.get_vocab_size(), dimension), np.float32)
    for english, german in GERMAN.items():
        table[tokenizer.token_to_id(german)] *= 0.3
        table[tokenizer.token_to_id(german)] += table[tokenizer.token_to_id(english)]
    for token in [*STOP_WORDS, "##s", ".", ",", "!"]:
        table[tokenizer.token_to_id(token)] *= 0.1
    return StaticEncoder.of(tokenizer.to_str(), table, pooling)


@pytest.fixture
def encoder():
    encoder = bilingual()
    encoder.save("static.w2v")
    return encoder


@pytest.fixture
def model(encoder):
    return w2vcli.load("static.w2v")


def first_hit(collection, text):
    return collection.search(text, 1)[0].key


# Words.


def test_info_says_what_it_is(cli, encoder):
    facts = dict(cli("info static.w2v").rows)
    assert facts["model"] == "static" and facts["dim"] == "64"
    assert facts["token rows"] == str(len(encoder.table))


@pytest.mark.parametrize("family", FAMILIES)
def test_any_word_has_a_vector_and_neighbours_are_whole_words(family):
    encoder = tiny_static_model(family)
    model = w2vcli.Model(encoder)
    assert np.allclose(model["playing"], encoder.encode(["playing"])[0])
    assert "playing" in model
    neighbours = [word for word, _ in model.nearest("playing", 1000)]
    assert set(WORDS) <= set(neighbours) and all(word.isalnum() for word in neighbours)


def test_word_queries(cli, model):
    assert cli("query nn static.w2v cat -k 1").rows[0][-2] == "katze"
    assert model.nearest("Cat", 1)[0][0] == "katze"
    assert model.analogy("cat", "dog", "katze", 1)[0][0] == "hund"
    assert model.odd(["cat", "katze", "york"])[0][0] == "york"
    assert {word for word, _ in model.expand("The Cat, the dog!", 2)} == {"katze", "hund"}
    assert pickle.loads(pickle.dumps(model)).similarity("cats", "katze") == model.similarity("cats", "katze")


def test_eval_answers_pairs_of_words_that_it_does_not_list(model):
    pairs = samples.write_lines("pairs.tsv", ["cats\tkatzes\t9", "cats\tdogs\t5", "cats\tyork\t1"])
    assert model.evaluate(pairs)[-1][1:] == (1, 3, 0)


def test_an_embedder_gives_the_models_vectors(encoder):
    texts = ["The cat's playing.", "New York!"]
    assert np.allclose(Embedder(pretrained="static.w2v").fit_transform(texts), encoder.encode(texts), atol=1e-6)


def test_a_cluster_infers_the_same_vectors(encoder, model):
    texts = [document["text"] for document in DOCUMENTS]
    files = [samples.write_lines("one.txt", texts[:2]), samples.write_lines("two.txt", texts[2:])]
    with simulated_ray():
        vectors = model.infer(files, **CLUSTER)
    assert np.allclose(vectors, encoder.encode(texts), atol=1e-6)


@pytest.mark.parametrize("way", ["supervised", "fit"])
def test_a_cluster_predicts_and_filters_as_one_machine_does(model, way):
    texts = [document["text"] for document in DOCUMENTS]
    records = [{"text": text, "label": "animals" if text in texts[:2] else "other"} for text in texts] * 2
    if way == "fit":
        classifier = model.classify(records)
    else:
        corpus = samples.write_lines("labelled.jsonl", map(json.dumps, records))
        with simulated_ray():
            classifier = w2vcli.train(corpus, "supervised", init="static.w2v", **CLUSTER)
    classifier.save("classifier.w2v")
    files = [samples.write_lines("one.txt", texts[:3]), samples.write_lines("two.txt", texts[3:])]
    with simulated_ray():
        predictions = classifier.predict(files, **CLUSTER)
        w2vcli.filter(files, "kept.txt", classifier="classifier.w2v", keep="animals", **CLUSTER)
    assert predictions == classifier.predict(files)
    assert Path("kept.txt").read_text("utf-8").splitlines() == texts[:2]


@pytest.mark.slow
def test_a_cluster_starts_words_from_their_static_vectors(encoder):
    corpus = samples.write_lines("corpus.txt", ["the cats walk and zebras play"] * 20)
    with simulated_ray():
        trained = w2vcli.train(corpus, "sgns", init="static.w2v", lr=1e-9, epochs=1, **CLUSTER)
    assert np.allclose(unit(trained.vectors), encoder.encode(list(trained.keys)), atol=1e-4)


def test_a_model_does_not_differ_from_itself(model):
    assert [change.change for change in model.compare(model, k=3)] == pytest.approx([0, 0, 0], abs=1e-3)


# Smaller copies.


def test_fewer_dimensions_and_bytes_keep_every_token():
    model = w2vcli.Model(bilingual(dimension=1024))
    model.convert(dtype="int8").save("int8.w2v")
    size = Path("int8.w2v").stat().st_size - 20_000
    model.convert(max_size=size).save("small.w2v")
    assert Path("small.w2v").stat().st_size <= size
    for small in (w2vcli.load("int8.w2v"), w2vcli.load("small.w2v"), model.convert(dim=32)):
        assert small.keys == model.keys
        assert small.nearest("cats", 2)[0][0] in ("cat", "katze")


def test_a_size_that_cannot_hold_the_tokens_is_refused():
    model = w2vcli.Model(tiny_static_model(words=[f"word{number}" for number in range(5000)]))
    with pytest.raises(w2vcli.DataError, match="its tokens do not fit"):
        model.convert(max_size="64K")


def test_another_tools_format_holds_the_whole_words(model):
    model.save("words.vec")
    words = w2vcli.load("words.vec")
    assert words.keys == model.keys and np.allclose(words.vectors, model.vectors, atol=1e-6)


# Collections.


def test_a_collection_holds_its_model_and_grows(cli, encoder):
    samples.write_lines("first.jsonl", map(json.dumps, DOCUMENTS[:3]))
    cli("index static.w2v first.jsonl -o found.w2v")
    Path("static.w2v").unlink()
    w2vcli.load("found.w2v").index(DOCUMENTS[3:]).save("grown.w2v")
    assert cli("query search grown.w2v Einstein -k 1 --json").records[0]["key"] == "town"
    texts = [document["text"] for document in DOCUMENTS]
    assert np.allclose(w2vcli.load("grown.w2v").docs.vectors, encoder.encode(texts), atol=1e-6)


def test_a_document_is_read_past_the_models_limit():
    collection = w2vcli.Model(bilingual(Pooling(max_tokens=2))).index(DOCUMENTS)
    assert np.allclose(collection.docs["pets"], bilingual().encode([DOCUMENTS[0]["text"]])[0], atol=1e-6)


def test_the_index_keeps_the_tokenizer_that_it_was_made_with(model):
    collection = model.index(DOCUMENTS, tokenizer="whitespace")
    assert len(collection.index(["A cat."], tokenizer="whitespace").docs) == 6
    with pytest.raises(w2vcli.UsageError, match="only with --tokenizer whitespace"):
        collection.index(["A cat."], tokenizer="words")


def test_a_query_in_another_language_needs_no_shared_word(model):
    collection = model.index(DOCUMENTS)
    assert first_hit(collection, "Vogel") == "wild"
    assert first_hit(collection, "die Katze und der Hund") == "pets"
    assert first_hit(collection, "die Koenigin") == "court"
    assert collection.search("\u2603") == []


def test_only_a_word_that_the_model_does_not_list_is_corrected(cli, model):
    model.index(DOCUMENTS).save("found.w2v")
    outcome = cli("query search found.w2v -k 1 --json", stdin="Einstien\ngreed\n")
    assert outcome.records[0]["key"] == "town"
    assert "einstein" in outcome.err and "green" not in outcome.err


def test_topics_are_named_by_words_of_their_documents(model):
    texts = ["The cats and the dogs."] * 4 + ["The kings and the queens."] * 3
    collection = model.index(texts)
    assert [set(topic.words[""]) for topic in collection.topics(2, words=2)] == [{"cats", "dogs"}, {"kings", "queens"}]


@pytest.mark.slow
def test_pages_and_plots(model):
    collection = model.index(DOCUMENTS)
    collection.explore("page.html")
    page = Path("page.html").read_text("utf-8")
    assert '"einstein"' in page and "katze" not in page
    model.plot("words.svg", ["cat", "dogs", "king"])
    assert "dogs" in Path("words.svg").read_text("utf-8")


# --init


@pytest.mark.parametrize("name", ["sgns", "cbow", "pv-dm"])
def test_every_word_of_a_corpus_starts_from_its_static_vector(encoder, name):
    texts = ["the cats walk in new_york and zebras play"] * 20
    trained = w2vcli.train(texts, name, init="static.w2v", lr=1e-9, epochs=1, threads=1)
    assert set(trained.keys) == set(texts[0].split())
    assert trained.counts["cats"] == 20 and trained.settings["model"] == name
    expected = encoder.encode([word.replace("_", " ") for word in trained.keys])
    assert np.allclose(unit(trained.vectors), expected, atol=1e-4)


def test_training_teaches_the_words_that_the_static_model_only_spells(encoder, corpus):
    trained = w2vcli.train(corpus, "sgns", init="static.w2v", sample=0, threads=1)
    assert samples.word_purity(trained) > 0.95


def test_a_model_of_counts_refuses_it(encoder, corpus):
    with pytest.raises(w2vcli.UsageError, match="--init"):
        w2vcli.train(corpus, "glove", init="static.w2v")
