"""Reading an untrusted pickle, without running its code and with limited time and memory.

Python's fast unpickler cannot limit the memory: it allocates whatever a length or an index in the
file asks for. So this file extends the unpickler that is written in Python. A file gets a budget of
steps in proportion to its size, and each costly instruction pays from that budget.
"""

import collections
import io
import pickle
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, ClassVar

import numpy as np

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.support.dtypes import Array, DType

MAX_DEPTH = 100  # of a key or an argument. Hashing a much deeper tuple crashes Python.
FREE_STEPS = 2**16
STEPS_PER_BYTE = 2


class UnsafeFile(InputError, pickle.UnpicklingError):
    """The file can only be read with `weights_only=False`. PyTorch raises UnpicklingError here."""


def refusal(reason: str) -> UnsafeFile:
    """The error for an unsafe file, with the reason and the way to load it anyway."""
    return UnsafeFile(f"{reason}. If you trust the file, load it with weights_only=False.")


def expect(value: Any, *kinds: type) -> Any:
    """Return `value` if it has one of these types. A huge tensor must not be accepted as a list."""
    if not isinstance(value, kinds):
        raise pickle.UnpicklingError(f"expected {kinds[0].__name__}, not {type(value).__name__}")
    return value


def integers(values: Any) -> tuple[int, ...]:
    """Check a shape or its strides, and return it as a tuple."""
    if any(expect(value, int).bit_length() > 64 for value in expect(values, tuple, list)):
        raise pickle.UnpicklingError("a size is too large")
    return tuple(values)


def _ordered_dict(pairs: Any = ()) -> Any:
    return collections.OrderedDict(expect(pair, list, tuple) for pair in expect(pairs, list, tuple))


def _bytearray(content: Any = b"", codec: Any = None) -> bytearray:
    """Given a number, bytearray itself would allocate that many bytes."""
    return bytearray(expect(content, bytes) if codec is None else _encode(content, codec))


def _encode(text: Any, codec: Any) -> bytes:
    return bytes(expect(text, str), "latin-1")  # how protocol 2 spells bytes


def _dtype(code: Any, *_: Any) -> DType:
    if not re.fullmatch(r"[biuf]\d+", expect(code, str)):
        raise refusal("it holds NumPy values that are not booleans, integers or floats")
    dtype: DType = np.dtype(code)
    return dtype


def _array(raw: Any, dtype: Any, shape: Any, order: Any) -> Array:
    numbers = np.frombuffer(expect(raw, bytes, bytearray), expect(dtype, np.dtype))
    array: Array = numbers.copy().reshape(integers(shape), order=expect(order, str))
    return array


def _scalar(dtype: Any, raw: Any) -> Any:
    return _array(raw, dtype, (), "C")[()]


_BUILTINS: dict[str, Callable[..., Any]] = {
    "set": lambda items=(): set(expect(items, list, tuple)),
    "frozenset": lambda items=(): frozenset(expect(items, list, tuple)),
    "complex": lambda real, imag: complex(expect(real, float), expect(imag, float)),
    "bytearray": _bytearray,
    "bytes": lambda content=b"": bytes(_bytearray(content)),
}
_NUMPY: dict[str, Callable[..., Any]] = {
    "multiarray._reconstruct": lambda *_: np.empty(0),  # a later step fills it
    "multiarray.scalar": _scalar,
    "numeric._frombuffer": _array,
}
SAFE: dict[str, Any] = {
    "collections.OrderedDict": _ordered_dict,
    "collections.Counter": lambda counts: collections.Counter(dict(expect(counts, dict))),
    "_codecs.encode": _encode,
    "numpy.dtype": _dtype,
    "numpy.ndarray": "ndarray",  # only named, as the class for _reconstruct
    **{f"builtins.{name}": build for name, build in _BUILTINS.items()},
    **{f"__builtin__.{name}": build for name, build in _BUILTINS.items()},
    **{f"numpy._core.{name}": build for name, build in _NUMPY.items()},
    **{f"numpy.core.{name}": build for name, build in _NUMPY.items()},
}

# What the program has declared harmless with `torch.serialization.safe_globals`, by its name.
allowed: dict[str, Any] = {}


def _is_allowed(value: object) -> bool:
    return any(value is each for each in allowed.values())


_PythonReader: Any = pickle._Unpickler


