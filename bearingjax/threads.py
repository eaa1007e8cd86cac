"""Work on every core, for functions that let go of Python's lock: NumPy's, SciPy's and JAX's."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from bearingjax import runtime


def in_threads[T, R](function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """A lazy `map` on every core. The first item goes alone, so that it alone compiles."""
    yield from map(function, items[:1])
    if len(items) > 1:
        with runtime.one_blas_thread(), ThreadPoolExecutor(runtime.cores()) as pool:
            yield from pool.map(function, items[1:])


def in_chunks(
    function: Callable[[np.ndarray], Any], count: int, size: int, label: str = "", pad: bool = True
) -> np.ndarray:
    """The `count` rows that `function(indices)` gives, on every core and in calls of at most `size`.

    With `pad`, the last call is as large as the others, so that it shares their compiled program. With a
    label, work that takes a while shows its progress.
    """
    chunks = [
        runtime.padded_range(start, size if pad else min(size, count - start), count)
        for start in range(0, count, size)
    ]
    done = in_threads(lambda indices: np.asarray(function(indices)), chunks)
    if label:
        from tqdm import tqdm

        done = iter(tqdm(done, label, len(chunks), leave=False, delay=2, mininterval=1))
    return np.concatenate(list(done))[:count]
