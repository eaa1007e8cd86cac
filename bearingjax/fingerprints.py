"""A hash of the code and the values that a user's component depends on, so that an edit is noticed."""

import dataclasses
import functools
import hashlib
import sys
import types
from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import Any

import numpy as np

_STACK = {"bearingjax", "jax", "jaxlib", "flax", "optax", "numpy", "scipy", *sys.stdlib_module_names}
_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, PurePath, np.dtype)


def fingerprint(value: Any) -> str:
    """Equal in every process for the same code, wherever it stands in its file.

    It follows functions into the globals and closures that they read, as far as the user's own code goes.
    """
    return hashlib.sha256(repr(_describe(value, {})).encode()).hexdigest()[:16]


def _describe(value: Any, seen: dict[int, Any]) -> Any:
    if isinstance(value, _PLAIN):
        return value
    if isinstance(value, tuple):  # Equal tuples may or may not be one object.
        return [_describe(part, seen) for part in value]
    if id(value) in seen:
        return "seen"
    seen[id(value)] = value  # which also keeps its id from being used again
    return [_describe(part, seen) for part in _parts(value)]


def _parts(value: Any) -> Iterable[Any]:
    if isinstance(value, types.CodeType):
        return value.co_code, value.co_names, value.co_consts
    if isinstance(value, types.FunctionType):
        return _function_parts(value)
    if isinstance(value, type):
        return _class_parts(value)
    if isinstance(value, types.ModuleType):
        return [value.__name__]
    if isinstance(value, functools.partial):
        return value.func, value.args, value.keywords
    if isinstance(value, types.MethodType):
        return value.__func__, value.__self__
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, list):
        return value
    if isinstance(value, set | frozenset):
        return sorted(map(fingerprint, value))
    if hasattr(value, "__array__") and hasattr(value, "dtype"):
        array = np.asarray(
            value if value.dtype.name[:3] != "key" else sys.modules["jax"].random.key_data(value)
        )
        return array.shape, array.tolist() if array.dtype.hasobject else hashlib.sha256(
            array.tobytes()
        ).digest()
    if hasattr(value, "__wrapped__"):  # jit, a cache, staticmethod
        return [value.__wrapped__]
    if dataclasses.is_dataclass(value):
        return type(value), *(vars(value).get(field.name) for field in dataclasses.fields(value))
    name = getattr(value, "__name__", None)
    return (
        type(value),
        name,
        None if _is_library(type(value).__module__) else getattr(value, "__dict__", None),
    )


def _function_parts(function: types.FunctionType) -> Iterable[Any]:
    closure = [cell.cell_contents for cell in function.__closure__ or () if cell != types.CellType()]
    module = function.__globals__.get("__name__", "")
    if module.partition(".")[0] in _STACK:
        return function.__qualname__, closure
    own = [function.__code__, function.__defaults__, function.__kwdefaults__, closure]
    if _is_library(module):
        return own
    names = _names_in(function.__code__)
    read = [function.__globals__[name] for name in names if name in function.__globals__]
    # Of the user's own modules, as in `helpers.smooth(x)`, only the attributes named here can be meant.
    for one in read:
        if isinstance(one, types.ModuleType) and not _is_library(one.__name__):
            read += [
                vars(one)[name] for name in names if name in vars(one) and _is_new(vars(one)[name], read)
            ]
    return *own, read


def _is_new(value: Any, known: list[Any]) -> bool:
    return all(value is not other for other in known)


def _class_parts(cls: type) -> Iterable[Any]:
    if cls.__module__.partition(".")[0] in _STACK:
        return [cls.__qualname__]
    members = [
        (name, member)
        for name, member in sorted(vars(cls).items())
        if (isinstance(member, types.FunctionType) or not name.startswith(("__", "_abc")))
        and not name.startswith("__annotate")  # It holds the class's namespace, with its line number.
    ]
    return cls.__bases__, members


def _names_in(code: types.CodeType) -> list[str]:
    inner = [name for one in code.co_consts if isinstance(one, types.CodeType) for name in _names_in(one)]
    return list(dict.fromkeys([*code.co_names, *inner]))


def _is_library(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return module.partition(".")[0] in _STACK or "site-packages" in file or "dist-packages" in file
