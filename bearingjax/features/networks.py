"""Feature matrices and networks of frequency bands, after the paper on data dynamic networks.

A sample is nine frames of one recording. The rows of its matrices are frames, the columns mostly bands.
"""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from bearingjax.errors import InputError, lookup
from bearingjax.features import bands, hilbert
from bearingjax.features.embedding import as_signals, check_counts
from bearingjax.features.rqa import MEASURES, recurrence_plot, rqa

ROWS = 8
_RADIUS = 0.7  # deviations of a frame
_FLAT = 1e-10  # a band with less of the power than this holds only float32's rounding errors
_PLOT_POINTS = 256


def sample_length(frame: int) -> int:
    """The points in nine frames that overlap by 0.6."""
    check_counts(bands.shortest_frame(), frame=frame)
    return frame + ROWS * bands.hop(frame)


def _deviations(values: jax.Array) -> jax.Array:
    """Scaled so that a dot product is a Pearson correlation; zero if flat beside a signal of power 1."""
    centred = bands.centre(values)
    spread = (centred**2).sum(-1, keepdims=True)
    varies = spread > _FLAT * ((values**2).sum(-1, keepdims=True) + values.shape[-1])
    return jnp.where(varies, centred * jax.lax.rsqrt(jnp.where(varies, spread, 1)), 0)


def _energy(frames: jax.Array, top: float) -> jax.Array:
    return jnp.log10(bands.band_powers(frames[..., :ROWS, :], top) + _FLAT)


def _rate(frames: jax.Array, top: float) -> jax.Array:
    # Under jit, the other measures are never computed.
    return rqa(frames[..., :ROWS, :], radius=_RADIUS, relative=True).rr[..., None]


def _measures(frames: jax.Array, top: float) -> jax.Array:
    found = rqa(frames[..., :ROWS, :], radius=_RADIUS, relative=True)
    found = found._replace(
        **{name: jnp.log1p(getattr(found, name)) for name in ("l", "lmax", "tt")},  # these have long tails
        trend=found.trend * frames.shape[-1],  # a slope per lag would drown in a batch norm's epsilon
    )
    return jnp.stack([getattr(found, name) for name in MEASURES], -1)


def _dynamic_network(frames: jax.Array, top: float) -> jax.Array:
    amplitudes = jnp.sqrt(bands.power_spectrum(frames))
    shapes = [_deviations(amplitudes[..., bins]) for bins in bands.band_bins(frames.shape[-1], top)]
    return jnp.stack([(shape[..., :-1, :] * shape[..., 1:, :]).sum(-1) for shape in shapes], -1)


KINDS: dict[str, tuple[Callable[[jax.Array, float], jax.Array], ...]] = {
    "energy": (_energy,),
    "recurrence": (_energy, _rate),
    "recurrence_all": (_energy, _measures),
    "network": (_dynamic_network,),
    "coupled": (_energy, _rate, _dynamic_network),
}


def feature_matrices(
    samples: ArrayLike, kind: str, frame: int, band: tuple[float, float] | None = None, top: float = 1.0
) -> jax.Array:
    """Matrices [..., 8, C] of samples [..., sample_length(frame)], whatever their gain and offset.

    C is 10 for "energy" and "network", 11 for "recurrence", 18 for "recurrence_all" and 21 for "coupled".
    `band` is a band-pass, and `top` is where the ten bands end, both in fractions of Nyquist.
    """
    lookup("kind of feature", kind, KINDS)
    signals = as_signals(samples)
    if signals.shape[-1] != sample_length(frame):
        raise InputError(
            f"with frames of {frame}, a sample has {sample_length(frame)} points, not {signals.shape[-1]}"
        )
    return _feature_matrices(signals, kind, frame, None if band is None else tuple(band), top)


@functools.partial(jax.jit, static_argnums=(1, 2, 3, 4))
def _feature_matrices(samples: jax.Array, kind: str, frame: int, band: tuple | None, top: float) -> jax.Array:
    if band is not None:
        samples = bands.band_pass(samples, band)
    frames = bands.frames(bands.unit_power(samples), frame)
    return jnp.concatenate([columns(frames, top) for columns in KINDS[kind]], -1)


