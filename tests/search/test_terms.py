"""Which documents a query's words find."""

import pytest

import w2vcli
from w2vcli.search.compounds import compounds_of
from w2vcli.search.stemming import stemmers_for

TEXTS = {
    "c": "a short course in C for firmware",
    "cpp": "a longer evening course in C++ for people who write games",
    "v310": "notes for release 3.10 of the scheduler with many small fixes",
    "v103": "notes for release 10.3",
    "wifi": "the Wi-Fi router drops at night",
    "email": "send an email to the office",
    "tag": "photos from the #harbourfest weekend",
    "landed": "the probe landed in the dust",
    "landing": "the probe landing in the dust",
    "accent": "the résumé of the pilot",
    "plain": "the resume of the pilot",
    "street": "a café in the Hauptstraße",
    "soft": "the water\u00admelon is ripe",
    "izmir": "İzmir limanında yeni vapur",
    "light": "Işık festivali başlıyor",
    "red": "KIRMIZI ŞEMSİYE",
    "camera": "あたらしいカメラをかいました",
    "coffee": "ร้านกาแฟเปิดตอนเช้าทุกวัน",
    "library": "도서관은 아침에 문을 엽니다",
    "arabic": "ذَهَبَ الوَلَدُ إلى المَدْرَسَةِ في الصباح",
    "russian": "Я читаю книги в саду и на море",
    "italics": "this one is _urgent_ and __very overdue__",
    "snake": "raise max_retry_count a little",
    "french": "L'œuf et l’eau de l'hôpital",
    "italian": "il colore dell'acqua",
    "irish": "a call from O'Brien",
    "flag": "pass --dry-run first",
    "physics": "a letter from Einstein",
}
RECORDS = [{"id": key, "text": text} for key, text in TEXTS.items()]


@pytest.fixture(scope="module")
def model():
    return w2vcli.train([["the", "probe", "landed"], ["a", "café", "of", "it"]], model="docmodel", dim=4, min_count=1)


@pytest.fixture(scope="module")
def collection(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("terms") / "c.w2v"
    model.index(RECORDS[:9]).index(RECORDS[9:]).save(path)
    return w2vcli.load(path)


def found(collection, text, k=1):
    return [hit.key for hit in collection.search(text, k, lexical=1, feedback=0)]


@pytest.mark.parametrize(
    "text, key",
    [
        ("C++", "cpp"),
        ("3.10", "v310"),
        ("wifi", "wifi"),
        ("e-mail", "email"),
        ("harbourfest", "tag"),
        ("routers", "wifi"),
        ("cafe", "street"),
        ("HAUPTSTRASSE", "street"),
        ("watermelon", "soft"),
        ("izmir", "izmir"),
        ("ışık", "light"),
        ("kırmızı", "red"),
        ("カメラ", "camera"),
        ("กาแฟ", "coffee"),
        ("도서관", "library"),
        ("문", "library"),
        ("مدرسة", "arabic"),
        ("книга", "russian"),
        ("urgent", "italics"),
        ("overdue", "italics"),
        ("retry", "snake"),
        ("max_retry_count", "snake"),
        ("hôpital", "french"),
        ("eau", "french"),
        ("oeuf", "french"),
        ("acqua", "italian"),
        ("brien", "irish"),
        ("dryrun", "flag"),
        ("Einstien", "physics"),
    ],
)
def test_a_word_finds_its_other_forms(collection, text, key):
    assert found(collection, text) == [key]


def test_a_word_that_only_a_hyphenated_one_matches_comes_first_by_default(collection):
    assert collection.search("wifi")[0].key == "wifi"


def test_the_typed_form_ranks_above_the_others(collection):
    assert found(collection, "landed", 2) == ["landed", "landing"]
    assert found(collection, "landing", 2) == ["landing", "landed"]
    assert found(collection, "résumé", 2) == ["accent", "plain"]
    assert found(collection, "resume", 2) == ["plain", "accent"]


def test_a_trained_model_finds_other_forms(model):
    keys = list(model._model.documents.keys)
    assert found(model, "landings") == keys[:1]
    assert found(model, "cafe") == keys[1:]


def test_no_form_of_a_removed_document_stays(collection, tmp_path):
    collection.index(remove=["wifi", "street", "camera"]).save(tmp_path / "c.w2v")
    stored = (tmp_path / "c.w2v").read_bytes()
    assert [form for form in ("wifi", "router", "hauptstra", "カメ") if form.encode() in stored] == []


@pytest.mark.parametrize(
    "text, compounds",
    [
        ("it's 1'000 'quoted' words we'll keep", []),
        ("a blank ____ and a smile ^_^", []),
        ("_3.10_, _don't_ and (_Été_)", ["3.10", "don't", "été"]),
        ("_Wi-Fi_", ["wi", "fi", "wifi"]),
        ("_l’eau_", ["l'eau", "eau"]),
        ("-v --force --no-dry-run", ["nodryrun"]),
    ],
)
def test_the_compounds_at_punctuation(text, compounds):
    assert compounds_of(text) == compounds


@pytest.mark.parametrize("text, written", [("retry", "max_retry_count"), ("eau", "l’eau"), ("dryrun", "--dry-run")])
def test_the_excerpt_shows_a_compound(model, text, written):
    filler = "and so on " * 20
    collection = model.index([{"id": "long", "text": f"{filler}{written} {filler}"}])
    assert written in collection.search(text)[0].text


def test_a_range_of_numbers_is_no_compound():
    assert compounds_of("pages 10-12 of the state-of-the-art COVID-19 list") == ["stateoftheart", "covid19"]


@pytest.mark.parametrize(
    "text, stemmer",
    [
        ("el perro de la casa y los gatos que duermen en el patio", "spanish"),
        ("o cão da casa e os gatos que dormem em um pátio do bairro", "portuguese"),
        ("câinele de la casă și pisicile care dorm în curte cu el", "romanian"),
        ("con chó của tôi và các con mèo có trong nhà", "first letters"),
    ],
)
def test_the_language_is_found_from_common_words(text, stemmer):
    words = text.split()
    assert stemmers_for({"latin": len(words)}, words.count, is_prose=True) == {"latin": stemmer}


@pytest.mark.parametrize(
    "note, text",
    [
        ("We landed on the moon.", "landing"),
        ("Landed safely", "landing"),
        ("I landed a job", "landing"),
        ("Kitapları okudum", "kitaplar"),
    ],
)
def test_one_short_note_is_found_by_another_form(note, text):
    unrelated = w2vcli.train([["red", "green"], ["green", "blue"]], model="docmodel", dim=4, min_count=1)
    assert found(unrelated.index([{"id": "note", "text": note}]), text) == ["note"]


def test_only_copies_score_one(model):
    texts = ["from savings to checking", "from checking to savings", "👍👍", "👍👍"]
    pairs = model.index([{"id": f"d{row}", "text": text} for row, text in enumerate(texts)]).duplicates()
    assert [(pair.a, pair.b) for pair in pairs if round(pair.score, 3) == 1] == [("d2", "d3")]
