import io
import json

import numpy as np
import pytest
from cube_photos import TROUBLES, photograph_cube, photograph_face
from PIL import Image, ImageOps
from worlds import instance

from pitwi import Agent, PitwiError
from pitwi.envs.cube.drawing import PALETTE, TALL_NET, WIDE_NET, draw_net
from pitwi.envs.cube.faces import FACE, find_face
from pitwi.planners.cube.geometry import EDGES, FACES, STICKER_NAMES, is_solved, turn
from pitwi.planners.cube.solver import facelets


@pytest.fixture(scope="module")
def truth():
    return instance("cube", 100, 0).labels


def face(labels, name, upright=True):
    """A face as flat squares of colour, without lines."""
    colours = PALETTE[labels.reshape(6, 9)[FACES.index(name)]][:: -1 if name == "B" and upright else 1]
    return Image.fromarray(colours.reshape(3, 3, 3)).resize((90, 90), Image.Resampling.NEAREST)


def jpeg(image):
    image.save(file := io.BytesIO(), "JPEG", quality=70)
    return Image.open(file)


@pytest.mark.parametrize("net", [TALL_NET, WIDE_NET])
@pytest.mark.parametrize("ground", ["black", "white", "grey"])
@pytest.mark.parametrize("margin", [0, 37])
def test_nets_are_found(truth, net, ground, margin):
    picture = Image.new("RGB", (270, 360) if net is TALL_NET else (360, 270), ground)
    for name, (row, column) in net.items():
        picture.paste(face(truth, name, upright=net is WIDE_NET), (90 * column, 90 * row))
    result = Agent("cube").solve(jpeg(ImageOps.expand(picture, margin, ground)))
    assert (result.world.labels == truth).all()


@pytest.mark.parametrize("margin", [0, 30])
def test_six_faces_are_read(truth, margin):
    result = Agent("cube").solve([ImageOps.expand(face(truth, name), margin, "grey") for name in "URFDLB"])
    assert is_solved(turn(truth, result.plan))


def test_a_solved_cube_gets_an_empty_plan_and_a_flipped_edge_is_named(truth):
    assert Agent("cube").solve(draw_net(PALETTE[np.arange(54) // 9])).plan == []
    labels = truth.copy()
    labels[EDGES[3]] = labels[EDGES[3, ::-1]]
    result = Agent("cube").solve(draw_net(PALETTE[labels]))
    assert (result.plan, "edge is flipped" in result.reason) == (None, True)


@pytest.mark.parametrize("cover", [(0, 0, 0), (128, 128, 128), (255, 0, 255), "another colour"])
def test_a_covered_or_wrong_sticker_is_named(truth, cover):
    colours = PALETTE[truth]
    colours[28] = PALETTE[1 if truth[28] == 2 else 2] if cover == "another colour" else cover
    result = Agent("cube").solve(draw_net(colours))
    assert result.status == "unreadable"
    assert "sticker at row" in result.reason


@pytest.mark.parametrize("seed", range(4))
def test_random_colours_are_refused(seed):
    colours = np.random.default_rng(seed).integers(256, size=(54, 3), dtype=np.uint8)
    assert Agent("cube").solve(draw_net(colours)).plan is None


def test_a_picture_without_a_net_is_refused():
    with pytest.raises(PitwiError, match="no cube net"):
        Agent("cube").solve(np.random.default_rng(0).integers(256, size=(120, 90, 3), dtype=np.uint8))


def test_the_photographed_cube_is_read(outside_data):
    known = json.loads((outside_data / "cube_photos/photos.json").read_text())
    result = Agent("cube").solve([outside_data / "cube_photos" / known["faces"][name]["image"] for name in "URFDLB"])
    assert result.status == "solved"
    assert facelets(result.world.labels) == known["derived_kociemba"]


def test_the_measured_cubes_are_read(outside_data):
    for scan in json.loads((outside_data / "cube_photos/rgb_scans.json").read_text()):
        measured = json.loads((outside_data / "cube_photos" / scan["file"]).read_text())
        faces = dict(zip("ULFRBD", np.reshape([measured[str(at + 1)] for at in range(54)], (6, 9, 3)), strict=True))
        result = Agent("cube").solve(draw_net(np.vstack([faces[f][:: -1 if f == "B" else 1] for f in FACES])))
        assert result.status == "solved"
        assert facelets(result.world.labels) == scan["kociemba"]


@pytest.mark.parametrize("seed", range(3))
def test_faces_are_read_through_a_logo_glare_casts_and_tilt(seed):
    photos, labels = photograph_cube(np.random.default_rng(200 + seed), TROUBLES)
    assert is_solved(turn(labels, Agent("cube").solve(photos).plan))


def test_a_mended_sticker_is_named(truth):
    colours, at = PALETTE[truth], next(at for at in np.flatnonzero(truth == 0) if at % 9 != 4)
    colours[at] = PALETTE[4]
    result = Agent("cube").solve(draw_net(colours))
    assert is_solved(turn(truth, result.plan))
    assert [STICKER_NAMES[at] in note for note in result.notes] == [True]


def test_a_cube_that_stays_illegal_when_mended_is_not_said_to_have_no_plan(truth):
    labels = truth.copy()
    labels[EDGES[3]] = labels[EDGES[3, ::-1]]
    colours = PALETTE[labels]
    colours[next(at for at in np.flatnonzero(labels == 0) if at % 9 != 4)] = PALETTE[4]
    assert Agent("cube").solve(draw_net(colours)).status == "unreadable"


@pytest.mark.parametrize("seed", range(8))
def test_the_holes_between_rounded_stickers_are_no_stickers(truth, seed):
    colours = PALETTE[truth[:9]].reshape(3, 3, 3)
    photo = photograph_face(np.random.default_rng(seed), colours, {"gap": 8, "radius": 30}, ("tilt",))
    found = find_face(np.asarray(photo))[0]
    assert found[FACE // 6 :: FACE // 3, FACE // 6 :: FACE // 3] == pytest.approx(colours.astype(int), abs=40)


@pytest.mark.parametrize("size", [2, 4, 5])
def test_other_sizes_are_refused_as_such(size):
    rng = np.random.default_rng(size)
    faces = PALETTE[rng.integers(6, size=(6, size, size))]
    net = Image.new("RGB", (480, 360), "grey")
    for colours, (row, column) in zip(faces, WIDE_NET.values(), strict=True):
        net.paste(Image.fromarray(colours).resize((120, 120), Image.Resampling.NEAREST), (120 * column, 120 * row))
    photos = [photograph_face(rng, colours, {"gap": 5, "radius": 8}, ("tilt",)) for colours in faces]
    for picture in (net, photos):
        with pytest.raises(PitwiError, match=f"not a 3x3 cube.*{size}x{size}"):
            Agent("cube").solve(picture)


def test_the_shared_faults_are_mended(outside_data):
    faults = outside_data.parent / "faults"
    result = Agent("cube").solve([faults / "logo" / f"{name}.png" for name in "URFDLB"])
    assert is_solved(turn(result.world.labels, ["D", "R2", "L", "F'", "R'"]))
    assert len(Agent("cube").solve(faults / "net_painted.png").notes) == 1
    with pytest.raises(PitwiError, match="not a 3x3 cube"):
        Agent("cube").solve(faults / "net_2x2.png")
