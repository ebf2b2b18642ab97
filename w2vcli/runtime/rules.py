"""Each option's type, range and help."""

import math
import numbers
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from w2vcli.runtime import limits
from w2vcli.runtime.errors import UsageError

Scalar = str | int | float | bool
LABEL_PREFIX = "__label__"
_UNBOUNDED = 2**62  # a limit from here on is only that of a 64-bit integer
_UNIT_BYTES = {None: 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30, "T": 1 << 40}


class Rule(NamedTuple):
    kind: type
    help: str
    low: float = 0
    high: float = math.inf
    choices: tuple[str, ...] = ()
    repeats: bool = False  # it may be given several times, and its checked value is a tuple


def _choice(choices: str, help: str) -> Rule:
    return Rule(str, help, choices=tuple(choices.split()))


RULES = {
    "dim": Rule(int, "Numbers in a vector.  [default: 100]", 1, limits.DIMENSION),
    "window": Rule(int, "Words on each side that count as context.", 1, limits.WINDOW),
    "fixed_window": Rule(bool, "Always use the whole window, not one of a random width up to it."),
    "negative": Rule(int, "Noise words for each prediction.  [default: 5]", 0, limits.NEGATIVE),
    "ns_exponent": Rule(float, "Noise words are drawn by their counts to this power.  [default: 0.75]", -10, 10),
    "sample": Rule(float, "Subsample words more frequent than this share; 0 keeps all.", 0, 1),
    "min_count": Rule(int, "Leave out words seen fewer times.  [default: 5]", 0, _UNBOUNDED),
    "max_vocab": Rule(int, "Keep only this many of the most frequent words.", 1, limits.VOCABULARY),
    "epochs": Rule(int, "Passes over the data.  [default: by the model, and more for a small corpus]", 1, 10**6),
    "lr": Rule(float, "The learning rate at the start.", 1e-30, 1e30),
    "min_lr": Rule(float, "The learning rate at the end.  [default: a ten-thousandth of --lr]", 0, 1e30),
    "schedule": _choice("linear epoch", "The rate falls with every word, or with every epoch."),
    "loss": _choice(
        "ns hs ns+hs softmax ova",
        "Negative sampling (default), a Huffman tree, both, the exact softmax, or (supervised) one against all.",
    ),
    "negatives_per": _choice(
        "block window pair", "Share noise words among a few words (default) or in a window, or draw them for each pair."
    ),
    "vectors": _choice("input output sum blend", "Which weights become a word's vector; blend is input + output/4."),
    "combine": _choice("mean sum concat positional", "How the context's vectors become one input."),
    "history": Rule(bool, "Use only the preceding words as context."),
    "train_words": Rule(bool, "pv-dbow: also train skip-gram word vectors, in the documents' space."),
    "x_max": Rule(float, "glove: the count at which a cell gets full weight.", 1e-30, 1e30),
    "weight_power": Rule(float, "glove: the exponent of a cell's weight.  [default: 0.75]", 0, 100),
    "decay": Rule(
        float, "glove: the penalty on a cell's two vectors; 0 is Stanford's objective.  [default: 0.015]", 0, 1
    ),
    "kind": _choice("window bow", "svd: factorise word co-occurrences (default) or documents' words (LSA)."),
    "weighting": _choice(
        "counts tfidf", "docmodel, supervised: how a document's words are weighted.  [default: tfidf]"
    ),
    "l2": Rule(float, "docmodel: the penalty on the weights.  [default: from the corpus]", 1e-6, 1e9),
    "no_index": Rule(bool, "Leave out the index of words that `query search` uses."),
    "subwords": Rule(str, "Add character n-grams of these lengths, such as 3-6; 0 for none."),
    "buckets": Rule(
        int, "Hash n-grams into this many buckets.  [default: 2000000; supervised: from the corpus]", 0, limits.BUCKETS
    ),
    "spelling": Rule(
        float, "Draw rare words' vectors towards what their character n-grams predict, from 0 to 10; 1 is usual.", 0, 10
    ),
    "word_ngrams": Rule(int, "supervised: also use runs of up to this many words.  [default: 2]", 1, 16),
    "dropout": Rule(float, "supervised: the share of a document's features that each step leaves out.", 0, 0.95),
    "min_label_count": Rule(int, "supervised: leave out labels seen fewer times.  [default: 1]", 0, _UNBOUNDED),
    "no_calibration": Rule(bool, "supervised: leave the probabilities as training made them, which is quicker."),
    "freeze": Rule(bool, "Hold the words of --init fixed."),
    "seed": Rule(int, "The random seed.  [default: 1]", 0, 2**63 - 1),
    "deterministic": Rule(
        bool, "Give the same bytes on every run with this seed and thread count, as glove, svd and docmodel always do."
    ),
}
READING_RULES = {
    "tokenizer": _choice(
        "auto words whitespace",
        "Normalise raw text into words, or split at white space only.  [default: auto, as the text needs]",
    ),
    "input_format": _choice(
        "lines files jsonl csv tsv parquet arrow excel fasttext",
        "What a document is.  [default: by file name, else lines]",
    ),
    "text_field": Rule(
        str, "The field that holds a record's text; repeat it to join several.  [default: text]", repeats=True
    ),
    "id_field": Rule(str, "The field that holds a record's id.  [default: id]"),
    "label_field": Rule(
        str,
        "The field that holds a record's label; repeat it for a column for each label.  [default: label]",
        repeats=True,
    ),
    "label_separator": Rule(str, "What stands between the labels in one cell.  [default: told from the labels]"),
    "label_prefix": Rule(str, "What marks a token of a line as a label.  [default: __label__]"),
    "tag_field": Rule(str, "Make one vector for each value of this field, not one for each record."),
    "group_by": Rule(str, "Each record is an event; make one document of those with the same value of this field."),
    "order_by": Rule(
        str, "With --group-by: sort by this number or date; may be repeated.  [default: as in the file]", repeats=True
    ),
    "date_format": Rule(str, "How the dates of --order-by are written, such as %d/%m/%Y.  [default: told from them]"),
    "include": Rule(
        str, "In a folder or archive, read only the files that match, such as '*.md'; may be repeated.", repeats=True
    ),
    "sheet": Rule(str, "The sheet of an Excel workbook to read."),
    "delimiter": Rule(str, "The character between the fields of a csv or tsv file."),
    "no_header": Rule(bool, "A csv or tsv file has no header; name its columns by number, as in --text-field 2."),
    "encoding": Rule(str, "The text's encoding, such as latin-1 or utf-16.  [default: utf-8]"),
    "errors": _choice("strict replace", "Stop at bytes that do not fit the encoding (default), or replace them."),
}
OTHER_RULES = {
    "threads": Rule(int, "Threads to use.  [default: all usable cores]", 1, limits.THREADS),
    "workers": Rule(int, "Workers on the cluster.  [default: one a machine]", 1, 4096),
    "checkpoint_every": Rule(float, "Seconds between checkpoints.  [default: 600]", 0, 1e9),
    "time": Rule(float, "Seconds that the whole run may take.  [default: 300]", 1, 1e9),
    "tune": Rule(float, "supervised: search for better settings for this many seconds.", 1e-3, 1e9),
    "tune_k": Rule(int, "With --tune: score the F1 of this many labels for each document.", 1, limits.LABELS),
    "tune_label": Rule(str, "With --tune: score the F1 of this label alone."),
    "order": Rule(int, "ngram: words in an n-gram.  [default: 3]", 2, limits.NGRAM_ORDER),
    "k": Rule(int, "Answers for each query.  [default: 10]", 1),
    "explain": Rule(int, "Also give the N words that counted most for each label, with their shares.", 1),
    "words": Rule(int, "Words to show for each topic.  [default: 10]", 1),
    "restrict": Rule(int, "Answer only with the first N keys: the most frequent words.", 1),
    "method": _choice("3cosadd 3cosmul", "Add and subtract the cosines (default), or multiply and divide them."),
    "lexical": Rule(float, "The weight of the query's words, against that of its vector.  [default: 0.5]", 0, 1),
    "feedback": Rule(int, "How many of the best hits draw in documents like them; 0 for none.  [default: 5]"),
    "threshold": Rule(float, "The score above which two words are joined.  [default: 100; npmi: 0.5]", -1, 1e30),
    "scoring": _choice("count npmi", "word2phrase's score (default), or normalised pointwise mutual information."),
    "dtype": _choice("float32 float16 int8", "How a native file stores each number of a vector."),
    "of": _choice("docs words", "Cluster the documents (default) or the words."),
    "min_score": Rule(float, "The least score of a pair.  [default: 0.9]", 0.01, 1),
    "title_field": Rule(str, "The field that holds a record's title, which counts more.  [default: title]"),
    "split": _choice(
        "headings paragraphs",
        "Cut Markdown, HTML and text files into sections.  [default: headings, or paragraphs in a file that has none]",
    ),
    "limit": Rule(int, "Read only the first N words of the model.", 1),
}
# An encoding is not remembered: latin-1 would read a later file of UTF-8 without an error, and garble it.
REMEMBERED = (
    "input_format",
    "text_field",
    "id_field",
    "label_field",
    "label_separator",
    "label_prefix",
    "group_by",
    "order_by",
    "date_format",
    "delimiter",
    "no_header",
)
ALL_RULES = RULES | READING_RULES | OTHER_RULES