def _products(nodes: jax.Array) -> jax.Array:
    return jnp.einsum("...it,...jt->...ij", nodes, nodes.conj(), precision="highest")


def _phase_locking(envelopes: jax.Array) -> jax.Array:
    return jnp.abs(_products(jnp.sign(hilbert.analytic(envelopes)))) / envelopes.shape[-1]


def _phase_lag(envelopes: jax.Array) -> jax.Array:
    """The weighted phase-lag index of Vinck et al. (2011)."""
    nodes = hilbert.analytic(envelopes)
    lead = (nodes[..., :, None, :] * nodes[..., None, :, :].conj()).imag
    total = jnp.abs(lead).sum(-1)
    return jnp.where(total > _FLAT**0.5, jnp.abs(lead.sum(-1)) / total, 0)  # no lag at all is not a lag


# Separate bands share no frequency, so their own phases cannot lock: those of their envelopes can.
EDGES: dict[str, Callable[[jax.Array], jax.Array]] = {
    "pearson": _products,
    "plv": _phase_locking,
    "wpli": _phase_lag,
}


def band_networks(signals: ArrayLike, frame: int, edge: str = "pearson", top: float = 1.0) -> jax.Array:
    """A network [..., T, 10, 10] for each frame of signals [..., L], with the bands as its nodes.

    An edge compares two bands' envelopes: "pearson", "plv" (phase-locking value) or "wpli" (weighted
    phase-lag index). No node has an edge to itself, and a flat band has none at all.
    """
    check_counts(bands.shortest_frame(top), frame=frame)
    return _band_networks(as_signals(signals), frame, lookup("edge", edge, EDGES), top)


@functools.partial(jax.jit, static_argnums=(1, 2, 3))
def _band_networks(
    signals: jax.Array, frame: int, edges: Callable[[jax.Array], jax.Array], top: float
) -> jax.Array:
    envelopes = bands.frames(bands.envelopes(bands.unit_power(signals), top), frame).swapaxes(-2, -3)
    networks = edges(_deviations(envelopes))
    return jnp.where(jnp.broadcast_to(np.eye(bands.BANDS, dtype=bool), networks.shape), 0, networks)


def node_strength(networks: ArrayLike) -> jax.Array:
    """The summed magnitude of each node's edges: [..., 10] from networks [..., 10, 10]."""
    return jnp.abs(jnp.asarray(networks)).sum(-1)


def describe(samples: ArrayLike, rate: float, frame: int, top: float = 1.0) -> dict[str, np.ndarray]:
    """The fields of a `NetworkExhibit`, but for its classes, from one sample a class [C, L]."""
    if not 0 < rate < np.inf:
        raise InputError(f"the sampling rate must be a positive number, not {rate}")
    signals = as_signals(samples)
    matrices = {
        kind: feature_matrices(signals, kind, frame, top=top) for kind in ("energy", "recurrence", "network")
    }
    hertz = np.fft.rfftfreq(frame, 1 / rate)
    short_frame = max(frame // 4, bands.shortest_frame(top))  # nine frames would make a coarse curve
    networks = band_networks(signals, short_frame, top=top)
    fields = {
        **matrices,
        "spectrum_hz": hertz,
        "spectra": bands.power_spectrum(bands.frames(signals, frame), rate).mean(-2),
        "recurrence_plots": recurrence_plot(signals[..., :_PLOT_POINTS], radius=_RADIUS, relative=True),
        "band_hz": [hertz[bins].mean() for bins in bands.band_bins(frame, top)],
        "edges": networks.mean(-3),
        "strength_seconds": (np.arange(networks.shape[-3]) * bands.hop(short_frame) + short_frame / 2) / rate,
        "strength": node_strength(networks),
    }
    return {name: np.asarray(value) for name, value in fields.items()}
