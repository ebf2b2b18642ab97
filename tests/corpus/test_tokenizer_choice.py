"""`--tokenizer auto`: what it takes for each kind of text, and that every way of reading agrees."""

import random
from pathlib import Path

import pytest

import w2vcli
from w2vcli.corpus.raw_text import is_raw_text
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records import read_batches
from w2vcli.corpus.sampling import sample_of
from w2vcli.corpus.sources import PythonDocuments
from w2vcli.corpus.tokenizers import WHITESPACE, WORDS

PROSE = "In France, the cat sat by the river. Then it left France for Spain.\n"
TOKENISED = "In France , the cat sat by the river . Then it left France for Spain .\n"
LICENCE = "This work is free, and comes with no warranty. You may copy it, if you keep this notice.\n" * 12

RAW = {
    "prose": PROSE,
    "lower case": PROSE.lower(),
    "French": "Où est le chat ? Il dort, je crois, près de la rivière !\n",
    "Russian": "Кошка сидела у реки, а потом ушла домой.\n",
    "Arabic": "جلست القطة بجانب النهر، ثم ذهبت إلى البيت.\n",
    "Hindi": "बिल्ली नदी के किनारे बैठी थी। फिर वह घर चली गई।\n",
    "Korean": "고양이가 강가에 앉아 있었다. 그리고, 집으로 갔다.\n",
    "Chinese": "猫坐在河边，然后回家了。\n",
    "Japanese titles": "東京の安いホテル\n新しいカメラの選び方\n",
    "Thai": "แมวนั่งอยู่ริมแม่น้ำ แล้วก็เดินกลับบ้าน\n",
    "chat": "lol that was so good\nare you coming tonight\nyeah i think so\n" * 4 + "wait, what\n",
    "titles": "How to bake bread\nWhy my rice is sticky\n",
    "questions": "how do i reset my card?\nwhere is my parcel?\n",
}
NOT_RAW = {
    "text8": "anarchism originated as a term of abuse first used against early radicals ",
    "Moses": TOKENISED,
    "Penn Treebank": "mr. <unk> is chairman of acme corp. the group 's N u.s. plants do n't pay\n",
    "segmented Chinese": "猫 坐 在 河边 ， 然后 回家 了 。\n",
    "segmented Thai": "แมว นั่ง อยู่ ริม แม่น้ำ แล้ว ก็ เดิน กลับ บ้าน\n",
    "joined phrases": "The mayor of New_York went to Los_Angeles\n",
    "numbers": "85116 22375 85167B 84997C\n",
    "names": "Alice Bob Carol Dave\n",
    "walks in mixed case": "Paris London berlin_2 rome paris\n",
    "baskets": "Whole-Milk yogurt Soda rolls/buns tea\n",
    "pages": "Paris New_York Washington,_D.C. Mercury_(planet)\n",
    "addresses": "https://example.org/a?b=1 https://example.org/Shop/cart\n",
    "SKUs": "AB-1234-x cd-99-Z SKU_17\n",
    "Python": 'def area(width, height):\n    """The area, in metres."""\n    size = width * height\n    return size\n',
    "shell": '# Greet them, and stop.\necho "Hello, $name" > $log\n',
    "C": "/* Add them up, and stop. */\nfor (i = 0; i < n; i++) { total += cost[i]; }\n",
}


@pytest.mark.parametrize("kind", RAW)
@pytest.mark.parametrize("copies", [2, 500])
def test_raw_text_is_told_in_any_script(kind, copies):
    assert is_raw_text(RAW[kind] * copies)


@pytest.mark.parametrize("kind", NOT_RAW)
def test_tokens_ids_and_code_are_not_raw_even_under_a_licence(kind):
    assert not is_raw_text(NOT_RAW[kind])
    assert not is_raw_text(LICENCE + NOT_RAW[kind] * 500)


def test_any_characters_get_an_answer_that_spaces_at_the_end_do_not_change():
    generator = random.Random(1)
    for _ in range(200):
        text = "".join(generator.choices("aA1 \n\0.,_'(猫แ\u0301😀\x85", k=generator.randrange(40)))
        assert is_raw_text(text) == is_raw_text(text + " ")


def test_an_odd_first_file_does_not_decide():
    Path("a.txt").write_text(LICENCE * 3)
    Path("b.txt").write_text(TOKENISED * 500)
    assert "France" in w2vcli.vocab([Path("a.txt"), Path("b.txt")])


