"""Work on every core, for NumPy code in calls so small that threads would only queue for Python's lock."""

import contextlib
import multiprocessing
import signal
from collections.abc import Iterator
from concurrent import futures

from bearingjax import runtime

_IDLE_SECONDS = 30  # after which a worker ends, even if its parent was killed
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@contextlib.contextmanager
def fresh_workers(most: int) -> Iterator[futures.Executor]:
    """At most a process a core. Each is a new interpreter, since a fork is unsafe once JAX has started.

    They take a third of a second to start, and do not run the user's script again.
    """
    import loky

    count = min(most, runtime.cores())
    pool: futures.Executor
    if count <= 1 or multiprocessing.current_process().daemon:  # A daemon may start no processes.
        pool = futures.ThreadPoolExecutor(1)
    else:
        pool = loky.ProcessPoolExecutor(count, timeout=_IDLE_SECONDS, initializer=_prepare, env=_ONE_THREAD)
    with pool, reporting_lost_workers():
        yield pool


@contextlib.contextmanager
def reporting_lost_workers() -> Iterator[None]:
    try:
        yield
    except futures.BrokenExecutor as error:
        raise OSError("a worker process was killed, perhaps for want of memory") from error


def leave_interruptions_to_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _prepare() -> None:
    leave_interruptions_to_parent()
    runtime.keep_freed_memory()
