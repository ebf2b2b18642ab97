"""The folders in which model2vec and sentence-transformers keep static models.

Only JSON and safetensors files are opened, so nothing in a folder can run code.
"""

import dataclasses
import json
import os
import posixpath
import re
from typing import Any

import numpy as np
import safetensors

from w2vcli.formats.hub import is_hub_name, local_folder
from w2vcli.formats.recognition import refuse_foreign
from w2vcli.runtime import limits
from w2vcli.runtime.arrays import Array, all_finite, within
from w2vcli.runtime.errors import DataError, printable, shown

CONFIG = "config.json"  # model2vec's settings, or a transformer's
MODULES = "modules.json"  # sentence-transformers' list of steps
TOKENIZER = "tokenizer.json"
TENSORS = "model.safetensors"
MODEL2VEC_TABLE = "embeddings"

_MODULES_CONFIG = "config_sentence_transformers.json"
_MODULES_TABLE = "embedding.weight"
_FIRST_TENSORS = "embeddings.safetensors"  # as model2vec 0.1 named the file
_PICKLE = "pytorch_model.bin"
_NESTED = "0_StaticEmbedding"
_SETTINGS_FILES = (CONFIG, MODULES, _MODULES_CONFIG)
_FLOAT_TYPES = ("F64", "F32", "F16", "BF16", "I8")  # model2vec stores no scale beside int8
_INTEGER_TYPES = ("I64", "I32", "I16", "I8", "U64", "U32", "U16", "U8")
_PLAIN_PATH = re.compile(r"(?!/)[\w./ -]*")  # relative on every system, and no glob pattern
_LFS_POINTER = b"version https://git-lfs"
_HEAD_BYTES = 512


def is_model_folder(path: str) -> bool:
    """Whether it is a Hub name, or a folder that is meant as a model, even if a damaged one or a transformer."""
    if is_hub_name(path):
        return True

    def has(*names: str) -> bool:
        return any(os.path.exists(os.path.join(path, name)) for name in names)

    if has(TENSORS, _FIRST_TENSORS, _PICKLE, _NESTED, _MODULES_CONFIG):
        return True
    return has(TOKENIZER) and has(CONFIG, MODULES)


