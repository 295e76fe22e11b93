import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from worlds import failures, lake_scene, mean_reveals, play

from pitwi import Agent
from pitwi.arrays import UNKNOWN
from pitwi.envs.frozenlake.tiles import STANDARD
from pitwi.patterns.mixture.experts import Experts
from pitwi.patterns.mixture.masking import mask
from pitwi.patterns.mixture.miner import Miner
from pitwi.patterns.mixture.reweighting import Objective, reweight
from pitwi.patterns.shapes import Brief, Corner, Cross, Memory, Tile
from pitwi.planners.cube.geometry import CORNERS
from pitwi.world import Reading, WorldModel

SHAPES = [Tile((2, 3)), Cross(), Corner(CORNERS)]
GRID, LABELS, SMOOTHING = (6, 9), 3, 0.01


def random_case(shape, seed):
    rng = np.random.default_rng(seed)
    macros = [tuple(row) for row in rng.integers(LABELS, size=(rng.integers(12), shape.size)).tolist()]
    placeholders = list(range(rng.integers(2) * LABELS))
    patterns = [pattern for macro in macros for pattern in shape.patterns(macro)]
    weights = rng.uniform(0.1, 5, len(placeholders) + len(patterns))
    return rng, Experts(shape, macros, placeholders, LABELS, SMOOTHING, shape.strict), placeholders, patterns, weights


@given(st.sampled_from(SHAPES), st.integers(0, 10**6))
def test_the_mixture_is_equations_8_to_10(shape, seed):
    rng, experts, placeholders, patterns, weights = random_case(shape, seed)
    role, context = 0, rng.integers(-1, LABELS, len(shape.patterns((0,) * shape.size)[0].context))

    def is_open(pattern):
        pairs = zip(context, pattern.context, strict=True)
        return pattern.role == role and all(a == b or (a == UNKNOWN and not shape.strict) for a, b in pairs)

    predictions = placeholders + [pattern.prediction if is_open(pattern) else None for pattern in patterns]
    expected = np.full(LABELS, 1e-30)
    for label, weight in zip(predictions, weights, strict=True):
        if label is not None:
            expected += weight * np.where(np.arange(LABELS) == label, 1 - SMOOTHING, SMOOTHING / (LABELS - 1))
    mixed = experts.mix(experts.votes(weights), np.array([role]), context[None])[0]
    assert mixed == pytest.approx(expected / expected.sum())


@given(st.sampled_from(SHAPES), st.sampled_from(["random", "connected"]), st.integers(0, 10**6))
def test_the_gradient_matches_finite_differences_and_reweighting_lowers_the_loss(shape, order, seed):
    rng, experts, _, _, weights = random_case(shape, seed)
    examples = mask(rng.integers(-1, LABELS, 54), shape.sites(GRID), 4, order, rng)
    objective = Objective(experts, examples)
    loss, gradient = objective(np.log(weights))
    if len(weights):
        assert gradient == pytest.approx(approx_fprime(np.log(weights), lambda x: objective(x)[0], 1e-6), abs=1e-5)
    assert objective(np.log(reweight(experts, examples, weights, 20)))[0] <= loss + 1e-12


def test_a_connected_mask_shows_every_fact_but_the_first_a_neighbour():
    examples = mask(np.zeros(54, int), Cross().sites(GRID), 1, "connected", np.random.default_rng(0))
    assert (examples.contexts != UNKNOWN).any(1).sum() == 53


def test_an_imputation_falls_with_its_grounds_and_patterns_are_deduplicated():
    library = Agent("frozenlake", method="paper", predictor={"placeholders": False}).library
    library.add([tuple("FH".index(c) for c in STANDARD[0])] * 2)
    assert len(library.macros) == 1
    task = lake_scene(["SFFF", "FHHF", "FHHF", "FFFG"]).task
    world, predictor = WorldModel(task), library.predictor(task)
    assert predictor.impute(world)[5] == 1
    world.add_readings([Reading(1, 1)])
    assert predictor.impute(world)[5] == UNKNOWN


def test_the_miner_finds_the_tiles_and_reweighting_makes_them_count():
    agents = {method: Agent("frozenlake", method=method) for method in ("paper", "no_reweight", "no_inference")}
    played = {method: play(agent, 30) for method, agent in agents.items()}
    mined = {"".join("FH"[label] for label in macro) for macro in agents["paper"].library.macros}
    assert len(mined & set(STANDARD)) >= 5
    assert mean_reveals(played["paper"]) < 0.7 * mean_reveals(played["no_reweight"])
    assert not failures(played["no_inference"])


def test_balanced_proposals_favour_a_rare_centre():
    labels = np.zeros((5, 12), int)
    labels[2, [2, 6]], labels[2, 9] = 1, 2
    brief = Brief(Cross(), None, [Memory(labels)], 1, [], 3, None, None)
    assert sorted(cross[2] for cross in Miner().propose(brief)) == [0, 1, 2]
    assert 2 not in [cross[2] for cross in Miner(balanced=False).propose(brief)]


def test_three_corners_are_proposed_every_ten_cubes_and_each_spares_a_reveal():
    played = play(Agent("cube", method="paper"), 31)
    assert [result.reveals for result, _ in played][::10] == [54, 51, 48, 46]
    assert not failures(played)
