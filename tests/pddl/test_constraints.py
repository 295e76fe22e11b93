from itertools import product

import numpy as np
import pytest
from pddl_worlds import BLOCKS, EXAMPLES, PHOTO, Witness, stack_facts, write_problem

from pitwi import Agent
from pitwi.domain import Hints
from pitwi.envs.pddl.benchmark import ViPlanBenchmark
from pitwi.patterns.constraints.kinds import Constraint, Ground
from pitwi.patterns.constraints.library import carry_over
from pitwi.patterns.constraints.sampler import Sampler


def legal_states(agent, problem, constraints=None):
    space = agent.domain.frame([PHOTO], Hints(problem=problem)).task.space
    sampler = carry_over(constraints or agent.library.constraints, space)
    particles = sampler.sample(np.ones((len(space.facts), 2)), 20_000, np.random.default_rng(0))
    assert particles.complete
    return len(particles.states)


def test_constraints_from_three_blocks_give_exactly_the_states_of_five(tmp_path):
    problem = write_problem(tmp_path, "a b c d e - block", "(on a b)")
    assert legal_states(Agent(BLOCKS, reader=Witness(())), problem) == 501 + 5 * 73  # with the hand empty, or not


@pytest.mark.parametrize(("name", "states"), [("hanoi", 27), ("gripper", 2 * (8 + 24 + 12))])
def test_other_domains_get_exactly_their_states(name, states):
    agent = Agent(EXAMPLES / name / f"{name}.yaml", reader=Witness(()))
    assert legal_states(agent, EXAMPLES / name / "example.pddl") == states


def test_viplans_smallest_problem_gives_exactly_the_states_of_a_larger_one(outside_data):
    agent = Agent(ViPlanBenchmark(data=outside_data / "viplan").domain(), reader=Witness(()))
    assert legal_states(agent, outside_data / "viplan/problems/medium_problem_1.pddl") == 15_120  # 5 blocks, 5 columns


def test_what_holds_only_in_a_small_example_is_dropped(tmp_path):
    agent, problem = Agent(BLOCKS, reader=Witness(())), write_problem(tmp_path, "a b c d - block", "(on a b)")
    no_towers = Constraint("never", (("on", "?a", "?b"), ("on", "?b", "?c")))
    impossible = Constraint("never", (("clear", "?a"),))
    assert legal_states(agent, problem, [*agent.library.constraints, no_towers, impossible]) == 73 + 4 * 13


@pytest.mark.parametrize("seed", range(12))
def test_the_beam_lists_the_legal_states_or_samples_them_without_bias(seed):
    rng, facts = np.random.default_rng(seed), 11
    ground = Ground(
        [rng.choice(facts, 3, replace=False).tolist() for _ in range(2)],
        [rng.choice(facts, 3, replace=False).tolist() for _ in range(4)],
        [(fact, *rng.integers(4, size=2).tolist()) for fact in range(4)],
    )
    every = np.array(list(product([False, True], repeat=facts)))
    legal = np.array([state for state in every if ground.holds(state[None])])
    sampler, guide = Sampler(facts, ground, {}), rng.uniform(0.5, 1, (facts, 2))
    exact = sampler.sample(guide, 4096, rng)
    assert sorted(map(bytes, exact.states)) == sorted(map(bytes, legal))
    assert np.allclose(exact.weights, 1)
    samples = [sampler.sample(guide, 40, rng) for _ in range(60)]
    means = np.mean([sample.weights @ sample.states / sample.weights.sum() for sample in samples], axis=0)
    assert np.abs(means - legal.mean(0)).max() < 0.06


def test_a_small_goal_takes_few_questions(tmp_path):
    problem = write_problem(tmp_path, " ".join("abcdefghij") + " - block", "(on a b)")
    reader = Witness(stack_facts("a", "b", "cdef", "ghij"))
    result = Agent(BLOCKS, reader=reader, method="frugal", predictor={"error_rate": 1e-4}).solve(PHOTO, problem=problem)
    assert (result.status, result.plan) == ("solved", ["(pick-up a)", "(stack a b)"]) and result.reveals < 25
