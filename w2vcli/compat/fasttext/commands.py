"""fastText's commands. Each yields what it prints, as soon as it has that."""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from w2vcli.classify.classifier import Predictions
from w2vcli.compat.fasttext.arguments import QUANTISING, RECORDED, SUPERVISED, model_size, of_command_line
from w2vcli.compat.fasttext.FastText import load_model
from w2vcli.compat.fasttext.labelling import ALL_LABELS, READING
from w2vcli.compat.fasttext.model import _FastText
from w2vcli.corpus.tokenizers import WHITESPACE
from w2vcli.formats.atomic import atomic_write, check_outputs
from w2vcli.formats.label_model import METHOD
from w2vcli.formats.streams import arriving_lines
from w2vcli.formats.strings import Strings
from w2vcli.formats.write_behind import write_behind
from w2vcli.kernels.numbers import short_rows
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import UsageError
from w2vcli.runtime.parallel import Pool

_DEFAULT_NEIGHBOURS = 10
_AS_DUMPED = {"ova": "one-vs-all", "sgns": "sg", "supervised": "sup"}


class CommandLine(NamedTuple):
    """A command and the words after it."""

    command: str
    words: Sequence[str]

    def misused(self, usage: str) -> UsageError:
        return UsageError(f"usage: w2vcli fasttext {self.command} {usage}")

    def positional(self, usage: str) -> list[str]:
        """A word for each of `usage`. An optional one, which is in brackets there, is empty if it was left out."""
        most = len(usage.split())
        least = most - usage.count("[")
        if not least <= len(self.words) <= most:
            raise self.misused(usage)
        return [*self.words, *[""] * (most - len(self.words))]


# Training.


def _write_vectors(path: str, keys: Strings, vectors: Array) -> None:
    with atomic_write(path) as file:
        file.write(b"%d %d\n" % vectors.shape)
        write_behind(file, short_rows(keys.text, keys.offsets, vectors))


def _write_word_vectors(path: str, model: _FastText) -> None:
    _write_vectors(path, model.word_vectors.keys, model.word_vectors.store.matrix())


def _note_unused(line: CommandLine, names: set[str]) -> None:
    """fastText takes every flag in every command, and scripts rely on that."""
    if names:
        flags = ", ".join(f"-{name}" for name in sorted(names))
        report.say(f"{line.command} has no use for {flags}, as in fastText")


def _train(line: CommandLine) -> Iterable[str]:
    from w2vcli.compat.fasttext.training import trained

    given = of_command_line(line.words)
    _note_unused(line, given.keys() & QUANTISING.keys())
    stem = given.pop("output")
    model_path = f"{stem}.ftz" if model_size(given) else f"{stem}.bin"
    words_path = f"{stem}.vec"
    output_rows_path = f"{stem}.output" if given.pop("saveOutput", False) else None
    check_outputs([model_path, words_path, output_rows_path], [given["input"], given.get("pretrainedVectors")])

    model = trained(line.command, given)
    writes = [
        functools.partial(_write_word_vectors, words_path, model),
        functools.partial(model.save_model, model_path),
    ]
    Pool(len(writes)).map(lambda write: write(), writes)
    if output_rows_path:
        _write_vectors(output_rows_path, Strings.of(model.labels), model.get_output_matrix())
    return ()


def _quantize(line: CommandLine) -> Iterable[str]:
    given = {"epoch": SUPERVISED["epoch"]} | of_command_line(line.words)
    model = load_model(f"{given['output']}.bin")
    taken = (*QUANTISING, "input", "epoch", "lr", "thread", "verbose")
    _note_unused(line, given.keys() - {*taken, "output"})
    model.quantize(**{name: given[name] for name in taken if name in given})
    model.save_model(f"{given['output']}.ftz")
    return ()


# Labels.


def _labelling_arguments(line: CommandLine) -> tuple[_FastText, str, int, float]:
    usage = "MODEL FILE [K] [THRESHOLD]"
    model_path, path, typed_k, typed_threshold = line.positional(usage)
    try:
        k = int(typed_k or 1)
        threshold = float(typed_threshold or 0)
    except ValueError:
        raise line.misused(usage) from None
    if k < 1 and k != ALL_LABELS:
        raise UsageError("K must be 1 or more")
    return load_model(model_path), path, k, threshold


def _share(value: float) -> str:
    return "--------" if math.isnan(value) else f"{value:.6f}"


def _test(line: CommandLine) -> Iterator[str]:
    model, path, k, threshold = _labelling_arguments(line)
    tally = model.scorer.test_file(path, k, threshold)
    if line.command == "test-label":
        for label, bare_label in zip(model.labels, model.scorer.labels):
            precision, recall, f1 = tally.metrics([bare_label], undefined=math.nan)
            yield f"F1-Score : {_share(f1)}  Precision : {_share(precision)}  Recall : {_share(recall)}   {label}\n"
    overall = tally.metrics(model.scorer.labels, undefined=math.nan)
    style = ".3g" if line.command == "test" else ".3f"
    yield f"N\t{tally.documents}\nP@{k}\t{overall.precision:{style}}\nR@{k}\t{overall.recall:{style}}\n"


