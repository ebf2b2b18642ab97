"""A sentence-transformers model, run on token ids. This is the only module here that needs PyTorch."""

import contextlib
import copy
import json
import logging
import os
import time
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from w2vcli.formats.hub import is_hub_name, local_folder
from w2vcli.runtime.arrays import Array, unit
from w2vcli.runtime.errors import DataError, import_extra, shown
from w2vcli.runtime.parallel import library_threads

_PLAIN_MODULES = ("Pooling", "Normalize", "Dropout")
_WEIGHTED_MODULES = ("Dense", "LayerNorm")  # which would open a pickle if they found no safetensors file
_DOCUMENT_PROMPTS = ("document", "passage", "corpus")
_FILES = ("*.json", "*.txt", "*.model", "model.safetensors", "model-*.safetensors", "*_*/model.safetensors")
_PROBE = "A short text that shows whether two ways to run the model agree."
_PROBE_ROWS = 16
_SAME_COSINE = 0.995  # far closer than static vectors come to their teacher


def _module_folders(folder: str, name: str) -> list[tuple[str, str]]:
    """The class and the folder of each entry of modules.json."""
    try:
        with open(os.path.join(folder, "modules.json"), encoding="utf-8") as file:
            return [(str(entry["type"]), os.path.join(folder, entry["path"])) for entry in json.load(file)]
    except (FileNotFoundError, NotADirectoryError):
        raise DataError(
            f"{name}: has no modules.json, so it is not a sentence-transformers model; "
            "try hf:sentence-transformers/all-MiniLM-L6-v2"
        ) from None
    except (ValueError, KeyError, TypeError):
        raise DataError(f"{name}: its modules.json is damaged; get the model again") from None


def _json_objects(folder: str, name: str, ending: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """The name and the content of each of the folder's files with this ending."""
    for file_name in sorted(os.listdir(folder)):
        if not file_name.endswith(ending):
            continue
        try:
            with open(os.path.join(folder, file_name), encoding="utf-8") as file:
                content = dict(json.load(file))
        except (OSError, ValueError, TypeError, RecursionError):
            raise DataError(f"{name}: its {shown(file_name)} is damaged; get the model again") from None
        yield file_name, content


def _file_naming_other_weights(folder: str, name: str) -> str | None:
    """transformers opens the weights that an index or a config names, even pickles when it is told not to."""
    for file_name, index in _json_objects(folder, name, ".safetensors.index.json"):
        shards = index.get("weight_map")
        if not isinstance(shards, dict) or not all(str(shard).endswith(".safetensors") for shard in shards.values()):
            return file_name
    for file_name, config in _json_objects(folder, name, "config.json"):
        if file_name == "adapter_config.json" or '"transformers_weights"' in json.dumps(config):  # at any depth
            return file_name
    return None


def check_folder(folder: str, name: str) -> None:
    """Refuse a folder that is no transformer, or whose loading would run its code or open a pickle."""
    has_transformer = False
    for class_path, module_folder in _module_folders(folder, name):
        class_name = class_path.rpartition(".")[2]
        if class_name == "StaticEmbedding":
            raise DataError(f"{name}: holds static vectors already; use it as a MODEL, or `w2vcli convert` it")
        is_known = class_name in ("Transformer", *_PLAIN_MODULES, *_WEIGHTED_MODULES)
        if not (is_known and class_path.startswith("sentence_transformers.")):
            raise DataError(
                f"{name}: its modules.json names {shown(class_path)}, and w2vcli runs only the standard modules of "
                "sentence-transformers; choose another teacher"
            )
        weights = ["model.safetensors"]
        if class_name == "Transformer":
            has_transformer = True
            weights.append("model.safetensors.index.json")
        has_weights = any(os.path.isfile(os.path.join(module_folder, file)) for file in weights)
        if class_name not in _PLAIN_MODULES and not has_weights:
            raise DataError(
                f"{name}: its {class_name} module has no model.safetensors, and w2vcli opens no pickle such as "
                "pytorch_model.bin; get the model in the safetensors format"
            )
        if class_name == "Transformer" and (file_name := _file_naming_other_weights(module_folder, name)):
            raise DataError(
                f"{name}: its {shown(file_name)} asks for weights that may be a pickle, and w2vcli opens no pickle; "
                "get the whole model as model.safetensors"
            )
    if not has_transformer:
        raise DataError(f"{name}: its modules.json names no Transformer; choose another teacher")


def teacher_folder(name: str) -> str:
    """The checked folder of a path or `hf:OWNER/NAME`."""
    folder = local_folder(name, _FILES)
    check_folder(folder, name)
    return folder


@contextlib.contextmanager
def _silenced() -> Iterator[None]:
    """The runtime reports on every load."""
    reporting = import_extra("transformers.utils.logging", "distill")
    with contextlib.ExitStack() as restoring:
        for logger in map(logging.getLogger, ("transformers", "sentence_transformers")):
            restoring.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.ERROR)
        if reporting.is_progress_bar_enabled():
            restoring.callback(reporting.enable_progress_bar)
            reporting.disable_progress_bar()
        yield


def _loaded(folder: str, name: str) -> Any:
    runtime = import_extra("sentence_transformers", "distill")
    safe = {"trust_remote_code": False, "local_files_only": True, "model_kwargs": {"use_safetensors": True}}
    with _silenced():
        try:
            model = runtime.SentenceTransformer(folder, device="cpu", **safe)
        except Exception as error:  # the runtime has no class of its own for a bad folder
            reason = shown(str(error).strip().partition("\n")[0], 200)
            raise DataError(f"{name}: sentence-transformers cannot load it ({reason}); get the model again") from None
    if type(model[-1]).__name__ == "Normalize":  # the length of a token's vector tells how much the token matters
        del model[-1]
    return model.float().eval()


