"""Experiment configs: from a file and command-line flags to a grid of scenarios x methods."""

import ast
import dataclasses
import importlib
import itertools
import runpy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from bearingjax.datasets.sources import missing_task
from bearingjax.errors import InputError, unknown
from bearingjax.imbalance.methods import METHODS
from bearingjax.objectives.registry import OBJECTIVES
from bearingjax.settings import DEFAULTS, Resources, Settings, as_flat, changed, checked, flatten, is_option

_GRID_DEFAULTS: dict[str, Any] = {
    "name": "experiment",
    "seeds": 10,
    "methods": ("none",),  # each the name of a recipe, or else of an imbalance method or an objective
    "baselines": (),  # the methods that the others are compared with; empty compares all pairs
    "recipes": (),  # dicts of a `name` and the settings that make that method
    "scenarios": (),  # dicts of a `name` and the settings that make that scenario
    "grid": (),  # pairs of a key and its values; every combination runs in every scenario
    "select": (),  # the same, but each run takes the combination that scores best, and reports only that
    "select_on": "validation",  # or `domain`: on each training group, held out in turn
    "options": (),  # pairs of a component's option, such as `model.dropout`, and its value
    "resources": dataclasses.asdict(Resources()),
}
_ALL_DEFAULTS = flatten(_GRID_DEFAULTS) | DEFAULTS
SHARED_BY_METHODS = ("data.", "split.", "scarcity.", "test.")
_LENGTH_OF_TRAINING = ("train.epochs", "train.validate_every")


@dataclasses.dataclass(frozen=True)
class Scenario:
    name: str
    axes: dict[str, Any]
    methods: dict[str, Settings]
    select: tuple[dict[str, Any], ...] = ()  # the candidates: changes to each method's settings
    select_on: str = "validation"


def default_config() -> ConfigDict:
    """Every key with its default. It is locked, so a mistyped key is an error."""
    return ConfigDict(_GRID_DEFAULTS | dataclasses.asdict(Settings())).lock()


def linear_recipe(kind: str, seconds: float, method: str = "oversample") -> dict[str, Any]:
    """Our own recipe: a linear head on `spectrum`, `orders`, `fused` or `combs` features."""
    return {
        "name": kind,
        "model": {"orders": "order_net", "combs": "comb_net"}.get(kind, "linear"),
        "input.kind": kind,
        "input.seconds": seconds,
        "imbalance.method": method,
        "train.epochs": 20,
    }


def load_config(source: str | Path, overrides: Mapping[str, Any] | None = None) -> ConfigDict:
    """The config of a file with a `get_config()`, or a bundled one by name, with dotted keys overridden."""
    path = _locate(str(source))
    try:
        config = runpy.run_path(str(path))["get_config"]()
        flat = _checked_values(config)
    except InputError:
        raise
    except Exception as error:  # The file is the user's own program, and may fail in any way.
        raise InputError(f"config {path} failed: {type(error).__name__}: {error}") from error
    for key, value in (overrides or {}).items():
        if is_option(key):
            config.options = (*config.options, (key, _parsed(value, None)))
        elif key in flat:
            value = checked(key, _parsed(value, flat[key]), _ALL_DEFAULTS[key])
            config.update_from_flattened_dict({key: value})
        else:
            raise unknown("config key", key, flat)
    for key in overrides or ():
        if key in DEFAULTS or is_option(key):
            _check_override(config, key, path)
    return config


def _check_override(config: ConfigDict, key: str, path: Path) -> None:
    every = [settings for scenario in scenarios(config) for settings in scenario.methods.values()]
    value = as_flat(_base_settings(_checked_values(config)))[key]
    if key in dict([*config.grid, *config.select]) or all(
        as_flat(settings)[key] != value for settings in every
    ):
        raise InputError(
            f"--config.{key} would have no effect: the grid, scenarios or methods of {path} set it"
        )
    if key == "data.task" and (missing := missing_task(every[0].data)):
        raise InputError(f"--config.data.task would have no effect. {missing}")


def _locate(source: str) -> Path:
    if Path(source).is_file():
        return Path(source)
    folder = Path(importlib.import_module("bearingjax.configs").__path__[0])
    bundled = {path.stem: path for path in sorted(folder.glob("[a-z]*.py"))}
    if source not in bundled:
        raise InputError(f"no config file {source}, and no such bundled config: {', '.join(bundled)}")
    return bundled[source]


