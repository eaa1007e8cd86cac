"""Reading and judging many files on all cores."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from typing import Any

from bearingjax import processes, runtime

_MEMORY_BYTES = 4 << 30  # for all workers together
_MEMORY_PER_FILE_BYTE = 16
_LARGEST_CHUNK = 4  # items in one message to a worker

_function: Callable[[Any], Any]  # in a forked worker


def map_on_cores[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], largest_file_bytes: int = 0
) -> Iterator[Result]:
    """`function` of each item, in order. Items and results must pickle; `function` need not.

    Workers are forked, which takes milliseconds, where that is safe: on Linux, before JAX starts its threads.
    Elsewhere they are threads. There are fewer of them if the files are large.
    """
    fit_in_memory = _MEMORY_BYTES // max(_MEMORY_PER_FILE_BYTE * largest_file_bytes, 1)
    workers = min(len(items), fit_in_memory, runtime.cores()) if len(items) > 1 else 1
    if workers <= 1:
        yield from map(function, items)
        return

    chunk = min(len(items) // (4 * workers), _LARGEST_CHUNK)
    if chunk or "jax" in sys.modules:  # What the first item imports, caches and compiles serves all workers.
        yield function(items[0])
        items = items[1:]
    pool: futures.Executor
    if sys.platform == "linux" and "jax" not in sys.modules:
        pool = futures.ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _adopt, (function,))
        function = _call
    else:
        pool = futures.ThreadPoolExecutor(workers)
    try:
        with runtime.one_blas_thread(), processes.reporting_lost_workers():
            yield from pool.map(function, items, chunksize=max(chunk, 1))
    finally:
        pool.shutdown(cancel_futures=True)


def _adopt(function: Callable[[Any], Any]) -> None:
    global _function
    _function = function
    processes.leave_interruptions_to_parent()
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A worker that outlived a killed parent would wait for ever, and hold on to its locks."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _call(item: Any) -> Any:
    return _function(item)
