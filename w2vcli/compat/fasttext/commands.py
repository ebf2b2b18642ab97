"""fastText's commands. Each yields what it prints, as soon as it has that."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator

from w2vcli.compat.fasttext import load_model, trained
from w2vcli.compat.fasttext.arguments import QUANTISING, parse
from w2vcli.compat.fasttext.model import ARGUMENTS, _FastText
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.tokenizers import WHITESPACE
from w2vcli.formats.atomic import atomic_write, check_outputs
from w2vcli.formats.streams import arriving_lines
from w2vcli.formats.strings import Strings
from w2vcli.kernels.numbers import short_rows
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import UsageError
from w2vcli.runtime.parallel import Pool

Arguments = tuple[str, ...]
_SPELT = {"ova": "one-vs-all", "sgns": "sg", "supervised": "sup"}


def _write_vectors(path: str, keys: Strings, vectors: Array) -> None:
    with atomic_write(path) as file:
        file.write(b"%d %d\n" % vectors.shape)
        file.writelines(short_rows(keys.text, keys.offsets, vectors))


def _train(command: str, arguments: Arguments) -> Iterable[str]:
    given = parse(arguments)
    if unused := given.keys() & QUANTISING.keys():
        raise UsageError(f"-{min(unused)} is for the command quantize")
    stem, with_output = given.pop("output"), given.pop("saveOutput", False)
    path = stem + (".ftz" if given.get("autotuneModelSize") else ".bin")
    check_outputs(
        [path, f"{stem}.vec", f"{stem}.output" * with_output or None], [given["input"], given.get("pretrainedVectors")]
    )
    model = trained(command, given)
    jobs = (
        lambda: _write_vectors(f"{stem}.vec", model._table.keys, model._table.store.matrix()),
        lambda: model.save_model(path),
    )
    Pool(2).map(lambda job: job(), jobs)
    if with_output:
        _write_vectors(f"{stem}.output", Strings.of(model.labels), model.get_output_matrix())
    return ()


def _quantize(command: str, arguments: Arguments) -> Iterable[str]:
    given = parse(arguments)
    model = load_model(given["output"] + ".bin")
    wanted = (*QUANTISING, "input", "epoch", "lr", "thread")
    given.setdefault("epoch", 5)
    model.quantize(**{name: given[name] for name in wanted if name in given})
    model.save_model(given["output"] + ".ftz")
    return ()


def _taken(command: str, arguments: Arguments, usage: str) -> tuple[_FastText, list[str], int, float]:
    """The model, the other words that `usage` requires, k, and the threshold."""
    least = len(usage.split()) - usage.count("[")
    try:
        if not least <= len(arguments) <= len(usage.split()):
            raise ValueError
        k, threshold = [*arguments[least:], None, None][:2]
        numbers = int(k or (1 if "FILE" in usage else 10)), float(threshold or 0)
    except ValueError:
        raise UsageError(f"usage: w2vcli fasttext {command} {usage}") from None
    if numbers[0] < 1 and not (numbers[0] == -1 and "FILE" in usage):
        raise UsageError("K must be 1 or more")
    return load_model(arguments[0]), list(arguments[1:least]), *numbers


def _test(command: str, arguments: Arguments) -> Iterator[str]:
    model, (path,), k, threshold = _taken(command, arguments, "MODEL FILE [K] [THRESHOLD]")
    tally, bare, style = (
        model._tally(path, k, threshold),
        model._classifier.labels,
        ".3g" if command == "test" else ".3f",
    )
    for label, own in zip(model.labels, bare) if command == "test-label" else ():
        precision, recall, f1 = (
            "-" * 8 if math.isnan(share) else f"{share:.6f}" for share in tally.shares([own], math.nan)
        )
        yield f"F1-Score : {f1}  Precision : {precision}  Recall : {recall}   {label}\n"
    shares = tally.shares(bare, math.nan)
    yield f"N\t{tally.documents}\nP@{k}\t{shares[0]:{style}}\nR@{k}\t{shares[1]:{style}}\n"


def _predict(command: str, arguments: Arguments) -> Iterator[str]:
    model, (path,), k, threshold = _taken(command, arguments, "MODEL FILE [K] [THRESHOLD]")
    for answers in model._answers(path, k, threshold, with_truths=False):
        width, labels, names = answers.labels.shape[1], answers.labels.ravel().tolist(), [*model.labels, ""]
        cells = [names[label] for label in labels]
        if command == "predict-prob":
            cells = [name and f"{name} {chance:g}" for name, chance in zip(cells, answers.chances.ravel().tolist())]
        yield "\n".join(cells if width == 1 else (" ".join(row).rstrip() for row in zip(*[iter(cells)] * width))) + "\n"


def _numbers(vector: Array) -> str:
    return "".join(f"{number:.5g} " for number in vector.tolist())


def _typed_lines() -> Iterator[str]:
    return itertools.chain.from_iterable(arriving_lines(Reading(errors="replace", cr_is_space=True)))


def _typed_words() -> Iterator[str]:
    return (word for line in _typed_lines() for word in WHITESPACE.split(line))


def _print_vectors(command: str, arguments: Arguments) -> Iterator[str]:
    model = _taken(command, arguments, "MODEL")[0]
    if command == "print-word-vectors":
        return (f"{word} {_numbers(model[word])}\n" for word in _typed_words())
    return (f"{_numbers(model.get_sentence_vector(line))}\n" for line in _typed_lines())


def _print_ngrams(command: str, arguments: Arguments) -> Iterator[str]:
    model, (word,), *_ = _taken(command, arguments, "MODEL WORD")
    return (f"{part} {_numbers(model.get_input_vector(row))}\n" for part, row in zip(*model.get_subwords(word)))


def _ask(command: str, arguments: Arguments) -> Iterator[str]:
    model, _, k, _ = _taken(command, arguments, "MODEL [K]")
    prompt = "Query word? " if command == "nn" else "Query triplet (A - B + C)? "
    yield prompt if command == "nn" else f"Loading model {arguments[0]}\n{prompt}"
    for words in zip(*[_typed_words()] * (1 if command == "nn" else 3)):
        found = (
            model.get_nearest_neighbors(words[0], k)
            if command == "nn"
            else model.get_analogies(words[0], words[1], words[2], k)
        )
        yield "".join(f"{word} {score:g}\n" for score, word in found) + prompt


def _dump(command: str, arguments: Arguments) -> Iterator[str]:
    model, (part,), *_ = _taken(command, arguments, "MODEL args|dict|input|output")
    if part == "args":
        values = ((name, getattr(model, name)) for name in ARGUMENTS)
        yield "".join(
            f"{name} {format(value, 'g') if name == 't' else _SPELT.get(value, value)}\n" for name, value in values
        )
    elif part == "dict":
        entries = [f"{word} {count} word\n" for word, count in zip(*model.get_words(True))]
        entries += [f"{label} {count} label\n" for label, count in zip(model.labels, model._file.labels.counts)]
        yield f"{len(entries)}\n{''.join(entries)}"
    elif part in ("input", "output"):
        matrix = model.get_input_matrix() if part == "input" else model.get_output_matrix()
        yield "{} {}\n".format(*matrix.shape)
        yield from (" ".join(f"{number:g}" for number in row.tolist()) + "\n" for row in matrix)
    else:
        raise UsageError(f"dump takes args, dict, input or output, not {part!r}")


COMMANDS: dict[str, Callable[[str, Arguments], Iterable[str]]] = {
    "supervised": _train, "skipgram": _train, "cbow": _train, "quantize": _quantize, "test": _test, "test-label": _test,
    "predict": _predict, "predict-prob": _predict, "print-word-vectors": _print_vectors,
    "print-sentence-vectors": _print_vectors, "print-ngrams": _print_ngrams, "nn": _ask, "analogies": _ask,
    "dump": _dump,
}  # fmt: skip


def run(command: str, arguments: Arguments) -> Iterable[str]:
    if command not in COMMANDS:
        raise UsageError(f"fastText has no command {command!r}; `w2vcli fasttext --help` lists them")
    return COMMANDS[command](command, arguments)
