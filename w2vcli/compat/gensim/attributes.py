"""The attributes of gensim's objects, a caller's own among them, as the JSON that a native file's notes hold.

Scalars and lists stand for themselves. Any other value is an object that names its type.
"""

from collections.abc import Container, Mapping
from typing import Any

import numpy as np

from w2vcli.runtime.errors import UsageError

_COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset}
_ARRAY_KINDS = "biufUO"  # booleans, numbers, strings and objects


def encoded(value: Any) -> Any:
    """A value that would not come back the same is a TypeError."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, (str, int, float)):
        return value
    if type(value) is list:
        return [encoded(item) for item in value]
    if type(value) in _COLLECTIONS.values():
        return {"type": type(value).__name__, "items": encoded(list(value))}
    if type(value) is dict:
        return {"type": "dict", "keys": encoded(list(value)), "items": encoded(list(value.values()))}
    if type(value) is bytes:
        return {"type": "bytes", "items": value.hex()}
    if type(value) is np.ndarray and value.dtype.kind in _ARRAY_KINDS:
        items = encoded(value.ravel().tolist())
        return {"type": "array", "dtype": value.dtype.str, "shape": list(value.shape), "items": items}
    raise TypeError(f"a {type(value).__name__}")


def decoded(stored: Any) -> Any:
    if isinstance(stored, list):
        return [decoded(item) for item in stored]
    if not isinstance(stored, dict):
        return stored
    items = decoded(stored["items"])
    match stored["type"]:
        case "dict":
            return dict(zip(decoded(stored["keys"]), items))
        case "bytes":
            return bytes.fromhex(items)
        case "array":
            return np.fromiter(items, np.dtype(stored["dtype"])).reshape(stored["shape"])
    return _COLLECTIONS[stored["type"]](items)


def encoded_attributes(attributes: Mapping[str, object], left_out: Container[str] = ()) -> dict[str, Any]:
    stored = {}
    for name, value in attributes.items():
        if name in left_out:
            continue
        try:
            stored[name] = encoded(value)
        except TypeError as error:
            raise UsageError(
                f"the attribute {name!r} holds {error}, and a file holds only numbers, strings, arrays and plain "
                f"collections of them; delete it, or save with ignore=[{name!r}]"
            ) from None
    return stored


def decoded_attributes(stored: Mapping[str, Any]) -> dict[str, Any]:
    return {name: decoded(value) for name, value in stored.items()}