@dataclasses.dataclass(frozen=True)
class StaticFolder:
    """A folder that is no transformer's. Its large files are read on request."""

    name: str  # as the user gave it
    path: str
    module_path: str = ""  # within it, of the tokenizer and the tensors

    @classmethod
    def named(cls, name: str) -> "StaticFolder":
        """The settings are fetched first, so that a transformer is refused before its weights are downloaded."""
        folder = cls(name, local_folder(name, _SETTINGS_FILES))
        folder = dataclasses.replace(folder, module_path=folder._static_module_path())
        return dataclasses.replace(folder, path=local_folder(name, folder._file_names()))

    def _file_names(self) -> list[str]:
        return [*_SETTINGS_FILES, *map(self._in_module, (TOKENIZER, TENSORS, _FIRST_TENSORS))]

    def files(self) -> list[str]:
        """Those that reading it may touch."""
        return [self._path_of(name) for name in self._file_names() if self._has(name)]

    def _in_module(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.module_path, name))

    def _path_of(self, name: str) -> str:
        return os.path.join(self.path, name)

    def _has(self, name: str) -> bool:
        return os.path.isfile(self._path_of(name))

    def _missing(self, name: str) -> DataError:
        return DataError(f"{self.name}: has no {printable(name)}, which a static model needs; copy its whole folder")

    def damaged(self, name: str, cause: str) -> DataError:
        return DataError(f"{self.name}: its {printable(name)} is damaged ({printable(cause)}); copy the folder again")

    def _read(self, name: str, size: int = -1) -> bytes:
        if not self._has(name):
            raise self._missing(name)
        try:
            with open(self._path_of(name), "rb") as file:
                return file.read(size)
        except OSError as error:
            raise DataError(f"{self._path_of(name)}: cannot be read ({error.strerror})") from None

    # Settings.

    def _json(self, name: str, kind: type) -> Any:
        """It is empty if there is no such file."""
        if not self._has(name):
            return kind()
        try:
            content = json.loads(self._read(name))
        except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
            raise self.damaged(name, f"it is no JSON: {error}") from None
        if not isinstance(content, kind):
            raise self.damaged(name, f"it holds no JSON {'array' if kind is list else 'object'}")
        return content

    def _modules(self) -> list[tuple[str, str]]:
        """The class and the folder of each of sentence-transformers' steps."""
        modules = []
        for module in self._json(MODULES, list):
            if not isinstance(module, dict) or not all(isinstance(module.get(key), str) for key in ("type", "path")):
                raise self.damaged(MODULES, "a module has no type or no path")
            if not module["type"].startswith("sentence_transformers."):
                raise DataError(
                    f"{self.name}: its module {shown(module['type'])} needs code of its own, which is never run; "
                    "choose another model"
                )
            modules.append((module["type"].rpartition(".")[2], module["path"]))
        return modules

    def _static_module_path(self) -> str:
        modules = self._modules()
        if not modules:
            if self._json(CONFIG, dict).get("model_type", "model2vec") != "model2vec":
                raise self._transformer()
            return _NESTED if os.path.isdir(self._path_of(_NESTED)) else ""
        first_class, path = modules[0]
        if first_class == "Transformer":
            raise self._transformer()
        unknown = [name for name, _ in modules[1:] if name != "Normalize"]
        if first_class != "StaticEmbedding":
            unknown = [first_class]
        if unknown:
            raise DataError(
                f"{self.name}: has a {shown(unknown[0])} module, and only a StaticEmbedding that is followed by "
                "nothing but Normalize can be read; choose another model"
            )
        if not _PLAIN_PATH.fullmatch(path) or ".." in path.split("/"):
            raise self.damaged(MODULES, f"{shown(path)} is no folder within the model's")
        return path

    def _transformer(self) -> DataError:
        return DataError(
            f"{self.name}: is a transformer, and static vectors are needed here; "
            f"make them with `w2vcli distill {self.name} -o model.w2v`"
        )

    def is_model2vec(self) -> bool:
        """Or else sentence-transformers wrote it. Each library also loads the other's folders, by its own rules."""
        is_model2vec = MODEL2VEC_TABLE in self._tensor_types()
        if is_model2vec and not self._has(CONFIG):
            if not self._has(_MODULES_CONFIG):
                raise self._missing(CONFIG)
            is_model2vec = False
        if not is_model2vec and not self._modules():
            raise self._missing(MODULES)
        return is_model2vec

    def model2vec_config(self) -> dict[str, Any]:
        return self._json(CONFIG, dict)

    def has_normalize_module(self) -> bool:
        return len(self._modules()) > 1

    def default_prompt(self) -> str:
        """What sentence-transformers puts in front of every text."""
        config = self._json(_MODULES_CONFIG, dict)
        name = config.get("default_prompt_name")
        if name is None:
            return ""
        prompts = config.get("prompts")
        if not isinstance(name, str) or not isinstance(prompts, dict) or not isinstance(prompts.get(name), str):
            raise self.damaged(_MODULES_CONFIG, "its default prompt is not among its prompts")
        return prompts[name]

    def kept_dimensions(self) -> int | None:
        """The number of columns to which sentence-transformers cuts a finished vector, if it does."""
        count = self._json(_MODULES_CONFIG, dict).get("truncate_dim")
        if count is not None and (type(count) is not int or count < 1):
            raise self.damaged(_MODULES_CONFIG, "its truncate_dim is no positive integer")
        return count

    def tokenizer_json(self) -> bytes:
        name = self._in_module(TOKENIZER)
        definition = self._read(name)
        refuse_foreign(definition[:_HEAD_BYTES], self._path_of(name))
        return definition

    # Tensors.

    def _tensors_name(self) -> str:
        for name in map(self._in_module, (TENSORS, _FIRST_TENSORS)):
            if self._has(name):
                return name
        if self._has(self._in_module(_PICKLE)):
            raise DataError(
                f"{self.name}: has its vectors only in {_PICKLE}, a pickle, which is never opened since it can run "
                f"code; save the model again with its own library, so that it has a {TENSORS}"
            )
        raise self._missing(self._in_module(TENSORS))

    def _tensor_types(self) -> dict[str, str]:
        """By name, as safetensors spells them."""
        name = self._tensors_name()
        head = self._read(name, _HEAD_BYTES)
        try:
            with safetensors.safe_open(self._path_of(name), "numpy") as file:
                tensors = file.keys()
                types = {tensor: file.get_slice(tensor).get_dtype() for tensor in tensors}
        except (safetensors.SafetensorError, OSError) as error:
            if head.startswith(_LFS_POINTER):
                refuse_foreign(head, self._path_of(name))
            raise self.damaged(name, str(error)) from None
        if "embeddings.indices" in types:
            raise DataError(f"{self.name}: is a sparse model, and only dense vectors can be read; choose another model")
        if not types.keys() & {MODEL2VEC_TABLE, _MODULES_TABLE}:
            raise self.damaged(name, f"it has no tensor {MODEL2VEC_TABLE!r} or {_MODULES_TABLE!r}")
        return types

    def _tensor(self, tensor: str, axes: int, allowed_types: tuple[str, ...]) -> Array:
        name = self._tensors_name()
        with safetensors.safe_open(self._path_of(name), "numpy") as file:
            stored = file.get_slice(tensor)
            shape = stored.get_shape()
            if stored.get_dtype() not in allowed_types or len(shape) != axes or 0 in shape:
                raise self.damaged(name, f"{tensor!r} is of type {stored.get_dtype()} and shape {shape}")
            if stored.get_dtype() != "BF16":
                return file.get_tensor(tensor)
        # NumPy has no bfloat16, which is the upper half of a float32.
        data = dict(safetensors.deserialize(self._read(name)))[tensor]["data"]
        return (np.frombuffer(data, "<u2").astype(np.uint32) << 16).view(np.float32).reshape(shape)

    def table(self) -> Array:
        """A float32 row for each token, with model2vec's `mapping` followed and its `weights` multiplied in."""
        name = self._tensors_name()
        tensors = self._tensor_types()
        table = self._tensor(MODEL2VEC_TABLE if MODEL2VEC_TABLE in tensors else _MODULES_TABLE, 2, _FLOAT_TYPES)
        if table.shape[1] > limits.DIMENSION:
            raise DataError(f"{self.name}: has {table.shape[1]:,} dimensions, and the most is {limits.DIMENSION:,}")
        if "mapping" in tensors:
            mapping = self._tensor("mapping", 1, _INTEGER_TYPES).astype(np.int64)
            if not within(mapping, 0, len(table)):
                raise self.damaged(name, "its mapping names a row that is not there")
            table = table[mapping]
        with np.errstate(all="ignore"):  # what is not finite is refused below
            table = table.astype(np.float32, copy=False)
            if "weights" in tensors:
                weights = self._tensor("weights", 1, _FLOAT_TYPES)
                if len(weights) != len(table):
                    raise self.damaged(name, f"it has {len(weights):,} weights for {len(table):,} tokens")
                table = table * weights.astype(np.float32)[:, None]
        if not all_finite(table):
            raise self.damaged(name, "it holds a number that is not finite")
        return table
