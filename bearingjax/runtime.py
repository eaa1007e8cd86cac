"""How this process uses its machine: caches, cores and compiler options."""

import contextlib
import ctypes
import os
import platform
from pathlib import Path


def cache_dir() -> Path:
    """Where compiled programs, downloads and prepared data sets are kept."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "bearingjax"
    return Path(os.environ.get("BEARINGJAX_CACHE") or default)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def use_compilation_cache() -> None:
    import jax

    if not jax.config.values["jax_compilation_cache_dir"]:
        jax.config.update("jax_compilation_cache_dir", str(cache_dir() / "compiled"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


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
    """For programs built on the fast layers."""
    if not on_cpu():
        return {}
    return {
        "xla_cpu_prefer_vector_width": 512,
        # This pass drops optimisation barriers before fusion, which is where the layers need them.
        "xla_disable_hlo_passes": "cse_barrier_expander",
    }
