"""A bearing's fault orders, from its type, its geometry or a text."""

import csv
import functools
import math
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from bearingjax.errors import InputError, unknown

SYNTAX = (
    "a type such as 6205; balls=9,ball_diameter=7.94,pitch_diameter=39.04; or orders such as "
    "bpfo=3.58,bpfi=5.42,bsf=2.36,ftf=0.4"
)
# Each field's spellings, without case, spaces and punctuation.
FIELDS = {
    "inner": r"inner",
    "outer": r"outer",
    "ball": r"ball|2x?bsf|bsfx?2",
    "cage": r"cage",
    "bpfi": r"bpfi",
    "bpfo": r"bpfo",
    "bsf": r"bsf",
    "ftf": r"ftf",
    "balls": r"((number|no|num|n)(of)?)?(balls|rollers|(rolling)?elements)|n|nb|z",
    "ball_diameter": r"(ball|roller|(rolling)?element)dia(m|meter)?|bd",
    "pitch_diameter": r"pitch((circle)?dia(m|meter)?)?|pd|pcd",
    "contact_angle": r"(contact)?angle|contact(degrees)?",
    "turning": r"(turning|rotating)(ring)?",
    "ratio": r"ratio",
    "rpm": r"rpm",
}
# A damaged ball strikes both races in each spin.
_TEXTBOOK_NAMES = {"bpfi": ("inner", 1), "bpfo": ("outer", 1), "bsf": ("ball", 2), "ftf": ("cage", 1)}
_GEOMETRY = ("balls", "ball_diameter", "pitch_diameter")
_LEAST_FILL = 0.2  # of the pitch circle; real bearings' balls fill half of it or more
_HIGHEST_CAGE = 5  # a planet's cage reaches about 4 times its carrier's speed
_HIGHEST_USUAL_ORDER = 50
_IN_HZ = "if they are in Hz, add the speed at which they hold, as in rpm=1500"


class Bearing(NamedTuple):
    """Impacts in one turn of the shaft for a defect on each part; NaN where that is not known.

    In the textbooks' names they are BPFI, BPFO, twice the BSF, and FTF.
    """

    inner: float
    outer: float
    ball: float
    cage: float

    @classmethod
    def from_geometry(
        cls, balls: int, ball_diameter: float, pitch_diameter: float, contact_degrees: float = 0.0
    ) -> Bearing:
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

    @property
    def known(self) -> tuple[str, ...]:
        """The parts whose orders are known."""
        return tuple(part for part, order in zip(self._fields, self) if not math.isnan(order))

    @property
    def outer_ring_turns(self) -> bool:
        """Whether the cage's order shows that the outer ring is the one at the shaft's speed."""
        return self.cage > 0.5 and math.isclose(
            self.cage, self.inner / (self.inner + self.outer), rel_tol=0.03
        )

    def with_turning_outer_ring(self) -> Bearing:
        """The same bearing with its inner ring fixed. Only the cage's order changes."""
        if math.isnan(self.cage):
            return self._replace(cage=self.inner / (self.inner + self.outer))
        return self._replace(cage=max(self.cage, 1 - self.cage))

    def complete(self, user: str) -> Bearing:
        """The bearing itself, or an error if `user`, such as `the simulator`, would lack an order."""
        if missing := [part for part in self._fields if part not in self.known]:
            raise InputError(f"{user} needs all four fault orders; this bearing lacks {', '.join(missing)}")
        return self


Catalogue = Mapping[str, Bearing]


def parse_bearings(text: str, catalogue: Catalogue | None = None) -> dict[str, Bearing]:
    """The bearings at a point, as in `6205 + 6203`, each under its own text. See `parse_bearing`."""
    between = r"(?<!=)\+" if "=" in text else r"\+|(?:[,;/&]| and )(?=\s*(?:[A-Za-z]+ )?\d{4})"
    return {name.strip(): _parse_one(name.strip(), catalogue or {}) for name in re.split(between, text)}