def plain(value: object) -> object:
    """A NumPy scalar as the Python number, string or boolean that it holds."""
    return value.item() if getattr(value, "ndim", None) == 0 and hasattr(value, "item") else value


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _check_number(name: str, value: Any, rule: Rule) -> None:
    is_whole = rule.kind is int
    is_number = isinstance(value, numbers.Integral if is_whole else numbers.Real) and not isinstance(value, bool)
    if is_number and rule.low <= value <= rule.high:
        return
    noun = "whole number" if is_whole else "number"
    style = "," if is_whole else "g"
    upper = f"to {rule.high:{style}}" if rule.high < _UNBOUNDED else "up"
    raise UsageError(f"{flag(name)} must be a {noun} from {rule.low:{style}} {upper}, not {value!r}")


def _check_choice(name: str, value: Any, rule: Rule) -> None:
    if isinstance(value, rule.kind) and (not rule.choices or value in rule.choices):
        return
    allowed = " or ".join(rule.choices) or f"a {rule.kind.__name__}"
    raise UsageError(f"{flag(name)} must be {allowed}, not {value!r}")


def checked(name: str, value: Any) -> Any:
    """A value from outside as a plain Python one, if its rule allows it."""
    if not ALL_RULES[name].repeats:
        return _checked_one(name, value)
    values = value if isinstance(value, (list, tuple)) else [value]
    if not values:
        raise UsageError(f"{flag(name)} needs at least one value")
    return tuple(dict.fromkeys(_checked_one(name, item) for item in values))


