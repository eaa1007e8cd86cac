"""Sampling rates: as a header states them, as a time column shows them, and reconciled."""

import math
import re
from collections.abc import Callable, Iterable

import numpy as np

from bearingjax.errors import InputError
from bearingjax.io import names
from bearingjax.io.channel import Rates

# A number without a unit is in Hz or seconds only if that gives at least this rate. Below it, kHz or
# milliseconds are as likely.
LOWEST_WITHOUT_UNIT = 200.0
_AGREEMENT = 0.005

_GROUPED = r"[1-9]\d{0,2}(?:[\u00a0\u202f ,.']\d{3})+(?!\d)"
_VALUE = (
    r"\s*(?:(?:in )?[(\[]?(?P<before>[a-zµμ/]{1,12})[)\]]?)?[\s:=,;|\"]+"
    rf"(?P<number>{_GROUPED}(?![.,]\d|e)|\d*[.,]?\d+(?:e[-+]?\d+)?)[\s,;\"(\[]*(?P<after>[a-zµμ/]*)"
)
_RATE = re.compile(
    r"(?:sampl\w* ?(?:rate|freq\w*)|samples per second|scan ?rate|abtast(?:rate|frequenz)|\b(?:fs|sr|srate)\b"
    rf"|^\W*rate\b){_VALUE}",
    re.IGNORECASE,
)
_STEP = re.compile(
    r"(?:(?:sampl\w*|time|x axis|wf) ?(?:interval|period|step|increment)|\bdelta ?[tx]\b|\bdt\b)" + _VALUE,
    re.IGNORECASE,
)


def stated_rates(lines: Iterable[str]) -> Rates:
    """The rates in lines such as `Sample rate: 25.6 kHz`, `fs=12000` or `dt (ms);0,05`."""
    rates: Rates = {}
    steps: Rates = {}  # often printed with few digits, so a stated rate goes first
    for line in lines:
        for pattern, found, to_hertz in ((_RATE, rates, _rate_in_hertz), (_STEP, steps, _step_in_hertz)):
            match = pattern.search(line.replace("_", " "))
            if match and (hertz := to_hertz(match["number"], f"{match['before'] or ''} {match['after']}")):
                found[repr(" ".join(line.split()))] = tidy(hertz)
    return rates | steps


def _rate_in_hertz(number: str, unit: str) -> float | None:
    unit = unit.lower()
    if re.search(r"\bk(hz|sa?/s|sps)?\b", unit):
        return 1e3 * parse_number(number)
    if re.search(r"\b(mhz|msa?/s)\b", unit):
        return 1e6 * parse_number(number)
    hertz = parse_number(number, grouped=True)
    return hertz if hertz >= LOWEST_WITHOUT_UNIT or re.search(r"hz|/s|sps", unit) else None


def _step_in_hertz(number: str, unit: str) -> float | None:
    return hertz_from_step(parse_number(number), names.seconds_in(unit))


def parse_number(text: str, grouped: bool = False) -> float:
    """With a decimal point or comma. `grouped` reads 25,600 and 25.600 as thousands, as rates are."""
    if grouped and re.fullmatch(rf"{_GROUPED}([.,]\d{{1,2}})?", text):
        text = re.sub(r"\D(?=\d{3})", "", text)
    return float(re.sub(r"\s", "", text).replace(",", "."))


def hertz_from_step(step: float, unit_seconds: float | None) -> float | None:
    if not step > 0:
        return None
    hertz = 1 / (step * (unit_seconds or 1))
    return hertz if unit_seconds or hertz >= LOWEST_WITHOUT_UNIT * (1 - _AGREEMENT) else None


def tidy(hertz: float, tolerance: float = 1e-5) -> float:
    """The roundest number within the tolerance, so that one rig's files share one rate."""
    rounded = (float(f"{hertz:.{digits}g}") for digits in range(1, 18))
    return next(value for value in rounded if math.isclose(value, hertz, rel_tol=tolerance))


def even_step(times: np.ndarray, name: str, place: Callable[[int], str]) -> tuple[float, float] | None:
    """The step of a time or index column and its relative error, or None if the column hardly moves.

    A printed clock is rounded, so single steps vary. A gap shows as an offset that lasts.
    """
    steps = np.diff(times)
    if (steps < 0).any():
        raise InputError(f"{place(int(np.argmax(steps < 0)) + 1)}: {name} goes backwards")
    # A clock coarser than the samples is right in the middle of each run of equal times, except in the
    # first and last, which are cut short.
    edges = np.flatnonzero(np.r_[steps.all(), steps > 0, steps.all()])
    ticks, middles = edges[:-1], (edges[:-1] + edges[1:]) / 2
    if len(ticks) < 2:
        return None
    rows, elapsed = middles - middles[0], times[ticks] - times[ticks[0]]
    offsets = elapsed * (rows[-1] / elapsed[-1]) - rows
    width = min(64, len(ticks) // 10 + 1)
    sums = np.cumsum(np.pad(offsets, width, mode="edge"))
    shifts = np.abs(sums[2 * width :] - 2 * sums[width:-width] + sums[: -2 * width])[:-1] / width
    if shifts.max() > 0.75:
        worst = ticks[np.argmax(np.abs(np.diff(offsets)) * (shifts > 0.75)) + 1]
        raise InputError(f"{place(int(worst))}: {name} has a gap or repeats; samples must be evenly spaced")
    return elapsed[-1] / rows[-1], float(np.clip(np.ptp(offsets) / rows[-1], 1e-6, 5e-4))


def settle(found: Rates, given: float | None) -> float:
    """The one rate. A given rate must agree with the file, and decides if the file contradicts itself."""
    listing = " and ".join(f"{hertz:g} Hz by {source}" for source, hertz in list(found.items())[:3])
    if given is None and not found:
        raise InputError("it states no sampling rate and has no time column with a unit; give --rate in Hz")
    rate = next(iter(found.values())) if given is None else given
    if not (math.isfinite(rate) and rate > 0):
        raise InputError(f"the rate must be a positive number of Hz, not {rate:g}")
    agrees = [math.isclose(hertz, rate, rel_tol=_AGREEMENT) for hertz in found.values()]
    if given is None and not all(agrees):
        raise InputError(f"its rates conflict: {listing}; choose one with --rate")
    if found and not any(agrees):
        raise InputError(f"the given rate of {rate:g} Hz conflicts with the file's: {listing}")
    return float(rate)