def parse_bearing(text: str, catalogue: Catalogue | None = None) -> Bearing:
    """One bearing, in any of these forms. The types in `catalogue` come before the built-in ones.

        SKF 6205-2RS
        balls=9,ball_diameter=7.94,pitch_diameter=39.04,contact_angle=0
        bpfi=5.4,bpfo=3.6,bsf=2.35,ftf=0.4        or some of them
        inner=5.4,outer=3.6,ball=4.7,cage=0.4     or some of them

    Each may be followed by `turning=outer`, and by `ratio=`, the bearing's turns in one turn of the shaft
    whose speed is given. With `rpm=`, orders are read as Hz at that speed.
    """
    bearings = set(parse_bearings(text, catalogue).values())
    if len(bearings) > 1:
        raise InputError(f"{text!r} names {len(bearings)} bearings, and only one can be used here")
    return bearings.pop()


def from_fields(name: str, fields: Mapping[str, str]) -> Bearing:
    """The bearing that texts under the names of `FIELDS` describe. Orders come before geometry."""
    numbers = {field: _number(field, text) for field, text in fields.items() if field != "turning"}
    orders = {}
    for field, number in numbers.items():
        part, strikes = _TEXTBOOK_NAMES.get(field, (field, 1))
        if part in orders:
            raise InputError(f"the {part} order is given twice")
        if part in Bearing._fields:
            if "hz" in fields[field].lower() and "rpm" not in numbers:
                raise InputError(f"orders are multiples of the shaft's speed; {_IN_HZ}")
            orders[part] = number * strikes / (numbers.get("rpm", 60) / 60)
    if "rpm" in numbers and not orders:
        raise InputError("rpm= is only for fault frequencies in Hz")
    has_size = not numbers.keys().isdisjoint(_GEOMETRY[1:])
    if numbers.keys() >= set(_GEOMETRY) or not orders or (has_size and orders.keys() == {"ball"}):
        bearing = _from_sizes(numbers, fields)._replace(**orders)
    else:
        bearing = Bearing(*(orders.get(part, math.nan) for part in Bearing._fields))
    if bearing.cage > _HIGHEST_CAGE:
        raise InputError(f"no cage turns {bearing.cage:g} times in a turn of the shaft; {_IN_HZ}")
    for doubt in _doubts(bearing, "bsf" in fields) if orders else ():
        _warn_once(f"bearing {name!r}: {doubt}")
    return _as_mounted(bearing, fields)


def _parse_one(text: str, catalogue: Catalogue) -> Bearing:
    name, *pairs = re.split(r"(?<![\w.])((?:2x?)?[a-z][\w-]{0,30})\s*=", text, flags=re.IGNORECASE)
    fields: dict[str, str] = {}
    try:
        for key, value in zip(pairs[::2], pairs[1::2]):
            plain = re.sub(r"[\W_]", "", key.lower())
            field = next((field for field, spelling in FIELDS.items() if re.fullmatch(spelling, plain)), None)
            if field is None:
                raise unknown("name", key.lower(), FIELDS)
            if field in fields:
                raise InputError(f"{field} is given twice; join several bearings with +")
            fields[field] = value.strip(",; \t")
        if fields.keys() - {"turning", "ratio"}:
            return from_fields(text, fields)
        return _as_mounted(_look_up(name.strip(",; "), catalogue), fields)
    except InputError as error:
        raise InputError(f"bearing {text!r}: {error}") from None


def _number(field: str, text: str) -> float:
    """With a decimal point or comma, and perhaps a unit."""
    match = re.fullmatch(r"\+?(\d*[.,]?\d+(?:e[-+]?\d\d?)?)\D*", text, re.IGNORECASE)
    number = float(match[1].replace(",", ".")) if match else math.nan
    if field == "contact_angle":
        if not number <= 90:
            raise InputError(f"the contact angle must be 0 to 90 degrees, not {text!r}")
    elif not 0 < number < math.inf:
        raise InputError(f"{field} must be a positive number, not {text!r}")
    return number


def _from_sizes(numbers: Mapping[str, float], fields: Mapping[str, str]) -> Bearing:
    if missing := [field for field in _GEOMETRY if field not in numbers]:
        raise InputError(f"give fault orders, or the whole geometry, which lacks {', '.join(missing)}")
    balls, ball, pitch = (numbers[field] for field in _GEOMETRY)
    if not balls.is_integer():
        raise InputError(f"the number of balls must be whole, not {balls:g}")
    if not _LEAST_FILL < balls * ball / (math.pi * pitch) <= 1:
        raise InputError(
            f"{balls:g} balls of {fields['ball_diameter']} do not suit a pitch diameter of "
            f"{fields['pitch_diameter']}; count one row, and give both diameters in one unit"
        )
    return Bearing.from_geometry(int(balls), ball, pitch, numbers.get("contact_angle", 0.0))


