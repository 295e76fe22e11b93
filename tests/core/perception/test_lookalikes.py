import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from screenshots import draw, jpeg, random_map, scaled, sprites

from pitwi.perception.appearance.jpeg import jpeg_coarseness
from pitwi.perception.appearance.lookalikes import find_lookalikes
from pitwi.task import grid_boxes


def grainy(image):
    noise = np.random.default_rng(0).normal(0, 4, (image.height, image.width, 3))
    return (np.asarray(image) + noise).round().clip(0, 255).astype(np.uint8)


DAMAGES = {
    "none": lambda image: image,
    "jpeg": lambda image: jpeg(image, 75),
    "doubled": lambda image: scaled(image, 2),
    "scaled": lambda image: scaled(image, 1.37),
    "scaled, then jpeg": lambda image: jpeg(scaled(image, 1.37), 85),
    "grain": grainy,
}


def lookalikes(image, shape):
    pixels = np.asarray(image)
    return find_lookalikes(pixels, grid_boxes(shape, (0, 0, pixels.shape[1], len(pixels))))


def is_pure(groups, kinds):
    return len(set(zip(groups.tolist(), kinds, strict=True))) == groups.max() + 1


def marked(sprite, place, colour):
    sprite = sprite.copy()
    sprite[place] = colour
    return sprite


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize(("style", "size"), [("marks", 17), ("bricks", 22)])
def test_copies_of_a_sprite_share_a_group(style, size, damage):
    rows = random_map((12, 15), 0)
    groups, deviation = lookalikes(DAMAGES[damage](draw(rows, sprites(style, size))), (12, 15))
    assert is_pure(groups, "".join(rows))
    assert groups.max() + 1 <= (4 if damage == "none" else 10)
    assert 0 <= deviation.min() <= deviation.max() <= 1
    assert (np.diff(np.unique(groups, return_index=True)[1]) > 0).all()


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("copies", [1, 14])
def test_small_and_faint_marks_stay_apart_whether_rare_or_common(copies, damage):
    drawn = sprites("marks", 23)
    floor, wall = drawn["."], drawn["#"][0, 0]
    drawn |= {
        "a": marked(floor, np.s_[9, 13], 0),
        "b": marked(floor, np.s_[5:8, 5:8], floor[0, 0] - 40),
        "c": floor - 7,
        "d": marked(floor, np.s_[:, -2:], wall),
        "e": marked(floor, np.s_[0], (255, 0, 0)),
        "f": marked(floor, np.s_[-5:, 10:13], wall),
    }
    cells = np.array([list(row) for row in random_map((13, 13), 1)])
    floors = np.random.default_rng(0).permutation(np.flatnonzero(cells == "."))
    cells.flat[floors[: 6 * copies]] = list("abcdef") * copies
    groups, _ = lookalikes(DAMAGES[damage](draw(cells.tolist(), drawn)), cells.shape)
    assert is_pure(groups, cells.ravel())
    assert groups.max() < 30


@given(st.integers(0, 2**32), st.integers(2, 14), st.integers(0, 60))
def test_in_an_exact_picture_one_grey_level_of_one_pixel_keeps_cells_apart(seed, size, changes):
    rng = np.random.default_rng(seed)
    drawn = rng.integers(1, 255, (3, size, size, 3), np.uint8)
    cells = drawn[rng.integers(3, size=64)]
    for _ in range(changes):
        cells[tuple(rng.integers(cells.shape))] ^= 1
    groups, _ = lookalikes(cells.reshape(8, 8, size, size, 3).swapaxes(1, 2).reshape(8 * size, -1, 3), (8, 8))
    kinds = [cell.tobytes() for cell in cells]
    assert is_pure(groups, kinds)
    assert groups.max() + 1 == len(set(kinds))


@pytest.mark.parametrize("damage", DAMAGES)
def test_thin_walls_between_cells_are_not_taken_for_bleeding(damage):
    rng = np.random.default_rng(0)
    right, below = rng.random((2, 12, 12)) < 0.4
    right[:, -1] = below[-1] = False
    sides = np.stack([np.roll(right, 1, 1), right, np.roll(below, 1, 0), below], axis=2)
    cells = np.full((12, 12, 20, 20, 3), 230, np.uint8)
    for side, edge in enumerate([cells[:, :, :, 0], cells[:, :, :, -1], cells[:, :, 0], cells[:, :, -1]]):
        edge[sides[..., side]] = 20
    groups, _ = lookalikes(DAMAGES[damage](Image.fromarray(cells.swapaxes(1, 2).reshape(240, 240, 3))), (12, 12))
    assert is_pure(groups, map(tuple, sides.reshape(-1, 4).tolist()))


@pytest.mark.parametrize("damage", ["jpeg", "scaled"])
def test_small_cells_are_not_explained_by_neighbours_of_their_own_colour(damage):
    kinds = np.kron(np.random.default_rng(0).integers(3, size=(5, 5)), np.ones((4, 4), int))
    colours = np.array([(120, 130, 140), (134, 144, 154), (120, 122, 180)], np.uint8)
    image = Image.fromarray(colours[kinds].repeat(5, 0).repeat(5, 1))
    assert is_pure(lookalikes(DAMAGES[damage](image), kinds.shape).groups, kinds.ravel())


def test_the_least_typical_member_is_the_one_with_a_mark_within_the_noise():
    drawn = sprites("marks", 24)
    drawn["a"] = marked(drawn["."], np.s_[8:11, 8:11], drawn["."][0, 0] - 7)
    rows = ["S......G", "........", "...a....", "........"]
    groups, deviation = lookalikes(grainy(draw(rows, drawn)), (4, 8))
    assert groups[19] == groups[1]
    assert deviation.argmax() == 19


def test_boxes_may_have_any_sizes_and_overlap():
    image = np.zeros((30, 40, 3), np.uint8)
    image[:, 20:] = 200
    boxes = np.array([(0, 0, 8, 8), (8, 0, 17, 8), (0, 10, 16, 12), (2, 20, 18, 22), (25, 0, 33, 8), (0, 0, 40, 30)])
    assert find_lookalikes(image, boxes).groups.tolist() == [0, 0, 1, 1, 2, 3]
    assert not len(find_lookalikes(image, boxes[:0]).groups)


@pytest.mark.parametrize(("quality", "coarseness"), [(50, 1.0), (75, 0.5), (90, 0.2)])
def test_a_jpeg_shows_its_quality_even_when_cropped(quality, coarseness):
    image = draw(random_map((10, 10), 0), sprites("speckled", 21))
    assert jpeg_coarseness(np.asarray(image)) == jpeg_coarseness(np.asarray(scaled(image, 1.5))) == 0
    assert jpeg_coarseness(np.asarray(jpeg(image, quality))[3:, 5:]) == pytest.approx(coarseness, abs=0.05)


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("name", ["frame", "pink", "spikes"])
def test_an_unknown_sprite_has_no_lookalike(outside_data, name, damage):
    image = Image.open(outside_data.parent / "faults" / "unknown" / f"map_{name}.png").convert("RGB")
    groups, _ = lookalikes(DAMAGES[damage](image), (5, 7))
    assert (groups == groups[10]).sum() == 1
