import numpy as np
import pytest
from sklearn.metrics import mutual_info_score

from bearingjax import InputError
from bearingjax.features.embedding import (
    false_neighbours,
    mutual_information,
    suggest_delay,
    suggest_dimension,
)


def henon(length):
    values = [0.1, 0.1]
    for _ in range(length + 100):
        values.append(1 - 1.4 * values[-1] ** 2 + 0.3 * values[-2])
    return np.array(values[-length:])


def test_mutual_information_agrees_with_scikit_learn():
    cells = np.random.default_rng(0).integers(0, 4, 501)
    cells = np.maximum(cells[1:], cells[:-1])
    expected = [mutual_info_score(cells[: 500 - delay], cells[delay:]) for delay in range(6)]
    np.testing.assert_allclose(mutual_information(cells, max_delay=5, bins=4), expected, atol=1e-12)


def test_the_delay_of_a_noisy_tone_is_a_quarter_of_its_period():
    noise = np.random.default_rng(0).normal(size=20_000)
    assert suggest_delay(np.sin(2 * np.pi * np.arange(20_000) / 40.3) + 0.3 * noise) == 10


def test_the_henon_map_needs_two_dimensions():
    shares = false_neighbours(henon(2000), max_dim=3)
    assert shares[0] > 0.5
    assert shares[1] < 0.01
    assert suggest_dimension(henon(2000), max_dim=3) == 2


def test_exactly_repeated_points_are_true_neighbours():
    assert suggest_dimension(np.tile([0, 1, 0, -1], 50), max_dim=3) == 2


def test_noise_keeps_false_neighbours_and_gets_the_dimension_with_fewest():
    noise = np.random.default_rng(1).normal(size=1000)
    shares = false_neighbours(noise, max_dim=6)
    assert shares.min() > 0.1
    assert suggest_dimension(noise, max_dim=6) == shares.argmin() + 1


@pytest.mark.parametrize("suggest", [suggest_delay, suggest_dimension])
@pytest.mark.parametrize(
    ("signal", "cause"),
    [(np.ones(500), "constant"), (np.arange(8), "too short"), (np.eye(200), "one signal"), ([np.nan], "NaN")],
)
def test_bad_input(suggest, signal, cause):
    with pytest.raises(InputError, match=cause):
        suggest(signal)


def test_a_delay_beyond_the_search_is_an_error():
    with pytest.raises(InputError, match="raise max_delay"):
        suggest_delay(np.arange(5000), max_delay=5)