def _as_mounted(bearing: Bearing, fields: Mapping[str, str]) -> Bearing:
    ring = fields.get("turning", "inner").lower().removesuffix(" ring")
    if ring not in ("inner", "outer"):
        raise InputError(f"turning must be inner or outer, not {ring!r}")
    bearing = bearing.with_turning_outer_ring() if ring == "outer" else bearing
    ratio = _number("ratio", fields.get("ratio", "1"))
    return Bearing(*(order if math.isnan(order) else order * ratio for order in bearing))


def _doubts(bearing: Bearing, bsf_given: bool) -> Iterator[str]:
    """What kinematics says against these orders. A comparison with an unknown one is false."""
    inner, outer, ball, cage = bearing
    if cage >= 1:
        yield f"a cage order over 1 means a planet or a faster shaft, and these orders are taken so; {_IN_HZ}"
    elif math.isnan(cage) and any(order > _HIGHEST_USUAL_ORDER for order in bearing):
        yield f"only the largest bearings have such orders; {_IN_HZ}"
    if inner < outer:
        yield "the inner order (BPFI) of a bearing is never below the outer (BPFO); are they swapped?"
    elif inner > outer:
        # The races give the ball's size, and with the cage the rings' speed. That fixes the ball's order, but
        # for the cosine of the contact angle.
        size = (inner - outer) / (inner + outer)
        speed = 1 if math.isnan(cage) or bearing.outer_ring_turns else cage * (inner + outer) / outer
        expected = speed * (1 - size**2) / size
        if ball < 0.58 * expected and not bsf_given and not cage >= 1:
            yield f"ball is twice the BSF, about {expected:.3g}; for a BSF write bsf={ball:g}"
        elif ball > 1.5 * expected and bsf_given:
            yield f"the BSF should be about {expected / 2:.3g}; if {ball / 2:g} is twice it, call it ball"


@functools.cache
def _warn_once(message: str) -> None:
    print(message, file=sys.stderr)


@functools.cache
def _runs(text: str) -> list[str]:
    """Of digits or of letters."""
    return re.findall(r"\d+|[^\W\d_]+", text.lower())


def _holds(text: str, designation: str) -> bool:
    """`SKF 6205-2RS` holds `6205`, and `nu 205 E` holds `NU205`; `62050` and `NU2205` hold neither."""
    runs = _runs(designation)
    if not runs or "".join(runs) not in "".join(_runs(text)):  # quick, for a catalogue of thousands
        return False
    before = r"(?<!\d)" if runs[0].isdigit() else r"(?<![^\W\d_])"
    after = r"(?!\d)" if runs[-1].isdigit() else ""
    return bool(re.search(before + r"[\W_]*".join(runs) + after, text, re.IGNORECASE))


def _look_up(text: str, own: Catalogue) -> Bearing:
    """The longest of the user's types that the text holds, or one that holds it, or else a built-in one."""
    if held := [name for name in own if _holds(text, name)]:
        return own[max(held, key=len)]
    holding = [name for name in own if _holds(name, text)]
    if len({own[name] for name in holding}) > 1:
        raise InputError(f"it may be {' or '.join(holding[:5])}; give the whole name")
    if holding:
        return own[holding[0]]
    if held := [name for name in CATALOGUE if _holds(text, name)]:
        return CATALOGUE[max(held, key=len)]
    raise InputError(
        f"it is not in the catalogue ({'yours, or ' if own else ''}{', '.join(CATALOGUE)}); give "
        "balls=...,ball_diameter=...,pitch_diameter=... or its orders as bpfo=...,bpfi=...,bsf=...,ftf=..."
    )


def _built_in() -> dict[str, Bearing]:
    _, *lines = Path(__file__).with_suffix(".csv").read_text("utf-8").splitlines()
    return {
        row["type"]: from_fields(row["type"], {field: row[field] for field in FIELDS if row.get(field)})
        for row in csv.DictReader(lines)
    }


CATALOGUE = _built_in()
