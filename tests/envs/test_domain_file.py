import numpy as np
import pytest
from fakes import FakeServer, Looker
from PIL import Image
from screenshots import DOMAIN_FILE, draw, framed, is_best, legend_of, random_map, sprites, write_domain

from pitwi import Agent, PitwiError
from pitwi.envs.tilemap.file import load_domain

DRAWN = sprites("speckled")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("passable: true", "pasable: true", r"labels\.floor: unknown key 'pasable'; did you mean passable"),
        ("passable: true", "passable: maybe", r"labels\.floor\.passable: .*boolean.*maybe"),
        (", passable: true", "", r"labels\.floor\.passable: expected true or false"),
        ("role: goal", "role: end", r"labels\.exit\.role: .*'start' or 'goal'"),
        ("role: goal", "role: start", r"labels\.exit\.role: expected one label"),
        ("role: goal", "role: goal, passable: no", r"labels\.exit\.passable"),
        ("wall.png", "wal.png", r"labels\.wall\.examples: cannot read .*wal\.png"),
        ("wall.png", "floor.png", r"labels\.wall\.examples: .*also floor's"),
        ("[wall.png]", "[]", r"labels\.wall: expected examples"),
        ("{examples: [wall.png], passable: false}", "wall.png", r"labels\.wall: expected keys such as examples"),
        ("wall:  ", "floor:", "line 3 .*floor is repeated"),
        ("  wall:", "\twall:", "line 3 .*not tabs"),
        ("labels:", "label:", "did you mean labels"),
        ("labels:", "version: 2\nlabels:", "version: .*upgrade"),
        ("labels:", "period: [4]\nlabels:", "period"),
        (DOMAIN_FILE, "", "it is empty"),
    ],
)
def test_a_mistake_is_named_by_its_key(tmp_path, old, new, words):
    with pytest.raises(PitwiError, match=r"world\.yaml: .*" + words):
        load_domain(write_domain(tmp_path, DRAWN, DOMAIN_FILE.replace(old, new)))


def test_a_file_as_people_type_it(tmp_path):
    text = DOMAIN_FILE.replace("floor: ", "no: ").replace("wall: ", "1: ").replace("[wall.png]", ".\\wall.png")
    text = "\ufeff" + text.replace("true", "Yes").replace("start", "Start").replace("\n", "\r\n")
    world = load_domain(write_domain(tmp_path, DRAWN, text))
    assert (world.legend.names, world.passable, world.start) == (("no", "1", "player", "exit"), {0, 2, 3}, 2)


def test_a_transparent_example_is_found_on_any_ground(tmp_path):
    path = write_domain(tmp_path, DRAWN, DOMAIN_FILE + "  moss: {examples: [moss.png], passable: true}\n")
    moss = np.full((24, 24, 3), (20, 90, 40), np.uint8)
    player = np.zeros((24, 24, 4), np.uint8)
    player[8:16, 6:18] = (250, 250, 0, 255)
    Image.fromarray(moss).save(tmp_path / "moss.png")
    Image.fromarray(player).save(tmp_path / "player.png")
    for ground in (moss, DRAWN["."]):
        image = draw(["S#G", "~.~"], DRAWN | {"~": moss, "S": np.where(player[..., 3:], player[..., :3], ground)})
        assert Agent(path).solve(image).plan == ["down", "right", "right", "up"]


def test_descriptions_alone_are_read_by_a_model(tmp_path):
    text = DOMAIN_FILE
    for name in legend_of(DRAWN).names:
        text = text.replace(f"examples: [{name}.png]", f"description: some {name}")
    rows = ["S..#..", ".#..#.", "..#...", "#...#G", "..#..."]
    with FakeServer(Looker(legend_of(DRAWN))) as server:
        agent = Agent(write_domain(tmp_path, DRAWN, text), reader="vlm", model=server.settings())
        assert is_best(rows, agent.solve(framed(draw(rows, DRAWN))).plan)
        assert "some wall" in server.requests[-1].text


def test_without_roles_the_ends_must_be_given(tmp_path):
    agent = Agent(write_domain(tmp_path, DRAWN, "\n".join(DOMAIN_FILE.splitlines()[:3])))
    rows = random_map((6, 6), 3)
    image = draw([row.replace("S", ".").replace("G", ".") for row in rows], DRAWN)
    with pytest.raises(PitwiError, match="--start"):
        agent.solve(image)
    start, goal = (divmod("".join(rows).index(letter), 6) for letter in "SG")
    assert is_best(rows, agent.solve(image, start=start, goal=goal).plan)
