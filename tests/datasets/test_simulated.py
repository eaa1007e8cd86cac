import numpy as np
import pytest
import scipy.stats

from bearingjax.datasets import simulated
from bearingjax.errors import InputError


def distinct(records, field):
    return list(dict.fromkeys(getattr(record, field) for record in records))


@pytest.mark.parametrize(
    ("task", "labels", "specimens", "conditions", "seconds"),
    [
        ("nine", 9, 9, 4, 15),
        ("ten", 10, 10, 4, 10),
        ("four", 4, 10, 4, 10),
        ("bearings", 3, 18, 4, 10),
        ("three", 3, 15, 4, 8),
        ("wheelset", 8, 8, 1, 40),
    ],
)
def test_every_specimen_runs_in_every_condition(task, labels, specimens, conditions, seconds):
    records = simulated.load(task)
    counts = [len(distinct(records, field)) for field in ("label", "specimen", "condition", "name")]
    assert counts == [labels, specimens, conditions, specimens * conditions]
    assert {(record.seconds, record.signal.dtype.name) for record in records} == {(seconds, "float32")}


def test_the_default_is_the_first_papers_rig_and_never_changes():
    records = simulated.load("")
    assert distinct(records, "condition") == ["N15_M07_F10", "N09_M07_F10", "N15_M01_F10", "N15_M07_F04"]
    assert distinct(records, "label")[::4] == ["healthy", "outer-1", "inner+outer-3"]
    for record, again in zip(records, simulated.load("nine"), strict=True):
        np.testing.assert_array_equal(record.signal, again.signal)


def test_the_level_does_not_give_the_clean_tasks_label_away():
    records = simulated.load("three")
    levels = [[r.signal.std() for r in records if r.label == label] for label in distinct(records, "label")]
    assert scipy.stats.kruskal(*levels).pvalue > 0.05


def test_a_mistyped_task_is_named():
    with pytest.raises(InputError, match="did you mean 'wheelset'"):
        simulated.load("wheelsets")
