"""Python's pickles, read as data.

A pickle is a program for a small stack machine, which may import any name and call it. Here a name, and each call of
one, only becomes a `Record`. Nothing is imported, called or copied, so time and memory follow the file's length.
What is returned may hold cycles and shared parts: `pickled_values.py` takes values out of it within a budget.
"""

import dataclasses
import pickletools
import warnings
from typing import Any

from w2vcli.runtime.errors import DataError

_LONGEST_TUPLE_KEY = 16  # a tuple is hashed anew at each use, with all that it holds
LONGEST_NUMBER_BITS = 128  # so is a whole number; this holds a UUID
_LONGEST_NAME = 500  # characters of a module's or a class's name

_LITERAL_NAMES = """
BINBYTES BINBYTES8 BINFLOAT BININT BININT1 BININT2 BINUNICODE BINUNICODE8 BYTEARRAY8 FLOAT INT LONG LONG1 LONG4 NONE
SHORT_BINBYTES SHORT_BINUNICODE UNICODE
"""
_LITERALS = frozenset(_LITERAL_NAMES.split())
_SHORT_TUPLES = {"EMPTY_TUPLE": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}


@dataclasses.dataclass(eq=False, repr=False, slots=True)
class Record:
    """A name such as `numpy.dtype`, or what a call of that name would have made."""

    name: str
    arguments: tuple[Any, ...] | None = None  # None for the name itself
    state: Any = None
    items: list[Any] | None = None  # added to it, as to a subclass of list
    entries: dict[Any, Any] | None = None  # set in it, as in a subclass of dict

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]


def _is_simple(value: object) -> bool:
    if isinstance(value, int):
        return value.bit_length() <= LONGEST_NUMBER_BITS
    return value is None or isinstance(value, (str, bytes, float, Record))


def as_key(value: Any) -> Any:
    """The value if it is quick to hash, and else a record that holds it."""
    if _is_simple(value):
        return value
    if isinstance(value, tuple) and len(value) <= _LONGEST_TUPLE_KEY and all(map(_is_simple, value)):
        return value
    return Record("key", (value,))


def _name(module: object, name: object) -> Record:
    if not isinstance(module, str) or not isinstance(name, str) or len(module) + len(name) > _LONGEST_NAME:
        raise ValueError("a name is no short string")
    return Record(f"{module}.{name}")


def _call(function: object, arguments: object) -> Record:
    if not isinstance(function, Record) or not isinstance(arguments, tuple):
        raise ValueError("a call lacks its name or its arguments")
    makes_instance = function.short_name in ("_reconstructor", "__newobj__")  # its first argument is the class
    if makes_instance and arguments and isinstance(arguments[0], Record):
        return Record(arguments[0].name, ())
    return Record(function.name, arguments)


def _extend(target: object, items: list[Any]) -> None:
    if isinstance(target, Record):
        target.items = target.items or []
        target = target.items
    if not isinstance(target, list):
        raise ValueError("items are added to what is no list")
    target.extend(items)


def _update(target: object, keys_and_values: list[Any]) -> None:
    if isinstance(target, Record):
        target.entries = target.entries or {}
        target = target.entries
    if not isinstance(target, dict):
        raise ValueError("entries are set in what is no dict")
    target.update(zip(map(as_key, keys_and_values[::2]), keys_and_values[1::2], strict=True))


class _Machine:
    def __init__(self) -> None:
        self._stack: list[Any] = []
        self._below_marks: list[list[Any]] = []
        self._memo: dict[int, Any] = {}  # a dict, so that a huge index takes no memory

    def run(self, content: bytes) -> Any:
        memo = self._memo
        for opcode, argument, _ in pickletools.genops(content):
            name = opcode.name
            if name in _LITERALS:
                self._stack.append(argument)
            elif name == "MEMOIZE":
                memo[len(memo)] = self._stack[-1]
            elif name in ("BINGET", "LONG_BINGET", "GET"):
                self._stack.append(memo[argument])  # type: ignore[index]
            elif name in ("BINPUT", "LONG_BINPUT", "PUT"):
                memo[argument] = self._stack[-1]  # type: ignore[index]
            else:
                self._step(name, argument)
        return self._stack.pop()

    def _since_mark(self) -> list[Any]:
        items = self._stack
        self._stack = self._below_marks.pop()
        return items

    def _take(self, count: int) -> list[Any]:
        return [self._stack.pop() for _ in range(count)][::-1]

    def _step(self, name: str, argument: Any) -> None:
        match name:
            case "MARK":
                self._below_marks.append(self._stack)
                self._stack = []
            case "APPEND" | "APPENDS" | "ADDITEMS":
                items = self._take(1) if name == "APPEND" else self._since_mark()
                _extend(self._stack[-1], items)
            case "SETITEM" | "SETITEMS":
                items = self._take(2) if name == "SETITEM" else self._since_mark()
                _update(self._stack[-1], items)
            case "BUILD":
                target, state = self._stack[-2:]
                if not isinstance(target, Record):
                    raise ValueError("a state is given to what is no object")
                target.state = state
                self._stack.pop()
            case "POP" if self._stack:
                self._stack.pop()
            case "POP" | "POP_MARK":
                self._since_mark()
            case "PROTO" | "FRAME" | "STOP":
                pass
            case _:
                value = self._new_value(name, argument)
                self._stack.append(value)

    def _new_value(self, name: str, argument: Any) -> Any:
        if name in _SHORT_TUPLES:
            return tuple(self._take(_SHORT_TUPLES[name]))
        match name:
            case "NEWTRUE" | "NEWFALSE":
                return name == "NEWTRUE"
            case "STRING" | "BINSTRING" | "SHORT_BINSTRING":  # Python 2's strings are bytes
                return argument.encode("latin-1")
            case "EMPTY_LIST":
                return []
            case "LIST":
                return self._since_mark()
            case "TUPLE":
                return tuple(self._since_mark())
            case "EMPTY_DICT" | "DICT":
                entries: dict[Any, Any] = {}
                _update(entries, self._since_mark() if name == "DICT" else [])
                return entries
            case "EMPTY_SET":
                return Record("builtins.set", ())
            case "FROZENSET":
                return Record("builtins.frozenset", (self._since_mark(),))
        return self._new_record(name, argument)

    def _new_record(self, name: str, argument: Any) -> Record:
        match name:
            case "GLOBAL":
                return _name(*argument.split(" ", 1))
            case "STACK_GLOBAL":
                return _name(*self._take(2))
            case "REDUCE" | "NEWOBJ":
                return _call(*self._take(2))
            case "NEWOBJ_EX":
                function, arguments, _ = self._take(3)
                return _call(function, arguments)
            case "INST":
                return _call(_name(*argument.split(" ", 1)), tuple(self._since_mark()))
            case "OBJ":
                function, *arguments = self._since_mark()
                return _call(function, tuple(arguments))
        raise ValueError(f"it has the instruction {name}, which no saved model needs")


def damaged(name: str, cause: str) -> DataError:
    return DataError(f"{name}: is cut short or damaged ({cause}); copy it again")


def parse(content: bytes, name: str) -> Any:
    """Numbers, strings, bytes, lists, tuples and dicts as themselves, and all else as records."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about a wrong escape in a string
            return _Machine().run(content)
    except LookupError:
        raise damaged(name, "it uses a value that it has not given") from None
    except ValueError as error:
        raise damaged(name, ascii(str(error)[:80])[1:-1]) from None