def _prediction_lines(predictions: Predictions, labels: list[str], with_probabilities: bool) -> list[str]:
    """It works on one flat list of all labels, since a loop for each line would be slower than the predictions."""
    names = [*labels, ""]  # NO_LABEL indexes the last
    cells = [names[label] for label in predictions.labels.ravel().tolist()]
    if with_probabilities:
        probabilities = predictions.probabilities.ravel().tolist()
        cells = [f"{name} {probability:g}" if name else "" for name, probability in zip(cells, probabilities)]
    width = predictions.labels.shape[1]
    if width == 1:
        return cells
    return [" ".join(cells[start : start + width]).rstrip() for start in range(0, len(cells), width)]


def _predict(line: CommandLine) -> Iterator[str]:
    model, path, k, threshold = _labelling_arguments(line)
    for predictions in model.scorer.predict_file(path, k, threshold):
        lines = _prediction_lines(predictions, model.labels, with_probabilities=line.command == "predict-prob")
        yield "\n".join(lines) + "\n"


# Vectors.


def _numbers(vector: Array) -> str:
    return "".join(f"{number:.5g} " for number in vector.tolist())


def _typed_lines(has_end_token: bool = False) -> Iterator[str]:
    for lines in arriving_lines(dataclasses.replace(READING, has_end_token=has_end_token)):
        yield from lines


def _typed_words() -> Iterator[str]:
    for text in _typed_lines():
        yield from WHITESPACE.split(text)


def _print_word_vectors(line: CommandLine) -> Iterator[str]:
    model = load_model(*line.positional("MODEL"))
    for word in _typed_words():
        yield f"{word} {_numbers(model[word])}\n"


def _print_sentence_vectors(line: CommandLine) -> Iterator[str]:
    model = load_model(*line.positional("MODEL"))
    for text in _typed_lines(has_end_token=model.file.arguments.model == METHOD):
        yield f"{_numbers(model.get_sentence_vector(text))}\n"


def _print_ngrams(line: CommandLine) -> Iterator[str]:
    model_path, word = line.positional("MODEL WORD")
    model = load_model(model_path)
    parts, ids = model.get_subwords(word)
    for part, id in zip(parts, ids):
        yield f"{part} {_numbers(model.get_input_vector(id))}\n"


def _query_arguments(line: CommandLine) -> tuple[_FastText, int]:
    usage = "MODEL [K]"
    model_path, typed_k = line.positional(usage)
    try:
        k = int(typed_k or _DEFAULT_NEIGHBOURS)
    except ValueError:
        raise line.misused(usage) from None
    if k < 1:
        raise UsageError("K must be 1 or more")
    return load_model(model_path), k


def _neighbour_lines(neighbours: list[tuple[float, str]]) -> str:
    return "".join(f"{word} {score:g}\n" for score, word in neighbours)


def _nn(line: CommandLine) -> Iterator[str]:
    model, k = _query_arguments(line)
    prompt = "Query word? "
    yield prompt
    for word in _typed_words():
        yield _neighbour_lines(model.get_nearest_neighbors(word, k)) + prompt


def _analogies(line: CommandLine) -> Iterator[str]:
    model, k = _query_arguments(line)
    prompt = "Query triplet (A - B + C)? "
    yield f"Loading model {line.words[0]}\n{prompt}"
    words = _typed_words()
    for first, second, third in zip(words, words, words):
        yield _neighbour_lines(model.get_analogies(first, second, third, k)) + prompt


# What a file holds.


def _dumped_arguments(model: _FastText) -> Iterator[str]:
    for name, field in RECORDED.items():
        value = getattr(model.file.arguments, field)
        text = f"{value:g}" if name == "t" else _AS_DUMPED.get(value, value)
        yield f"{name} {text}\n"


def _dumped_dictionary(model: _FastText) -> Iterator[str]:
    entries = [f"{word} {count} word\n" for word, count in zip(model.words, model.file.words.counts)]
    entries += [f"{label} {count} label\n" for label, count in zip(model.labels, model.file.labels.counts)]
    yield f"{len(entries)}\n{''.join(entries)}"


def _dumped_matrix(matrix: Array) -> Iterator[str]:
    rows, columns = matrix.shape
    yield f"{rows} {columns}\n"
    for row in matrix:
        yield " ".join(f"{number:g}" for number in row.tolist()) + "\n"


def _dump(line: CommandLine) -> Iterator[str]:
    model_path, part = line.positional("MODEL args|dict|input|output")
    model = load_model(model_path)
    match part:
        case "args":
            return _dumped_arguments(model)
        case "dict":
            return _dumped_dictionary(model)
        case "input":
            return _dumped_matrix(model.get_input_matrix())
        case "output":
            return _dumped_matrix(model.get_output_matrix())
    raise UsageError(f"dump takes args, dict, input or output, not {part!r}")


COMMANDS: dict[str, Callable[[CommandLine], Iterable[str]]] = {
    "supervised": _train,
    "skipgram": _train,
    "cbow": _train,
    "quantize": _quantize,
    "test": _test,
    "test-label": _test,
    "predict": _predict,
    "predict-prob": _predict,
    "print-word-vectors": _print_word_vectors,
    "print-sentence-vectors": _print_sentence_vectors,
    "print-ngrams": _print_ngrams,
    "nn": _nn,
    "analogies": _analogies,
    "dump": _dump,
}


def run(command: str, words: Sequence[str]) -> Iterable[str]:
    if command not in COMMANDS:
        raise UsageError(f"fastText has no command {command!r}; `w2vcli fasttext --help` lists them")
    return COMMANDS[command](CommandLine(command, words))