class SafeReader(_PythonReader):  # type: ignore[misc]
    """An unpickler that accepts only the names in SAFE, `known` and `allowed`.

    `stored(key)` gives data that the file keeps outside the pickle.
    """

    def __init__(
        self, file: io.BytesIO, stored: Callable[[Any], Any], known: Mapping[str, Any]
    ) -> None:
        super().__init__(file, encoding="utf-8")
        self.stored = stored
        self.known = {**SAFE, **known}
        self.steps_left = FREE_STEPS + STEPS_PER_BYTE * len(file.getvalue())

    def persistent_load(self, key: Any) -> Any:
        self.pay_for_arguments(key)
        return self.stored(key)

    def find_class(self, module: str, name: str) -> Any:
        self.pay_for_arguments((module, name))
        found = self.known.get(f"{module}.{name}")
        if found is None and f"{module}.{name}" in allowed:
            return allowed[f"{module}.{name}"]
        if found is None:
            raise refusal(f"it holds a {module}.{name}, and building that could run any code")
        if isinstance(found, type) and hasattr(found, "_fields"):  # a namedtuple
            return partial(self.make_namedtuple, found)
        return partial(self.call, found) if callable(found) else found

    def make_namedtuple(self, kind: Any, *values: Any) -> Any:
        self.pay(len(values))
        return tuple.__new__(kind, values)

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        self.pay_for_arguments(args)
        return function(*args)

    def pay(self, steps: int) -> None:
        self.steps_left -= steps
        if self.steps_left < 0:
            raise refusal("building it takes far more work than its size suggests")

    def pay_for(self, value: Any) -> None:
        """Count the work of copying or hashing `value`. A part counts each time that it appears."""
        level = [value]
        for _ in range(MAX_DEPTH):
            inner: list[Any] = []
            for item in level:
                if isinstance(item, tuple | list | set | frozenset | dict):
                    self.pay(len(item))
                    inner += item
                elif isinstance(item, int):
                    self.pay(item.bit_length() // 64)
            if not inner:
                return
            level = inner
        raise refusal("its values are nested too deeply")

    def pay_for_arguments(self, args: Any) -> None:
        self.pay_for(expect(args, tuple))
        self.pay(sum(len(arg) // 8 for arg in args if isinstance(arg, str | bytes | bytearray)))

    def pay_for_keys(self, keys: list[Any]) -> None:
        for key in keys:
            if type(key) is not str:  # a string remembers its hash
                self.pay_for(key)

    # The steps of a pickle. `stack` holds what came after the last mark, and `metastack` the rest.

    def load_reduce(self) -> None:
        args = expect(self.stack.pop(), tuple)
        function = self.stack[-1]
        if not _is_allowed(function):
            expect(function, partial)  # as `find_class` makes it
        self.stack[-1] = function(*args)

    def load_newobj(self) -> None:
        if _is_allowed(self.stack[-2]):
            super().load_newobj()
        else:
            self.load_reduce()

    def load_build(self) -> None:
        """Give an object its state."""
        if _is_allowed(type(self.stack[-2])):
            super().load_build()
            return
        state = self.stack.pop()
        target = self.stack[-1]
        self.pay_for_arguments(state if isinstance(state, tuple) else (state,))
        if isinstance(target, collections.OrderedDict):  # such as a state dict's _metadata
            vars(target).update(expect(state, dict))
        elif isinstance(target, np.ndarray):
            _, shape, dtype, is_fortran, raw = expect(state, tuple)
            _array(raw, dtype, shape, "C")  # it raises unless the shape fits the bytes
            target.__setstate__((1, shape, dtype, expect(is_fortran, bool), expect(raw, bytes)))
        elif isinstance(target, np.dtype):
            if expect(expect(state, tuple)[1], str) == ">":
                raise refusal("it holds a big-endian NumPy array")
        else:
            expect(target, partial)  # a class, which keeps its own attributes

    def load_append(self) -> None:
        expect(self.stack[-2], list)
        super().load_append()

    def load_appends(self) -> None:
        expect(self.metastack[-1][-1], list)
        super().load_appends()

    def load_setitem(self) -> None:
        expect(self.stack[-3], dict)
        self.pay_for_keys([self.stack[-2]])
        super().load_setitem()

    def load_setitems(self) -> None:
        expect(self.metastack[-1][-1], dict)
        self.pay_for_keys(self.stack[::2])
        super().load_setitems()

    def load_dict(self) -> None:
        self.pay_for_keys(self.stack[::2])
        super().load_dict()

    def load_additems(self) -> None:
        expect(self.metastack[-1][-1], set)
        self.pay_for_keys(self.stack)
        super().load_additems()

    def load_frozenset(self) -> None:
        self.pay_for_keys(self.stack)
        super().load_frozenset()

    def load_bytearray8(self) -> None:
        length = int.from_bytes(self.read(8), "little")
        self.append(bytearray(self.read(length)))  # no more than the file has

    def load_unused(self) -> None:
        raise refusal("it builds an object in a way that tensors and containers never need")

    dispatch: ClassVar[dict[int, Any]] = {
        **_PythonReader.dispatch,
        pickle.REDUCE[0]: load_reduce,
        pickle.NEWOBJ[0]: load_newobj,
        pickle.BUILD[0]: load_build,
        pickle.APPEND[0]: load_append,
        pickle.APPENDS[0]: load_appends,
        pickle.SETITEM[0]: load_setitem,
        pickle.SETITEMS[0]: load_setitems,
        pickle.DICT[0]: load_dict,
        pickle.ADDITEMS[0]: load_additems,
        pickle.FROZENSET[0]: load_frozenset,
        pickle.BYTEARRAY8[0]: load_bytearray8,
        **dict.fromkeys(pickle.INST + pickle.OBJ + pickle.NEWOBJ_EX, load_unused),
        **dict.fromkeys(pickle.EXT1 + pickle.EXT2 + pickle.EXT4, load_unused),
    }
