"""Rolling-bearing fault diagnosis from scarce vibration data, in JAX."""

import importlib
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that `bearingjax --help` does not wait for JAX.
_HOMES = {
    "Bearing": "bearings",
    "InputError": "errors",
    "Record": "records",
    "rqa": "features.rqa",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bearingjax' has no attribute {name!r}")
    return getattr(importlib.import_module(f"bearingjax.{_HOMES[name]}"), name)
