"""The choice between the fast and the plain path, and the barriers that steer XLA on the fast one."""

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager

import jax

from bearingjax import runtime

# Part of the key of `jax.jit`'s caches, so a function traced on one path is traced again on the other.
_PLAIN = jax.make_user_context(False)


def plain_layers() -> AbstractContextManager[None]:
    """A context in which every layer is ordinary `lax` operations, with the same parameters and results.

    The plain path has no barriers and no custom gradients, so it takes a symbolic batch size and
    forward-mode differentiation. It trains several times more slowly on a CPU.
    """
    return _PLAIN(True)


def sped_up_by[**P, T](fast: Callable[P, T]) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Decorates a plain function, so that `fast` is called in its place outside `plain_layers()`."""

    def decorate(plain: Callable[P, T]) -> Callable[P, T]:
        @functools.wraps(plain)
        def either(*args: P.args, **kwargs: P.kwargs) -> T:
            return (plain if _PLAIN.value else fast)(*args, **kwargs)

        return either

    return decorate


def tuned_for_cpu() -> bool:
    return runtime.on_cpu() and not _PLAIN.value


def materialize[T](values: T) -> T:
    """Keep XLA on a CPU from fusing across this point, where the fused loop would not vectorise."""
    return jax.lax.optimization_barrier(values) if tuned_for_cpu() else values


def rearranged(x: jax.Array, *axes: int) -> jax.Array:
    """A transpose that moves the values. Unless the barrier is flat, XLA only relabels them."""
    x = x.transpose(axes)
    return materialize(x.ravel()).reshape(x.shape)


def rows(x: jax.Array) -> jax.Array:
    """[channels, ...] as a row for each channel. Loops along these vectorise whatever the batch size."""
    return x.reshape(len(x), -1)
