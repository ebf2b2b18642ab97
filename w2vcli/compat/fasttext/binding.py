"""`model.f`, which in fastText is the compiled object behind a model. Here it calls the model."""

import enum
from types import SimpleNamespace
from typing import Any

from w2vcli.compat.flags import Flags
from w2vcli.runtime.arrays import Array


class loss_name(enum.Enum):
    hs = 1
    ns = 2
    softmax = 3
    ova = 4


class model_name(enum.Enum):
    cbow = 1
    skipgram = 2
    supervised = 3


# Its methods that are the model's own under another name.
_MODEL_METHODS = {
    "getInputMatrix": "get_input_matrix",
    "getLabelId": "get_label_id",
    "getOutputMatrix": "get_output_matrix",
    "getNN": "get_nearest_neighbors",
    "getAnalogies": "get_analogies",
    "getSubwordId": "get_subword_id",
    "getSubwords": "get_subwords",
    "getWordId": "get_word_id",
    "isQuant": "is_quantized",
    "saveModel": "save_model",
    "setMatrices": "set_matrices",
    "test": "test",
    "testLabel": "test_label",
}


def _first_line(text: str) -> str:
    return text.partition("\n")[0]


class Binding:
    def __init__(self, model: Any, flags: Flags) -> None:
        self._model = model
        self._flags = flags

    def __getattr__(self, name: str) -> Any:
        if name not in _MODEL_METHODS:
            raise AttributeError(f"model.f has no {name} in w2vcli; call the model's own method")
        return getattr(self._model, _MODEL_METHODS[name])

    def getArgs(self) -> SimpleNamespace:
        """The flags of the model's training. Those that a file does not record have fastText's defaults."""
        arguments = SimpleNamespace(**self._flags)
        arguments.loss = loss_name[arguments.loss]
        arguments.model = model_name.skipgram if arguments.model == "sgns" else model_name[arguments.model]
        return arguments

    def getVocab(self, on_unicode_error: str) -> tuple[list[str], list[int]]:
        words, counts = self._model.get_words(True, on_unicode_error)
        return words, counts.tolist()

    def getLabels(self, on_unicode_error: str) -> tuple[list[str], list[int]]:
        labels, counts = self._model.get_labels(True, on_unicode_error)
        return labels, counts.tolist()

    def predict(self, text: str, k: int, threshold: float, on_unicode_error: str) -> list[tuple[float, str]]:
        labels, probabilities = self._model.predict(_first_line(text), k, threshold, on_unicode_error)
        return list(zip(probabilities.tolist(), labels))

    def multilinePredict(
        self, lines: list[str], k: int, threshold: float, on_unicode_error: str
    ) -> tuple[list[list[str]], list[Array]]:
        return self._model.predict([_first_line(line) for line in lines], k, threshold, on_unicode_error)
