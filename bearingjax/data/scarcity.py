"""Scarcity as seconds of signal: a class with a twentieth of the data keeps a twentieth of its duration."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from bearingjax.data.splits import Segment, Segments, matching
from bearingjax.errors import InputError
from bearingjax.labels import part_and_size
from bearingjax.records import Record
from bearingjax.settings import Scarcity

# Mildest, middle and worst, from Table 6 of Yan et al. (2025).
_SINGLE_FAULT = [(0.20, 0.30), (0.10, 0.20), (0.05, 0.10)]
_COMPOUND_FAULT = [(0.15, 0.20), (0.10, 0.15), (0.05, 0.10)]


def severity_range(label: str, classes: Sequence[str]) -> tuple[float, float]:
    """The range of a class's share, by the rank of its size among the faults of the same part."""
    part, size = part_and_size(label)
    ranges = _COMPOUND_FAULT if "+" in part else _SINGLE_FAULT
    if size is None:
        return ranges[1]
    sizes = sorted(other for name, other in map(part_and_size, classes) if name == part and other is not None)
    if size == sizes[0]:
        return ranges[0]
    return ranges[2 if size == sizes[-1] and len(sizes) > 2 else 1]


def class_shares(
    classes: Sequence[str], healthy: Collection[str], scarcity: Scarcity, seed: int
) -> dict[str, float]:
    """The part of its signal that each class keeps."""
    rng = np.random.default_rng([seed, 1])
    shares = dict.fromkeys(classes, 1.0)
    if scarcity.by_severity:
        ranges = [(1, 1) if label in healthy else severity_range(label, classes) for label in classes]
        shares = {label: rng.uniform(*bounds) for label, bounds in zip(classes, ranges)}
    if scarcity.ratio > 1 and not scarcity.classes:
        raise InputError("scarcity.ratio needs scarcity.classes, the pattern of the classes to thin")
    shares |= dict.fromkeys(matching(classes, scarcity.classes, "scarcity"), 1 / scarcity.ratio)
    return shares | dict.fromkeys(matching(classes, scarcity.missing, "scarcity"), 0.0)


def thins_validation(scarcity: Scarcity) -> bool:
    return scarcity.validation and (scarcity.by_severity or scarcity.ratio > 1)


def make_scarce(
    records: Sequence[Record],
    segments: Segments,
    shares: Mapping[str, float],
    scarcity: Scarcity,
    min_segment: int,
    seed: int,
) -> Segments:
    """Thins the labelled signal that training and validation see. The test stays whole."""
    train = thin(records, segments.train, shares, min_segment, np.random.default_rng([seed, 2]))
    validation = [one for one in segments.validation if shares[records[one.record].label or ""]]
    if thins_validation(scarcity):
        validation = thin(records, validation, shares, min_segment, np.random.default_rng([seed, 5]))
    return segments._replace(train=train, validation=validation)


def thin(
    records: Sequence[Record],
    segments: Sequence[Segment],
    shares: Mapping[str, float],
    window: int,
    rng: np.random.Generator,
) -> list[Segment]:
    """Keep each class's share, in as many unbroken segments of `window` points or more as it fills."""
    kept = []
    for label, share in shares.items():
        own = [segment for segment in segments if records[segment.record].label == label]
        if share in (0, 1) or not own:
            kept += own if share else []
            continue
        target = share * sum(segment.points for segment in own)
        count = int(np.clip(target // window, 1, len(own)))
        chosen = [own[i] for i in sorted(rng.choice(len(own), count, replace=False))]
        spare = np.array([segment.points - window for segment in chosen])
        fraction = np.clip((target - count * window) / max(int(spare.sum()), 1), 0, 1)
        for segment, extra in zip(chosen, spare):
            points = window + int(fraction * extra)
            start = segment.start + int(rng.integers(segment.points - points + 1))
            kept.append(Segment(segment.record, start, start + points))
    return kept
