"""SMOTE and ADASYN: new windows between neighbours, until every class is as large as the largest."""

import numpy as np

NEIGHBOURS = 5


def smote(windows: np.ndarray, labels: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The new windows and their labels (Chawla et al. 2002)."""
    return _interpolate(windows, labels, np.zeros(len(labels)), seed)


def adasyn(windows: np.ndarray, labels: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """As `smote`, but starting more often from windows among other classes (He et al. 2008)."""
    return _interpolate(windows, labels, (labels[_nearest(windows)] != labels[:, None]).sum(axis=1), seed)


def _nearest(windows: np.ndarray) -> np.ndarray:
    """Each window's nearest others; a lone window is its own neighbour, and so is repeated."""
    from sklearn.neighbors import NearestNeighbors

    if len(windows) == 1:
        return np.zeros((1, 1), int)
    return NearestNeighbors(n_neighbors=min(NEIGHBOURS, len(windows) - 1)).fit(windows).kneighbors()[1]


def _interpolate(
    windows: np.ndarray, labels: np.ndarray, difficulty: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    # imbalanced-learn is not used: it fails on small or well-separated classes, and misses the total.
    rng = np.random.default_rng([seed, 3])
    classes, counts = np.unique(labels, return_counts=True)
    missing = counts.max() - counts
    made = [windows[:0]]
    for label, count in zip(classes[missing > 0], missing[missing > 0]):
        own, hard = windows[labels == label], difficulty[labels == label]
        origins = rng.choice(len(own), count, p=hard / hard.sum() if hard.any() else None)
        nearest = _nearest(own)
        partners = nearest[origins, rng.integers(nearest.shape[1], size=count)]
        made.append(own[origins] + rng.random((count, 1), np.float32) * (own[partners] - own[origins]))
    return np.concatenate(made), np.repeat(classes, missing)