def _parsed(value: Any, current: Any) -> Any:
    """Text from the command line, as a Python value."""
    if not isinstance(value, str) or isinstance(current, str):
        return value
    try:
        parsed = ast.literal_eval(value.capitalize() if value.lower() in ("true", "false", "none") else value)
    except ValueError, SyntaxError:
        parsed = value
    if isinstance(current, tuple) and not isinstance(parsed, tuple | list):
        return tuple(word.strip(" '\"") for word in value.strip("()[]").split(",") if word.strip())
    return parsed


def _checked_values(config: ConfigDict) -> dict[str, Any]:
    flat = flatten(config.to_dict())
    for key in flat.keys() - _ALL_DEFAULTS:
        raise unknown("config key", key, _ALL_DEFAULTS)
    return {key: checked(key, flat.get(key, default), default) for key, default in _ALL_DEFAULTS.items()}


def resources(config: ConfigDict) -> Resources:
    return Resources(**config.resources.to_dict())


def scenarios(config: ConfigDict) -> list[Scenario]:
    """Each scenario at each point of the grid, with the full settings of each method in it."""
    flat = _checked_values(config)
    base, recipes = _base_settings(flat), _by_name("recipes", flat["recipes"])
    methods = {name: recipes.get(name, _recipe_named(name)) for name in flat["methods"]}
    if not methods:
        raise InputError("config key methods is empty")
    for name, changes in methods.items():
        if shared := [key for key in changes if key.startswith(SHARED_BY_METHODS)]:
            raise InputError(f"recipe {name!r} sets {shared[0]}, which methods must share to be compared")
    select = tuple(_combinations("select", flat["select"])) if flat["select"] else ()
    if fixed := [
        key for key, _ in flat["select"] if key.startswith((*SHARED_BY_METHODS, *_LENGTH_OF_TRAINING))
    ]:
        raise InputError(f"config key select cannot choose {fixed[0]}, which its candidates must share")
    found = []
    named = _by_name("scenarios", flat["scenarios"]) or {"": {}}
    for (name, changes), point in itertools.product(named.items(), _combinations("grid", flat["grid"])):
        words = [name, *(f"{key.rpartition('.')[2]}={_short(value)}" for key, value in point.items())]
        settings = changed(base, changes | point)
        by_method = {method: changed(settings, recipe) for method, recipe in methods.items()}
        title = ",".join(filter(None, words)) or "base"
        found.append(Scenario(title, changes | point, by_method, select, flat["select_on"]))
    if len({scenario.name for scenario in found}) < len(found):
        raise InputError("config key grid lists a value twice")
    return found


def _base_settings(flat: Mapping[str, Any]) -> Settings:
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in flat["options"]):
        raise InputError('config key options takes pairs of a key and its value: (("model.dropout", 0.2),)')
    return changed(Settings(), {key: flat[key] for key in DEFAULTS} | dict(flat["options"]))


def _recipe_named(name: str) -> dict[str, Any]:
    """The settings of a method that no recipe describes. An objective keeps the config's remedy."""
    return {"objective" if name in OBJECTIVES and name not in METHODS else "imbalance.method": name}


def _short(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _by_name(key: str, entries: tuple[Any, ...]) -> dict[str, dict[str, Any]]:
    if not all(isinstance(entry, Mapping) and isinstance(entry.get("name"), str) for entry in entries):
        raise InputError(f"config key {key} takes dicts that each have a name")
    table = {entry["name"]: {k: v for k, v in entry.items() if k != "name"} for entry in entries}
    if len(table) < len(entries):
        raise InputError(f"config key {key} uses a name twice")
    return table


def _combinations(key: str, grid: tuple[Any, ...]) -> list[dict[str, Any]]:
    sequences = tuple | list
    if not all(
        isinstance(a, sequences) and len(a) == 2 and isinstance(a[1], sequences) and a[1] for a in grid
    ):
        raise InputError(
            f'config key {key} takes pairs of a key and its values: (("train.epochs", (10, 50)),)'
        )
    axes = dict(grid)
    return [dict(zip(axes, values)) for values in itertools.product(*axes.values())]
