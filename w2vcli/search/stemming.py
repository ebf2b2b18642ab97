"""Stems, by Snowball's stemmer for the language that a collection has in each of its scripts."""

import functools
import math
import unicodedata
from collections.abc import Callable, Iterable, Mapping

from w2vcli.search.compounds import is_unspaced
from w2vcli.search.folding import folded, is_made_of_letters

FIRST_LETTERS = "first letters"  # as the name of a stemmer, for a language that Snowball lacks
_KEPT_LETTERS = 6  # by that stemmer: most endings go, and few unrelated words meet
# For Latin letters that show no language, as in one short note. Without its endings English is found, and by their
# first letters most other languages are.
GUESSED = "english and first letters"
_LEAST_SHARE = 0.02  # of a script's text, for a language's common words; in prose they make up 10 to 30%
_LEAST_COMMON_WORDS = 2  # different ones, since one may be a word of another language

# A language is known by its commonest words. Those without a stemmer are here lest they be taken for a neighbour.
_COMMON_WORDS = {
    "english": "the of and to in is that for with was my it",
    "arabic": "في من على أن إلى التي عن مع هذا الذي كان لا",
    "armenian": "և է են որ էր այս իր հետ համար մեջ ու այն",
    "basque": "eta da ez bat du zen ere dira izan zuen bere baina",
    "catalan": "de la i el que a les els amb per és dels",
    "czech": "a se na v je že z do pro jako byl ve",
    "danish": "og i at af er til på det som ikke blev efter",
    "dutch": "de van het een en in is dat op voor met niet",
    "esperanto": "la de kaj en estas al ke por kun estis ne kiu",
    "estonian": "ja on ei et oli ka kui ning mis see oma või",
    "finnish": "ja on ei että oli se hän myös kun tai ovat joka",
    "french": "de la le et les des en du est une dans pour",
    "german": "der die und in den von das mit ist zu nicht ein",
    "greek": "και το της του να η την των με που για από",
    "hindi": "के में है की और से का को एक पर हैं ने",
    "hungarian": "a az és hogy nem is egy volt meg de van vagy",
    "indonesian": "yang dan di dengan untuk dari ini pada dalam tidak adalah itu",
    "irish": "an agus na ar a is sa le go bhí ag tá",
    "italian": "di e il la che in per un del è della non",
    "lithuanian": "ir kad yra į su iš buvo o kaip tai bet nuo",
    "nepali": "र छ पनि हो छन् भएको लागि यो गर्न थियो गरेको तथा",
    "norwegian": "og i å av er til på det som ikke ble etter",
    "persian": "و در به از که این را با است برای آن یک",
    "polish": "w i na z się do nie że jest to od przez",
    "portuguese": "de a o que e do da em um para não uma",
    "romanian": "de și în a la cu din care pe este o să",
    "russian": "и в на не что с по как из это был к",
    "serbian": "je i u da se na su za od sa koji kao",
    "spanish": "de la el que y en los del las por una con",
    "swedish": "och i att av är till på det som inte för ett",
    "tamil": "ஒரு மற்றும் இந்த என்று இது என்ற அந்த வேண்டும் உள்ள பல அவர் ஆகும்",
    "turkish": "ve bir bu için ile da de olarak çok daha olan gibi",
    "yiddish": "די און פון דער אין איז צו מיט דאס האט ניט זיך",
}
# These alone show no other language, or "I landed a job" would be Catalan.
_ALSO_ENGLISH = "a an at die do for go i in is met on per pro till to van"
_WITHOUT_STEMMER = (
    "và của là các có trong được một những cho không với",  # Vietnamese
    "і в на не що з до та як це у від",  # Ukrainian
    "и в на не да се от за е че са като",  # Bulgarian
    "کے میں کی ہے اور سے کا کو نے ہیں پر یہ",  # Urdu
    "na ya wa kwa ni za katika la kuwa cha hiyo kama",  # Swahili
    "ang ng sa na mga at ay si ito para hindi kung",  # Tagalog
)


@functools.cache
def _script_of(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0].lower()


def script_of(word: str) -> str:
    """Such as `latin`. It is empty for what has no stem: a number, an id, or a run of an unspaced script."""
    if not is_made_of_letters(word) or not word[0].isalpha() or is_unspaced(word):
        return ""
    return _script_of(word[0])


def _unlike_english(words: str) -> list[str]:
    """Words are counted without their accents, so Norwegian's å is like English too."""
    return [word for word in words.split() if folded(word) not in _ALSO_ENGLISH.split()]


def _language_of(script: str, size: float, count_of: Callable[[str], float]) -> str | None:
    """`size` is the number of tokens in the script. Roots of counts are added, so that no single word decides."""
    candidates = [*_COMMON_WORDS.items(), *((FIRST_LETTERS, words) for words in _WITHOUT_STEMMER)]
    evidence: dict[str, float] = {}
    for language, words in candidates:
        counts = [count for count in map(count_of, words.split()) if count > 0]
        is_likely = len(counts) >= _LEAST_COMMON_WORDS and sum(counts) >= _LEAST_SHARE * size
        is_distinct = language == "english" or any(map(count_of, _unlike_english(words)))
        if is_likely and is_distinct and _script_of(words[0]) == script:
            evidence[language] = max(evidence.get(language, 0), sum(map(math.sqrt, counts)))
    return max(evidence, key=evidence.__getitem__, default=None)


def stemmers_for(sizes: Mapping[str, float], count_of: Callable[[str], float], is_prose: bool) -> dict[str, str]:
    """A stemmer's name for each script, given its number of tokens. Words that may be ids keep all their letters."""
    stemmers = {}
    for script in sorted(sizes.keys() - {""}):
        if language := _language_of(script, sizes[script], count_of):
            stemmers[script] = language
        elif is_prose:
            stemmers[script] = GUESSED if script == "latin" else FIRST_LETTERS
    return stemmers


def is_stemmer(name: object) -> bool:
    return isinstance(name, str) and (name in (FIRST_LETTERS, GUESSED) or name in _COMMON_WORDS)


def _first_letters(word: str) -> str:
    return folded(word)[:_KEPT_LETTERS]


def _stemmer(name: str) -> Callable[[str], str]:
    """A new one, since no two threads may share one of Snowball's."""
    import Stemmer

    if name == FIRST_LETTERS:
        return _first_letters
    if name == GUESSED:
        english_stem = _stemmer("english")
        return lambda word: _first_letters(english_stem(word))
    return Stemmer.Stemmer(name, 0).stemWord  # with no cache, as each word comes once


def stems_of(words: Iterable[str], stemmers: Mapping[str, str]) -> list[str]:
    """Each word's folded stem. A stemmer needs the accents, so the folding comes second."""
    by_script = {script: _stemmer(name) for script, name in stemmers.items()}
    stems = []
    for word in words:
        stemmer = by_script.get(script_of(word))
        stem = stemmer(word.lower()) if stemmer else word
        stems.append(folded(stem or word))
    return stems
