"""Bearing geometry, as the fault orders that it implies."""

import math
import re
from typing import NamedTuple

from bearingjax.errors import InputError


class Bearing(NamedTuple):
    """Impacts in one turn of the shaft for a defect on each part. `ball` is twice the spin order."""

    inner: float
    outer: float
    ball: float
    cage: float

    @classmethod
    def from_geometry(
        cls, balls: int, ball_diameter: float, pitch_diameter: float, contact_degrees: float = 0.0
    ) -> "Bearing":
        """Orders for a turning inner ring and a fixed outer ring. The diameters share one unit."""
        if balls < 3 or not 0 < ball_diameter < pitch_diameter:
            raise InputError("a bearing needs 3 or more balls, each smaller than the pitch diameter")
        ratio = ball_diameter / pitch_diameter * math.cos(math.radians(contact_degrees))
        return cls(
            inner=balls * (1 + ratio) / 2,
            outer=balls * (1 - ratio) / 2,
            ball=pitch_diameter / ball_diameter * (1 - ratio**2),
            cage=(1 - ratio) / 2,
        )


# The geometries that Case Western Reserve University publishes for its SKF bearings, in inches.
CATALOGUE = {
    "6203": Bearing.from_geometry(8, 0.2656, 1.122),
    "6205": Bearing.from_geometry(9, 0.3126, 1.537),
}


def parse_bearing(text: str) -> Bearing:
    """A catalogue type such as `6205` or `SKF 6205-2RS`, or `inner=5.4,outer=3.6,ball=4.7,cage=0.4`."""
    if "=" in text:
        return _parse_orders(text)
    number = re.search(r"\d{4,}", text)
    if number is None or number.group() not in CATALOGUE:
        raise InputError(
            f"bearing {text!r} is not in the catalogue ({', '.join(CATALOGUE)}); "
            "give its fault orders as inner=...,outer=...,ball=...,cage=..."
        )
    return CATALOGUE[number.group()]


def _parse_orders(text: str) -> Bearing:
    pairs = re.findall(r"([a-z]+)\s*=\s*(-?\d*[.,]?\d+)", text.lower())
    if sorted(part for part, _ in pairs) != sorted(Bearing._fields):
        raise InputError(f"fault orders {text!r} must give a number for each of inner, outer, ball and cage")
    bearing = Bearing(**{part: float(value.replace(",", ".")) for part, value in pairs})
    if min(bearing) <= 0 or bearing.cage >= 1:
        raise InputError(f"fault orders {text!r} must be positive multiples of the shaft speed, cage below 1")
    return bearing
