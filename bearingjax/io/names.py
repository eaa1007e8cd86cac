"""What the name and unit of a column say about it."""

import re

_SECONDS = {
    r"s|secs?|seconds?|sek\w*": 1.0,
    r"ms|msecs?|millis\w*": 1e-3,
    r"[uμ]s|[uμ]secs?|micros\w*": 1e-6,
    r"ns|nsecs?|nanos\w*": 1e-9,
    r"min|minutes?": 60.0,
}
_TIME_WORDS = r"t|time|times|timestamps?|stamp|datetime|elapsed|zeit|temps|tiempo|tempo"
_VIBRATION = r"\b(vib\w*|acc|accel\w*|acc[xyz]|beschl\w*)\b|(\s|^)(m?g|m s)$"
_OTHER_QUANTITY = (
    r"\b(temp|temperat\w*|rpm|speed|tach\w*|torque|force|load|current|pressure|humidity"
    r"|label|class|status|trigger|id)\b"
)


def words(name: str) -> list[str]:
    """`accelX (m/s^2)` gives accel, x, m, s, 2."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).casefold())


def seconds_in(unit: str) -> float | None:
    """The length of the last time unit that `unit` names."""
    found = [size for word in words(unit) for name, size in _SECONDS.items() if re.fullmatch(name, word)]
    return found[-1] if found else None


def means_time(name: str) -> bool:
    """True for `t` or `Time (ms)`, but not for `fan_time`, which may be a waveform."""
    rest = [word for word in words(name) if word != "in" and not seconds_in(word)]
    return bool(rest) and all(re.fullmatch(_TIME_WORDS, word) for word in rest)


def means_index(name: str) -> bool:
    return any(re.fullmatch(r"i|n|no|nr|idx|index|row|samples?|count(er)?|number", w) for w in words(name))


def means_vibration(name: str) -> bool:
    return bool(re.search(_VIBRATION, re.sub(r"( [2²]|²)$", "", " ".join(words(name)))))


def means_other_quantity(name: str) -> bool:
    return bool(re.search(_OTHER_QUANTITY, " ".join(words(name))))
