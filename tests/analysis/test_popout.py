import numpy as np
import pytest
from scipy import ndimage

from vitgaze.analysis.popout import BACKGROUND, CHANCE, FEATURES, hit_rates, search_array
from vitgaze.errors import InputError


@pytest.mark.parametrize("feature", FEATURES)
def test_arrays_depend_on_their_seed_alone(feature):
    first, again, other = (search_array(feature, seed).image for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("feature", FEATURES[:4])
@pytest.mark.parametrize("seed", range(4))
def test_the_odd_item_is_where_the_array_says(feature, seed):
    array = search_array(feature, seed)
    ink = np.abs(array.image.astype(float) - BACKGROUND).max(axis=2) > 50
    labels, count = ndimage.label(ink)
    assert count == 25
    centres = np.array(ndimage.center_of_mass(ink, labels, range(1, 26))).round().astype(int)
    items = np.array([array.image[y - 18 : y + 19, x - 18 : x + 19] for y, x in centres], float)
    oddness = np.abs(items - np.median(items, axis=0)).sum(axis=(1, 2, 3))
    assert list(np.flatnonzero(array.hit(centres[:, ::-1]))) == [oddness.argmax()]


@pytest.mark.parametrize("seed", range(4))
def test_the_square_differs_in_hatching_and_not_in_brightness(seed):
    array = search_array("texture", seed)
    grey = array.image[..., 0].astype(float)
    inside = array.hit(np.stack(np.indices(grey.shape)[::-1], axis=-1))
    down, across = np.gradient(grey)
    doubled_angle = (across + 1j * down) ** 2
    ratio = doubled_angle[inside].mean() / doubled_angle[~inside].mean()
    assert abs(np.angle(-ratio)) < 0.1
    assert abs(grey[inside].mean() - grey[~inside].mean()) < 6


def test_a_fixed_stare_hits_at_chance_wherever_it_rests():
    stares = np.array([(15.5, 15.5), (5, 5), (26, 10), (np.nan, np.nan)])
    hits = np.array([search_array("size", seed, size=32).hit(stares) for seed in range(1000)]).T
    rates = hit_rates(hits)
    assert ((rates["low"] < CHANCE) & (rates["high"] > CHANCE))[:3].all()
    assert rates["hits"][3] == 0


def test_rates_are_tested_against_chance():
    rates = hit_rates(np.array([[True] * 3, [True, False, False], [False] * 3]))
    np.testing.assert_allclose(rates["p"], [CHANCE**3, 1 - (1 - CHANCE) ** 3, 1])
    assert rates["low"][0] == pytest.approx(0.025 ** (1 / 3))


def test_an_unknown_feature_is_named():
    with pytest.raises(InputError, match="'color'"):
        search_array("color", 0)
