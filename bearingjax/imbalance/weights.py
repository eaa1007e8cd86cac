"""Class weights, from the classes' window counts and from validation F1."""

import numpy as np


def uniform(counts: np.ndarray) -> np.ndarray:
    return np.ones(len(counts))


def inverse_frequency(counts: np.ndarray) -> np.ndarray:
    """N / (K n): equation 1 of Yan et al. (2025)."""
    return counts.sum() / (len(counts) * counts)


def class_balanced(counts: np.ndarray, beta: float = 0.99) -> np.ndarray:
    """The inverse effective number of samples (Cui et al. 2019), scaled to a mean of one."""
    weights = (1 - beta) / (1 - beta ** counts.astype(float))
    return weights / weights.mean()


def update_dynamic(
    weights: np.ndarray, first: np.ndarray, f1: np.ndarray, f1_floor: float = 0.5, cap: float = 4.0
) -> np.ndarray:
    """w / F1 (Yan et al. 2025), bounded because the rule compounds. A class with no F1 keeps its weight."""
    return np.minimum(weights / np.maximum(np.nan_to_num(f1, nan=1.0), f1_floor), cap * first)
