import sys
from pathlib import Path

import pytest

import w2vcli
from tests.corpus.blocks import blocks_of_texts
from w2vcli.corpus.blocks import TextBlock
from w2vcli.corpus.joiner import Joiner
from w2vcli.corpus.joining import Joining
from w2vcli.corpus.scanner import Scanner
from w2vcli.corpus.stored_tokenizer import stored_tokenizer
from w2vcli.corpus.tokenizers import (
    STORED_TOKENIZERS,
    WHITESPACE,
    WORDS,
    FirstWords,
    Words,
    WordsWithoutIcu,
    keeping_rule,
)
from w2vcli.corpus.unspaced import refusing_uncut
from w2vcli.formats.native import NativeFile
from w2vcli.formats.tokenizer_rules import TOKENIZER_NAMES
from w2vcli.runtime.errors import DataError

SCOTLAND = "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"


def spelt(data, spans):
    return [data[start:stop].tobytes().decode() for start, stop in spans if start >= 0]


@pytest.fixture
def no_icu(monkeypatch):
    monkeypatch.setitem(sys.modules, "icu4py", None)
    monkeypatch.setitem(sys.modules, "icu4py.breakers", None)


@pytest.mark.parametrize(
    "text, tokens",
    [
        ("C, C++, C#. C++11 a++b page#2 #tag", "c c++ c# c++ 11 a b page 2 tag"),
        ("3.10. 1,000, (see 3.) v1.2.3 end.5", "3.10 1,000 see 3 v1.2.3 end 5"),
        ("-18 (+18) −1.5 1990-18 covid-19 5°-10° 1%-2% --3", "-18 +18 -1.5 1990 18 covid 19 5 10 1 2 3"),
        ("-.5 +.5 p<.05 (.5) so...5 a-.5 -. 5 c++.5", "-.5 +.5 p .05 .5 so 5 a 5 5 c++ 5"),
        ("great :D. <3!! :P, <3.5 :d.x :D.", "great :d <3 :p 3.5 d x :d"),
        ("don´t col·legi COL·LEGI a·b l· ·l", "don't col·legi col·legi a b l l"),
        ("צה״ל ג׳ון ״שלום״ ۳٫۱۴ ۳٫", "צה״ל ג׳ון שלום ۳٫۱۴ ۳"),
        (":) ok:-( fine!;) :))) :D <3", ":) ok :-( fine ;) :) :d <3"),
        ("a:b http://x f(x):) note:(a) p<3 for(;;)", "a b http x f x note a p 3 for"),
        ("Don’t 'quote' Brand™", "don't quote brand"),
        ("İzmir I\u0307ZMIR co\xadop كـتاب a\u200db\u200e c\u200bd", "izmir izmir coop كتاب ab c d"),
        (f"ok👍🏽😍😍 👩\u200d💻 ❤\ufe0f 🇫🇷🇩🇪{SCOTLAND}", f"ok 👍🏽 😍 😍 👩\u200d💻 ❤ 🇫🇷 🇩🇪 {SCOTLAND}"),
        ("駅前のホテル。我爱python ร้านกาแฟน้ำตาล", "駅前 の ホテル 我 爱 python ร้าน กาแฟ น้ำตาล"),
    ],
)
def test_words_keep_their_meaning(text, tokens):
    assert Words().split(text) == tokens.split()
    assert spelt(*Words().scan(text.encode(), Scanner())) == tokens.split()
    assert Words(Joining()).tokens(text) == tokens.split()


def test_phrases_join_such_words_but_not_across_sentences():
    joining = Joining(frozenset({"python 3.10", "c++ ;)"}))
    text = "Python 3.10. Python. 3.10 C++ ;)"
    expected = ["python_3.10", "python", "3.10", "c++_;)"]
    assert Words(joining).tokens(text) == expected
    assert spelt(*Joiner(joining).scan(Scanner(), TextBlock(text.encode(), Words()))) == expected


@pytest.mark.parametrize("sentence", ["駅前のホテルに泊まりました。", "ร้านกาแฟเปิดตอนเช้า", "值3.10，👩\u200d💻"])
def test_a_long_line_without_spaces_loses_no_word(sentence):
    text = sentence * 1000
    blocks = list(blocks_of_texts([text], Words(), 8192, longest=1024))
    assert len(blocks) > 1
    assert [token for block in blocks for token in Words().split(block.text.decode())] == Words().split(text)


def test_without_icu_only_a_largely_unspaced_corpus_is_refused(no_icu):
    stray = [TextBlock("Tokyo is written 東京 in Japanese".encode(), WordsWithoutIcu())]
    assert list(refusing_uncut(stray)) == stray
    with pytest.raises(DataError, match="'languages' extra"):
        list(refusing_uncut([TextBlock("图书馆早上开门".encode(), WordsWithoutIcu())]))


def test_a_rule_with_icu_never_cuts_another_way(no_icu):
    assert Words().split("the sign 水") == ["the", "sign", "水"]
    with pytest.raises(DataError, match="'languages' extra"):
        Words().split("東京")


def test_a_rule_without_icu_never_uses_it():
    assert WordsWithoutIcu().split("東京") == ["東", "京"]


def test_a_stored_rule_wins_over_its_name():
    assert keeping_rule(WORDS, FirstWords()) == FirstWords()
    assert keeping_rule(None, FirstWords()) == FirstWords()
    assert keeping_rule(WHITESPACE, FirstWords()) == WHITESPACE


def test_files_know_every_rule_by_its_name():
    assert {rule: tokenizer.name for rule, tokenizer in STORED_TOKENIZERS.items()} == TOKENIZER_NAMES


def test_a_released_model_keeps_its_rule_when_it_is_saved_again(tmp_path):
    released = Path(__file__).parents[1] / "fixtures" / "version-2" / "float16.w2v"
    path = str(tmp_path / "again.w2v")
    w2vcli.load(released, tokenizer="words").save(path)
    assert w2vcli.load(path).settings["tokenizer"] == "words"
    assert stored_tokenizer(NativeFile(path)).split("C++ 3.10 :)") == ["c", "3", "10"]
