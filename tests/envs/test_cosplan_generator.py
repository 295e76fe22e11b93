"""The generated items, judged from their words alone by simulators that share no code with the product."""

import re
from collections import Counter
from difflib import SequenceMatcher
from functools import cache
from statistics import fmean

import numpy as np
import pytest
from PIL import Image

from pitwi.envs.cosplan.generator import Generator, GeneratorSettings
from pitwi.errors import PitwiError

TASKS = ("maze", "blocks", "shuffle", "tabletop")
COUNT = 300
ARROWS = {arrow: (at // 3 - 1, at % 3 - 1) for at, arrow in enumerate("↖↑↗← →↙↓↘")}


@cache
def items(count=COUNT, **settings):
    generator = Generator(GeneratorSettings.parse({"text_only": True} | settings))
    return [generator.item(100, episode) for episode in range(count)]


def numbers(text):
    return [int(number) for number in re.findall(r"\d+", text)]


def replay_maze(scene, steps):
    size, _, *cells = numbers(scene)
    *obstacles, (row, column) = zip(cells[::2], cells[1::2], strict=True)
    for step in steps:
        down, right = ARROWS[step[-1]]
        row, column = row + down, column + right
        if (down and right) or (row, column) in obstacles or not (0 <= row < size and 0 <= column < size):
            return None
    return row, column


def replay_blocks(scene, steps):
    columns = [numbers(part)[1:] for part in scene.split(";")]
    for block, source, target in map(numbers, steps):
        if columns[source][-1:] != [block]:
            return None
        columns[target].append(columns[source].pop())
    return columns


def replay_shuffle(scene, steps):
    rows = [numbers(part) for part in scene.split(";")]
    for a, b, c, d in map(numbers, steps):
        rows[a][b], rows[c][d] = rows[c][d], rows[a][b]
    return rows


def replay_tabletop(scene, steps):
    places = {place: set(held.split(", ")) - {"nothing"} for place, held in re.findall(r"the (\w+): ([^.]*)", scene)}
    for thing, source, target in (re.findall(r"the (\w+)", step) for step in steps):
        if thing not in places[source] or len(places[target]) == 4:
            return None
        places[source].remove(thing)
        places[target].add(thing)
    return places


def reverses(first, second):
    if first[-1] in ARROWS:
        return not np.add(ARROWS[first[-1]], ARROWS[second[-1]]).any()
    return re.sub(r"from (.*) to (.*)", r"from \2 to \1", first) == second


def words(item):
    return list(map(str, item.problem.done)), [list(map(str, option)) for option in item.problem.options]


def right_options(task, item):
    """Each option that reaches the goal, as it stands or by cancelling a done step, with that step's number."""
    replay = globals()[f"replay_{task}"]
    start, goal = re.search(r"Start: (.*)\nGoal: (.*)", item.problem.text).groups()
    done, options = words(item)
    found = {}
    for index, option in enumerate(options):
        plans = {0: done + option}
        plans |= {
            n + 1: done[:n] + done[n + 1 :] + option[1:] for n, step in enumerate(done) if reverses(step, option[0])
        }
        if ways := {number for number, plan in plans.items() if replay(start, plan) == replay(goal, [])}:
            found[index] = ways
    return found


@pytest.mark.parametrize("task", TASKS)
def test_exactly_one_option_is_right(task):
    for item in items(task=task):
        found, (_, options), key = right_options(task, item), words(item), item.key
        assert len(options) == len(set(map(tuple, options))) == 5
        assert list(found) == [key.option]
        assert key.error in (None, *found[key.option])
        assert (key.skip is None) == (key.kind == "none")
        assert key.skip is None or options[key.skip] == options[key.option][1:]
        assert key.error != 0 or found[key.option] == {0}


def likeness(option, others):
    return sum(SequenceMatcher(None, option, other).ratio() for other in others)


GUESSERS = {
    "steps": lambda option, options, done: len(option),
    "characters": lambda option, options, done: len(" ".join(option)),
    "punctuation": lambda option, options, done: len(re.findall(r"[^\w ]", " ".join(option))),
    "alphabet": lambda option, options, done: sorted(options).index(option),
    "usual length": lambda option, options, done: sum(len(other) == len(option) for other in options),
    "central": lambda option, options, done: likeness(option, options),
    "usual ending": lambda option, options, done: sum(other[-1] == option[-1] for other in options),
    "extends another": lambda option, options, done: option[1:] in options,
    "reverses a step": lambda option, options, done: any(reverses(step, option[0]) for step in done),
    "reverses the last": lambda option, options, done: reverses(done[-1], option[0]),
    "repeats steps": lambda option, options, done: sum(step in done for step in option),
    "variety": lambda option, options, done: len(set(option)),
} | {f"place {n}": lambda option, options, done, n=n: options.index(option) == n for n in range(5)}


def blind_scores(chosen):
    """The share that each guesser gets right by taking the option with the most, and the least, of its feature."""
    scores = Counter()
    for item in chosen:
        done, options = words(item)
        for name, feature in GUESSERS.items():
            values = [feature(option, options, done) for option in options]
            for pick in (max, min):
                best = pick(values)
                scores[name, pick.__name__] += (values[item.key.option] == best) / values.count(best) / len(chosen)
    return scores


@pytest.mark.parametrize("task", TASKS)
def test_blind_guessers_stay_at_chance(task):
    scores = blind_scores(items(task=task))
    assert max(scores.values()) < 0.2 + 3 * (0.2 * 0.8 / COUNT) ** 0.5, scores.most_common(3)


@pytest.mark.parametrize("task", ["maze", "blocks", "tabletop"])
def test_no_place_gives_the_error_away(task):
    chance = fmean(1 / (len(item.problem.done) + 1) for item in items(task=task))
    counts = Counter(item.key.error for item in items(task=task))
    assert max(counts.values()) / COUNT < chance + 3 * (chance * (1 - chance) / COUNT) ** 0.5


@pytest.mark.parametrize(
    ("task", "done", "remaining"), [("maze", 2, 4.6), ("blocks", 2, 3.8), ("shuffle", 3.7, 7.1), ("tabletop", 5.5, 4.1)]
)
def test_step_counts_are_the_papers(task, done, remaining):
    chosen = items(task=task)
    assert fmean(len(item.problem.done) for item in chosen) == pytest.approx(done, abs=0.15)
    assert fmean(len(item.problem.options[item.key.option]) for item in chosen) == pytest.approx(remaining, abs=0.25)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    "settings", [{"errors": "none"}, {"options": 2}, {"options": 8}, {"context": 1}, {"context": 4}]
)
def test_analyses_keep_one_right_option(task, settings):
    for item in items(4, task=task, **settings):
        assert list(right_options(task, item)) == [item.key.option]
        assert len(item.problem.options) == settings.get("options", 5)
        assert len(item.problem.done) == settings.get("context", len(item.problem.done))
        assert item.key.kind == "none" or "errors" not in settings


@pytest.mark.parametrize(("task", "outside"), [("maze", "outside"), ("blocks", "absent"), ("tabletop", "absent")])
def test_errors_in_and_out_of_context(task, outside):
    assert {item.key.kind for item in items(8, task=task, errors="out_of_context")} == {outside}
    assert not {item.key.kind for item in items(8, task=task, errors="in_context")} & {outside, "none"}


@pytest.mark.parametrize("task", TASKS)
def test_options_cut_short(task):
    for item in items(4, task=task, context=2, remaining=9, cut=3):
        assert {len(option) for option in item.problem.options} == {3}
        assert len(set(item.problem.options)) == 5


@pytest.mark.parametrize("task", ["maze", "shuffle"])
def test_the_smallest_size(task):
    assert all(list(right_options(task, item)) == [item.key.option] for item in items(6, task=task, size=3))


@pytest.mark.parametrize("obstacles", [0, 5])
def test_obstacles_and_size(obstacles):
    boards = [item.problem.stated.start() for item in items(8, task="maze", obstacles=obstacles, size=6)]
    assert {(board.size, len(board.obstacles)) for board in boards} == {(6, obstacles)}


def test_an_item_depends_only_on_its_seed_and_number():
    generator = Generator(GeneratorSettings(task="shuffle"))
    first, other, again = (generator.item(100, episode).problem for episode in (3, 4, 3))
    assert first.options == again.options != other.options and np.array_equal(first.picture, again.picture)


def test_a_users_photos(tmp_path):
    def shuffled():
        return Generator(GeneratorSettings(task="shuffle", photos=tmp_path)).item(100, 0).problem.picture

    with pytest.raises(PitwiError, match="holds no"):
        shuffled()
    Image.new("RGB", (300, 200), "red").save(tmp_path / "PHOTO.PNG")
    with pytest.raises(PitwiError, match="too plain"):
        shuffled()
    noise = np.random.default_rng(100).integers(256, size=(20, 30, 3), dtype=np.uint8) * np.uint8([0, 1, 0])
    Image.fromarray(noise).save(tmp_path / "second.png")
    assert not shuffled()[:64, :64, ::2].any()
