"""The one error that users are meant to see."""

import difflib
from collections.abc import Iterable, Mapping


class InputError(ValueError):
    """Bad input. The command line prints the message on one line and exits with 2."""


def one_line(error: Exception) -> str:
    return " ".join(str(error).split())


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a mistyped name, with the nearest known one or else all of them."""
    known = list(known)
    near = difflib.get_close_matches(name, known, n=1, cutoff=0.75)
    hint = f"did you mean {near[0]!r}?" if near else f"choose from {', '.join(known)}"
    return InputError(f"unknown {kind} {name!r}; {hint}")


def lookup[T](kind: str, name: str, table: Mapping[str, T]) -> T:
    if name not in table:
        raise unknown(kind, name, table)
    return table[name]