def test_a_sample_uses_up_no_document_of_an_iterator_that_refills_one_record():
    def records():
        record = {}
        for number in range(3000):
            record["text"] = f"{number} {'word ' * 100}"
            yield record

    sample = sample_of(PythonDocuments(records()), Reading())
    texts = [text for batch in read_batches(sample.source, Reading()) for text in batch.texts]
    assert len(sample.text) < sum(map(len, texts))
    assert [int(text.split()[0]) for text in texts] == list(range(3000))


def test_stdin_is_read_whole_and_the_choice_is_said_once(cli):
    run = cli("vocab - --max-vocab 2", stdin=PROSE * 40_000)
    assert run.out == "france 80000\nthe 80000\n"
    assert run.err.count("--tokenizer words") == 1


def test_lists_of_tokens_stay_as_they_are():
    assert "France," in w2vcli.vocab([PROSE.split()] * 9)


@pytest.mark.parametrize("text", [PROSE, TOKENISED])
@pytest.mark.parametrize("tokenizer", ["words", "whitespace"])
def test_a_given_vocabulary_decides(text, tokenizer):
    Path("corpus.txt").write_text(text * 20)
    w2vcli.vocab("corpus.txt", output="vocab.txt", tokenizer=tokenizer)
    model = w2vcli.train("corpus.txt", vocab="vocab.txt", dim=4, epochs=1, sample=0)
    assert model.settings["tokenizer"] == tokenizer


def test_a_resumed_run_keeps_its_tokenizer():
    options = {"dim": 4, "epochs": 1, "sample": 0, "checkpoint": "run.ckpt"}
    w2vcli.train([PROSE] * 20, tokenizer="whitespace", **options)
    assert w2vcli.train([PROSE] * 20, resume=True, **options).settings["tokenizer"] == "whitespace"


def test_one_raw_language_decides_for_all():
    languages = {"en": [TOKENISED] * 20, "fr": [RAW["French"]] * 20}
    model = w2vcli.train(model="docmodel", parallel=languages, dim=4, epochs=1)
    assert model.settings["tokenizer"] == "words"


@pytest.mark.parametrize(("options", "tokenizer"), [({}, "words"), ({"tokenizer": "auto"}, "whitespace")])
def test_a_classifier_chooses_only_when_asked(options, tokenizer):
    Path("train.txt").write_text("__label__a AB-1 CD-2\n__label__b EF-3 GH-4\n" * 10)
    w2vcli.train("train.txt", model="supervised", output="labels.w2v", dim=4, buckets=100, **options)
    assert w2vcli.info("labels.w2v")["tokenizer"] == tokenizer


@pytest.mark.parametrize("key", ["france", "France"])
def test_vectors_of_another_tool_read_raw_text_so_as_to_find_their_words(cli, key):
    Path("other.vec").write_text(f"2 2\n{key} 1 0\nunused 0 1\n")
    run = cli("infer other.vec - -o documents.vec", stdin="France is large, and old.\n")
    assert "zero vector" not in run.err


@pytest.mark.parametrize("key", ["paris", "Paris"])
def test_a_vector_from_another_tool_does_not_depend_on_the_other_documents(key):
    Path("other.vec").write_text(f"2 2\n{key} 1 0\ncat 0 1\n")
    model = w2vcli.load("other.vec")
    alone = model.infer(["Paris"])[0]
    assert alone.any()
    assert alone.tolist() == model.infer(["Paris", PROSE * 9])[0].tolist()


@pytest.mark.parametrize(
    ("old_text", "new_text", "options", "tokenizer"),
    [
        (TOKENISED.lower(), PROSE, {}, "words"),
        (TOKENISED.lower(), PROSE, {"tokenizer": "whitespace"}, "whitespace"),
        (TOKENISED.lower(), TOKENISED.lower(), {}, "whitespace"),
        (PROSE, PROSE, {}, "whitespace"),
    ],
)
def test_new_text_is_cut_into_the_words_of_a_model_of_tokenised_text(old_text, new_text, options, tokenizer):
    old = w2vcli.train([old_text] * 20, tokenizer="whitespace", dim=4, epochs=1, sample=0)
    new = w2vcli.train(iter([new_text] * 20), init=old, epochs=1, sample=0, **options)
    tokens = {"words": WORDS, "whitespace": WHITESPACE}[tokenizer].split(new_text)
    assert set(new.keys) == set(old.keys) | set(tokens)
