import numpy as np
import pytest
from worlds import lake_domain

from pitwi.errors import PitwiError
from pitwi.perception.appearance.classifier import AppearanceClassifier


def cells(rng, count, swapped=False):
    labels = (rng.random(count) < 0.25).astype(int)
    return rng.normal(size=(count, 40)) + 0.4 * (labels ^ swapped)[:, None], labels


@pytest.fixture
def trained():
    rng, classifier = np.random.default_rng(0), AppearanceClassifier(4, 40)
    for _ in range(3):
        classifier.learn(*cells(rng, 256))
    return classifier


def test_it_says_nothing_until_it_has_been_checked():
    features, labels = cells(np.random.default_rng(0), 30)
    classifier = AppearanceClassifier(4, 40)
    classifier.learn(features, labels)
    assert classifier.predict(features) is None


def test_its_probabilities_come_true_and_unseen_labels_get_no_evidence(trained):
    features, labels = cells(np.random.default_rng(1), 5000)
    evidence, rates = trained.predict(features)
    chances = np.exp(evidence[:, :2]) * rates[:2]
    chances /= chances.sum(1, keepdims=True)
    wrong, doubt = chances.argmax(1) != labels, chances.min(1)
    assert wrong.mean() < 0.12
    assert wrong.sum() == pytest.approx(doubt.sum(), rel=0.25)
    assert wrong[doubt < 0.02].sum() <= 2 * doubt[doubt < 0.02].sum()
    assert not evidence[:, 2:].any()


def test_it_starts_afresh_when_the_pictures_change(trained):
    rng = np.random.default_rng(1)
    trained.learn(*cells(rng, 200, swapped=True))
    features, labels = cells(rng, 500, swapped=True)
    assert (trained.predict(features).evidence[:, :2].argmax(1) == labels).mean() > 0.75


def test_a_dump_predicts_alike_and_a_damaged_one_is_refused(trained):
    legend, (features, _) = lake_domain().legend, cells(np.random.default_rng(1), 9)
    state = trained.dump(legend)
    copy = AppearanceClassifier.load(state, legend, "appearance")
    assert (copy.predict(features).evidence == trained.predict(features).evidence).all()
    for damage in ({"means": state["means"][8:]}, {"scatter": "?"}, {"samples": {"lava": 1}}, {"features": 7}):
        with pytest.raises(PitwiError, match="appearance: its arrays are damaged"):
            AppearanceClassifier.load(state | damage, legend, "appearance")
