"""Components by name: models, inputs, objectives and the rest, bundled or registered by the user."""

import annotationlib
import contextlib
import dataclasses
import functools
import inspect
import pkgutil
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from bearingjax.errors import InputError, one_line, unknown
from bearingjax.fingerprints import fingerprint

Options = tuple[tuple[str, Any], ...]  # keyword arguments, as sorted pairs so that they can be hashed
_NOT_OPTIONS = ("parent", "name", "learning_rate", "weight_decay")  # Flax and the trainer supply these


# A user's annotations may name what only a type checker imports.
_signature = functools.partial(inspect.signature, annotation_format=annotationlib.Format.FORWARDREF)


def option_defaults(factory: Callable[..., Any]) -> dict[str, Any]:
    """A component's options are the arguments of its factory that have a default."""
    return {
        name: parameter.default
        for name, parameter in _signature(factory).parameters.items()
        if parameter.default is not parameter.empty and name not in _NOT_OPTIONS
    }


def takes(function: Callable[..., Any], argument: str) -> bool:
    return argument in _signature(function).parameters


@dataclasses.dataclass(frozen=True)
class Component:
    """A factory with its options. Components compare by value, so equal ones share a compiled program."""

    kind: str
    name: str
    factory: Callable[..., Any]
    options: Options = ()
    fingerprint: str | None = None  # of the user's code; None if it is bundled

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.factory(*arguments, **dict(self.options), **keywords)

    def with_options(self, options: Mapping[str, Any]) -> Component:
        """With those of `options` that the factory takes."""
        if not options:
            return self
        defaults = option_defaults(self.factory)
        own = dict(self.options) | {name: value for name, value in options.items() if name in defaults}
        return dataclasses.replace(self, options=tuple(sorted(own.items())))

    def blamed(self, expected: str) -> contextlib.AbstractContextManager[None]:
        return blamed(self.kind, self.name, expected)


@contextlib.contextmanager
def blamed(kind: str, name: str, expected: str) -> Iterator[None]:
    """Turns whatever goes wrong in a user's component into an error that names it and what was expected."""
    try:
        yield
    except Exception as error:
        cause = (
            one_line(error) if isinstance(error, InputError) else f"{type(error).__name__}: {one_line(error)}"
        )
        raise InputError(f"{kind} {name!r} must {expected}, but: {cause[:400]}") from error


@dataclasses.dataclass(frozen=True)
class Constant:
    """The factory of a component that was given ready-made, and so has no options."""

    value: Any

    def __call__(self) -> Any:
        return self.value


@dataclasses.dataclass(frozen=True)
class Lazy:
    """A bundled factory, as `module:name`, that is imported when it is first needed. JAX's import is slow."""

    path: str
    arguments: tuple[Any, ...] = ()
    keywords: Options = ()

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._resolved()(*arguments, **keywords)

    @property
    def __signature__(self) -> inspect.Signature:
        return _signature(self._resolved())

    def _resolved(self) -> Callable[..., Any]:
        factory = pkgutil.resolve_name(f"bearingjax.{self.path}")
        return functools.partial(factory, *self.arguments, **dict(self.keywords))


class Registry[T](Mapping[str, T]):
    """The components of one kind. An unknown name raises `InputError`."""

    def __init__(self, kind: str, bundled: Mapping[str, T]) -> None:
        self.kind, self._bundled = kind, dict(bundled)
        self._entries = dict(bundled)

    def __getitem__(self, name: str) -> T:
        if name not in self._entries:
            raise unknown(self.kind, name, self._entries)
        return self._entries[name]

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def register(self, name: str, entry: T, overwrite: bool = False) -> None:
        """The same code may be registered again, as it is each time that a config file is loaded."""
        if not isinstance(name, str) or not name:
            raise InputError(f"a {self.kind}'s name must be text, not {name!r}")
        if name in self and not overwrite and fingerprint(entry) != fingerprint(self[name]):
            raise InputError(
                f"the {self.kind} {name!r} exists already; choose another name, or pass overwrite=True"
            )
        self._entries[name] = entry

    def fingerprint(self, name: str) -> str | None:
        """Of a registered component's code as it is now; None for a bundled one."""
        return None if self[name] is self._bundled.get(name) else fingerprint(self[name])

    def component(self, name: str, factory: Callable[..., Any]) -> Component:
        return Component(self.kind, name, factory, fingerprint=self.fingerprint(name))
