import pytest

from pitwi import Agent
from pitwi.errors import IdleSetting

MODEL = {"name": "fake", "base_url": "http://127.0.0.1:9/v1"}


@pytest.mark.parametrize(
    ("key", "settings"),
    [
        ("proposer", {"method": "frugal", "proposer": {"support": 2}}),
        ("proposer", {"method": "paper", "proposer": "vlm", "learn": False}),
        ("risk", {"method": "paper", "risk": 0}),
        ("tolerance", {"method": "frugal", "tolerance": 0.01}),
        ("tolerance", {"method": "no_inference", "tolerance": 0.01}),
        ("library", {"method": "no_inference", "library": "library.json"}),
        ("transcriber", {"transcriber": {"prompt": "x"}}),
        ("model", {"model": MODEL}),
        ("reader", {"method": "direct", "model": MODEL, "reader": {"misread": 0.1}}),
        ("predictor", {"method": "direct", "model": MODEL, "predictor": "mixture"}),
        ("predictor.threshold", {"method": "no_inference", "predictor": {"threshold": 0.9}}),
        ("predictor.iterations", {"method": "no_reweight", "predictor": {"iterations": 5}}),
        ("predictor.spot_checks", {"method": "verified", "predictor": {"spot_checks": 2}}),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(key, settings):
    with pytest.raises(IdleSetting) as refusal:
        Agent("frozenlake", **settings)
    assert refusal.value.key == key


@pytest.mark.parametrize(
    "settings",
    [
        {"method": "paper", "batch": 16},
        {"method": "paper", "controller": "informed", "risk": 0.01},
        {"method": "frugal", "controller": "plain", "risk": 0.01},
        {"method": "frugal", "risk": 0, "tolerance": 0.01},
        {"method": "frugal", "predictor": "mixture", "proposer": {"support": 2}},
        {"method": "no_inference", "learn": False, "proposer": {"name": "miner"}, "model": {"max_calls": 5}},
        {"method": "direct", "model": MODEL, "reader": "vlm"},
    ],
)
def test_bounds_defaults_and_settings_in_use_are_taken(settings):
    assert Agent("frozenlake", **settings).settings.method == settings["method"]