def _checked_one(name: str, value: Any) -> Any:
    rule = ALL_RULES[name]
    value = plain(value)
    if name.endswith(("_field", "_by")) and type(value) is int:  # a column's number
        value = str(value)
    if rule.kind in (int, float):
        _check_number(name, value, rule)
    else:
        _check_choice(name, value, rule)
    if name == "subwords" and value == "0":
        return ""
    if name == "subwords" and value:
        subword_lengths(value)
    return rule.kind(value)


def subword_lengths(text: str) -> tuple[int, int]:
    """The shortest and the longest, from 3-6 or from one length."""
    if match := re.fullmatch(r"(\d{1,3})(?:-(\d{1,3}))?", text):
        shortest = int(match[1])
        longest = int(match[2] or shortest)
        if 1 <= shortest <= longest <= limits.SUBWORD_LENGTH:
            return shortest, longest
    raise UsageError(f"--subwords takes lengths from 1 to {limits.SUBWORD_LENGTH}, such as 3-6, not {text!r}")


def memory_size(size: str | int, name: str = "memory") -> int:
    """In bytes, from such as 500M or 2 GiB."""
    if match := re.fullmatch(r"(\d{1,15}(?:\.\d+)?) *(?:([KMGT])I?)?B?", str(size).strip().upper()):
        amount = int(float(match[1]) * _UNIT_BYTES[match[2]])
        if amount >= limits.SMALLEST_MEMORY:
            return amount
    raise UsageError(f"{flag(name)} takes a size of at least 64K, such as 500M or 2G, not {size!r}")


def checked_reading(stored: Mapping[str, object]) -> dict[str, Any]:
    """A `Reading.stored_form` from a file. A value that breaks its rule is a UsageError."""
    return {name: checked(name, stored[name]) for name in REMEMBERED if name in stored}
