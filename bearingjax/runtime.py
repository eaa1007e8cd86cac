"""Process-wide set-up that must come before JAX's first computation."""

import os
from pathlib import Path


def cache_dir() -> Path:
    """Where compiled programs, downloads and prepared data sets are kept."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "bearingjax"
    return Path(os.environ.get("BEARINGJAX_CACHE") or default)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def use_compilation_cache() -> None:
    import jax

    if not jax.config.jax_compilation_cache_dir:
        jax.config.update("jax_compilation_cache_dir", str(cache_dir() / "compiled"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