def _prompt_of(model: Any) -> str:
    """The default prompt or, if there is none, that for documents."""
    for name in (model.default_prompt_name, *_DOCUMENT_PROMPTS):
        if model.prompts.get(name):
            return str(model.prompts[name])
    return ""


class Teacher:
    """`folder` is from `teacher_folder`, and `name` is the model as the user gave it. `embed` is thread-safe."""

    def __init__(self, folder: str, name: str) -> None:
        self.short_name = name if is_hub_name(name) else os.path.basename(os.path.abspath(name))
        self._model = _loaded(folder, name)
        self._torch = import_extra("torch", "distill")
        self.prompt = _prompt_of(self._model)
        self.tokenizer = self._plain_tokenizer(name)
        self.token_count = max(self.tokenizer.get_vocab().values()) + 1
        self.special_ids = sorted(self._model.tokenizer.all_special_ids)
        self._inputs = self._model[0].auto_model.get_input_embeddings().weight.detach().numpy()
        if not len(self.special_ids) < self.token_count <= len(self._inputs) or self._knows_no_text():
            raise DataError(
                f"{name}: its tokenizer has {self.token_count:,} tokens, which does not fit its weights for "
                f"{len(self._inputs):,}; get the model again"
            )

        framed = self.tokenizer.encode(_PROBE)
        inner = [place for place, sequence in enumerate(framed.sequence_ids) if sequence is not None]
        self._before = framed.ids[: inner[0]]
        self._after = framed.ids[inner[-1] + 1 :]
        self._prompt_ids = self.tokenizer.encode(self.prompt.rstrip(), add_special_tokens=False).ids
        self._room = self._model.max_seq_length - len(self._before) - len(self._after)
        features = self._model.preprocess([_PROBE], prompt=self.prompt or None)
        self._other_features = {key: value for key, value in features.items() if not self._torch.is_tensor(value)}

        expected = self._model.encode([_PROBE], prompt=self.prompt, normalize_embeddings=True, show_progress_bar=False)
        self._probe_vector = expected[0]
        self.dimension = len(self._probe_vector)
        if not self._agrees(self._model):
            raise DataError(f"{name}: needs more than a prompt and token ids as its input; choose another teacher")

    def _plain_tokenizer(self, name: str) -> Any:
        """The runtime's own, with no padding or length limit."""
        backend = getattr(self._model.tokenizer, "backend_tokenizer", None)
        if backend is None:
            raise DataError(f"{name}: has no tokenizer.json, which static vectors need; choose another teacher")
        tokenizer = copy.deepcopy(backend)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer

    def _knows_no_text(self) -> bool:
        return not self.tokenizer.encode(_PROBE, add_special_tokens=False).ids

    @property
    def input_rows(self) -> Array:
        """Each token's row in the transformer's first layer."""
        return self._inputs[: self.token_count]

    @property
    def checksum(self) -> int:
        """It tells teachers apart, and their prompts and pooling."""
        described = f"{self.prompt} {self._modules_text} {self.token_count}"
        checksum = zlib.crc32(described.encode())
        for weights in self._model.parameters():
            checksum = zlib.crc32(weights.detach().float().contiguous().numpy().data, checksum)
        return checksum

    @property
    def _modules_text(self) -> str:
        return " ".join(repr(module) for module in list(self._model)[1:])

    @contextlib.contextmanager
    def one_thread_a_call(self) -> Iterator[None]:
        """Batches side by side keep the cores busier than one batch on all of them."""
        threads = self._torch.get_num_threads()
        self._torch.set_num_threads(1)
        try:
            with library_threads(1):
                yield
        finally:
            self._torch.set_num_threads(threads)

    def input_of_tokens(self, ids: Sequence[int]) -> list[int]:
        return [*self._before, *self._prompt_ids, *ids, *self._after]

    def inputs_of_texts(self, texts: Sequence[str]) -> list[list[int]]:
        encodings = self.tokenizer.encode_batch_fast([self.prompt + text for text in texts], add_special_tokens=False)
        return [[*self._before, *encoding.ids[: self._room], *self._after] for encoding in encodings]

    def embed(self, inputs: Sequence[Sequence[int]]) -> Array:
        """A vector for each input, before it is normalised."""
        return self._run(self._model, inputs)

    def _run(self, model: Any, inputs: Sequence[Sequence[int]]) -> Array:
        torch = self._torch
        ids = np.zeros((len(inputs), max(map(len, inputs))), np.int64)
        mask = np.zeros_like(ids)
        for row, sequence in enumerate(inputs):
            ids[row, : len(sequence)] = sequence
            mask[row, : len(sequence)] = 1
        features = {"input_ids": torch.from_numpy(ids), "attention_mask": torch.from_numpy(mask)}
        with torch.inference_mode():
            vectors = model(self._other_features | features)["sentence_embedding"]
            return np.asarray(vectors.float().numpy())

    def _agrees(self, model: Any) -> bool:
        vector = unit(self._run(model, self.inputs_of_texts([_PROBE])))[0]
        return bool(vector @ self._probe_vector >= _SAME_COSINE)

    def _seconds_of(self, model: Any) -> float:
        """The processor's time, which other programs hardly change. The first run at a size is always slow."""
        inputs = self.inputs_of_texts([_PROBE] * _PROBE_ROWS)
        self._run(model, inputs)
        start = time.process_time()
        self._run(model, inputs)
        return time.process_time() - start

    def use_quickest_numbers(self) -> None:
        """Change to bfloat16 if this processor is quicker with it, and it gives the same vectors."""
        halved = copy.deepcopy(self._model).to(self._torch.bfloat16)
        if self._agrees(halved) and self._seconds_of(halved) < self._seconds_of(self._model):
            self._model = halved
