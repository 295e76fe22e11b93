import numpy as np
import pytest

from pitwi import Agent, PitwiError
from pitwi.envs.frozenlake.textures import textures
from pitwi.perception.appearance.features import crop_features


def test_histograms_tell_ice_from_water():
    ice, water = (crop_features(pictures[:200]) for pictures in textures().values())
    features, labels = np.vstack([ice, water]), np.repeat([1, -1], 200)
    features -= features.mean(0)
    seen = features[::2]
    weights = np.linalg.solve(seen.T @ seen + 0.3 * np.eye(seen.shape[1]), seen.T @ labels[::2])
    assert (np.sign(features[1::2] @ weights) == labels[1::2]).mean() > 0.85


def test_features_depend_on_a_crop_alone_whatever_its_size():
    rng = np.random.default_rng(0)
    crops = [rng.integers(0, 256, (*size, 3), np.uint8) for size in [(1, 1), (3, 50), (32, 32), (200, 90)] * 20]
    features = crop_features([*crops, np.zeros((32, 32, 3), np.uint8)])
    assert np.isfinite(features).all()
    assert np.allclose(features[70], crop_features([crops[70]])[0], atol=1e-6)
    assert crop_features([]).shape == (0, features.shape[1])


@pytest.mark.parametrize("settings", [{"reader": "siglip"}, {"features": "dinov2"}])
def test_a_missing_extra_is_named(monkeypatch, settings):
    monkeypatch.setattr("pitwi.support.extras.find_spec", lambda name: None)
    with pytest.raises(PitwiError, match=r"^[^\n]*pip install 'pitwi\[local\]'$"):
        Agent("frozenlake", **settings)
