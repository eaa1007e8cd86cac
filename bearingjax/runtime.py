"""How this process uses its machine: caches, cores and compiler options."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import platform
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np

_COMPILED_BYTES = 512 << 20  # some thousands of programs
_CPU_OPTIONS: dict[str, bool | int | str] = {
    "xla_cpu_prefer_vector_width": 512,
    # LLVM's third level takes longer, for slower steps. Its first leaves random numbers unvectorised.
    "xla_backend_optimization_level": 2,
    # This pass drops optimisation barriers before fusion, which is where the layers need them.
    "xla_disable_hlo_passes": "cse_barrier_expander",
}


class LostProcessError(ConnectionError):
    """Another process of the cluster has stopped."""


def cache_dir() -> Path:
    """Where compiled programs, downloads and prepared data sets are kept."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "bearingjax"
    return Path(os.environ.get("BEARINGJAX_CACHE") or default)


@functools.cache
def cores() -> int:
    """How many cores this process may use, given its affinity and a container's CPU limit."""
    import loky

    return loky.cpu_count()


def one_blas_thread() -> contextlib.AbstractContextManager[object]:
    """For as long as workers fill every core. BLAS's own threads would only spin against them."""
    if os.environ.get("OPENBLAS_NUM_THREADS") == "1":
        return contextlib.nullcontext()
    return _thread_pools().limit(limits=1, user_api="blas")


@functools.cache
def _thread_pools() -> Any:
    import threadpoolctl

    return threadpoolctl.ThreadpoolController()


def use_compilation_cache() -> None:
    """Keep compiled programs between processes. This changes JAX's settings, unless it has a cache."""
    import jax

    if not jax.config.values["jax_compilation_cache_dir"]:
        trim_cache(cache_dir() / "compiled", _COMPILED_BYTES)
        jax.config.update("jax_compilation_cache_dir", str(cache_dir() / "compiled"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def trim_cache(folder: Path, most_bytes: int) -> None:
    """Delete the least recently used programs until the rest fit.

    JAX's own limit reads the whole folder again for every program that it compiles.
    """
    with contextlib.suppress(OSError):  # There is no cache yet, or another process is trimming it.
        files = [(entry.stat(), entry.path) for entry in os.scandir(folder) if entry.name.endswith("-cache")]
        for facts, path in sorted(files, key=lambda file: -file[0].st_atime):
            most_bytes -= facts.st_size
            if most_bytes < 0:
                Path(path).unlink()


def padded_range(start: int, size: int, count: int) -> np.ndarray:
    """`size` indices from `start`, with the last of `count` rows repeated, so that calls share one shape."""
    import numpy as np

    return np.minimum(start + np.arange(size), count - 1)


def shared_size(size: int, least_step: int = 1) -> int:
    """Rounded up to one of eight sizes an octave, so that similar arrays share a compiled program."""
    step = max(least_step, 1 << max(size.bit_length() - 4, 0))
    return -(-size // step) * step


def keep_freed_memory() -> None:
    """Stop glibc from giving XLA's scratch buffers back, only to fault them in at the next step."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 << 20)
        ctypes.CDLL(None).mallopt(trim_threshold, 128 << 20)


def prepare_for_training() -> None:
    """One JAX device for each core, and the caches. A choice that the user has already made stands."""
    import jax

    use_compilation_cache()
    keep_freed_memory()
    chosen = jax.config.values["jax_num_cpu_devices"] > 0 or "device_count" in os.environ.get("XLA_FLAGS", "")
    if not chosen:
        with contextlib.suppress(RuntimeError):  # JAX has already started, and keeps its devices.
            jax.config.update("jax_num_cpu_devices", cores())


def on_cpu() -> bool:
    import jax

    return jax.default_backend() == "cpu"


def compiler_options() -> dict[str, bool | int | str]:
    """For programs built on the fast layers. They only affect speed, so any that XLA lacks are left out."""
    import jax

    options = dict(_CPU_OPTIONS) if on_cpu() else {}
    if jax.config.values["jax_disable_most_optimizations"]:
        options.pop("xla_backend_optimization_level", None)
    return {name: value for name, value in options.items() if _xla_accepts(name, value)}


@functools.cache
def _xla_accepts(name: str, value: bool | int | str) -> bool:
    import jax

    try:
        jax.jit(lambda: None, compiler_options={name: value}).lower().compile()
    except jax.errors.JaxRuntimeError, ValueError:
        return False
    return True
