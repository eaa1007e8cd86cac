import numpy as np
import pytest
from sklearn import metrics as reference

from bearingjax import metrics

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def classified(seed, classes=5, windows=300):
    rng = np.random.default_rng(seed)
    labels = rng.choice(classes, windows, p=rng.dirichlet(np.full(classes, 8)))
    # Rounding makes ties, which a ROC curve must treat as one threshold.
    scores = 1 + np.round(3 * rng.random((windows, classes)) + np.eye(classes)[labels])
    return labels, scores / scores.sum(1, keepdims=True)


@pytest.mark.parametrize("seed", range(4))
def test_agrees_with_scikit_learn(seed):
    labels, probabilities = classified(seed)
    predictions = probabilities.argmax(1)
    confusion = metrics.confusion_matrix(labels, predictions, 5)
    precision, recall, f1, _ = reference.precision_recall_fscore_support(labels, predictions, average=None)
    np.testing.assert_array_equal(confusion, reference.confusion_matrix(labels, predictions))
    for ours, theirs in [
        (metrics.accuracy(confusion), reference.accuracy_score(labels, predictions)),
        (metrics.balanced_accuracy(confusion), reference.balanced_accuracy_score(labels, predictions)),
        (metrics.macro_f1(confusion), reference.f1_score(labels, predictions, average="macro")),
        (metrics.class_precision(confusion), precision),
        (metrics.class_recall(confusion), recall),
        (metrics.class_f1(confusion), f1),
        (
            metrics.macro_auroc(labels, probabilities),
            reference.roc_auc_score(labels, probabilities, multi_class="ovr"),
        ),
        (
            metrics.roc_curve(labels == 2, probabilities[:, 2]),
            reference.roc_curve(labels == 2, probabilities[:, 2], drop_intermediate=False)[:2],
        ),
    ]:
        np.testing.assert_allclose(ours, theirs)


def test_a_class_with_no_true_window_is_left_out():
    labels, predictions = np.array([0, 0, 1, 1], np.int8), np.array([0, 2, 0, 0], np.int8)
    confusion = metrics.confusion_matrix(labels, predictions, 20)
    np.testing.assert_allclose(metrics.class_f1(confusion)[:3], [0.4, 0, np.nan])
    assert metrics.macro_f1(confusion) == reference.f1_score(
        labels, predictions, labels=[0, 1], average="macro"
    )
    assert np.isnan(metrics.class_auroc(labels, np.eye(3)[predictions])).tolist() == [False, False, True]


def test_leading_axes_are_a_batch():
    batch = np.random.default_rng(0).integers(0, 9, (2, 3, 4, 4))
    for metric in (metrics.class_f1, metrics.accuracy, metrics.balanced_accuracy, metrics.macro_f1):
        np.testing.assert_allclose(metric(batch)[1, 2], metric(batch[1, 2]))


def test_false_alarms_and_missed_faults():
    confusion = np.array([[5, 3, 2], [1, 8, 1], [4, 1, 5]])
    assert metrics.false_alarms(confusion, ["inner", "Normal", "outer"]) == 0.2
    assert metrics.missed_faults(confusion, ["inner", "Normal", "outer"]) == 0.2
    assert metrics.false_alarms(confusion, ["healthy", "inner", "outer"]) == 0.5
    assert metrics.missed_faults(confusion, ["healthy", "inner", "outer"]) == 0.25
    assert np.isnan(metrics.false_alarms(confusion, ["ball", "inner", "outer"]))
    assert np.isnan(metrics.missed_faults(confusion, ["ball", "inner", "outer"]))


def test_a_diverged_run_has_no_auroc():
    assert np.isnan(metrics.macro_auroc(np.array([0, 1]), np.full((2, 2), np.nan)))
