import numpy as np
import pytest
from PIL import Image
from screenshots import draw, jpeg, legend_of, scaled, sprites

from pitwi import Label, Legend, PitwiError, grid_boxes
from pitwi.envs.crafter.domain import Crafter
from pitwi.perception.readers.legend import LegendReader
from pitwi.protocols import Crop


def read(crops, legend):
    return LegendReader().read([Crop(np.asarray(crop)) for crop in crops], legend, None)


def flat(colour, side=12):
    return np.full((side, side, 3), colour, np.uint8)


def colours(*values):
    return Legend(tuple(Label(str(value), (flat(value),)) for value in values))


@pytest.mark.parametrize(
    ("cell", "line", "quality", "miss"),
    [((16, 16), 0, None, 1), ((11, 11), 0, None, 0), ((27, 40), 0, 70, 1), ((64, 64), 1, 60, 2), ((18, 18), 0, 70, 0)],
)
def test_crafters_sprites_are_told_apart_in_rough_pictures(cell, line, quality, miss):
    legend = Crafter().legend
    examples = [(index, sprite) for index, label in enumerate(legend.labels) for sprite in label.examples]
    rng = np.random.default_rng(100)
    chosen = rng.permutation(np.arange(64) % len(examples))
    image = draw(chosen.reshape(8, 8).tolist(), dict(enumerate(sprite for _, sprite in examples)), line, False)
    image = image.resize((8 * cell[0], 8 * cell[1]))
    image = jpeg(image, quality) if quality else image
    boxes = grid_boxes((8, 8), (0, 0, *image.size)) + np.tile(rng.integers(-miss, miss + 1, (64, 2)), 2)
    assert read([image.crop(box) for box in boxes.clip(0, image.size * 2).tolist()], legend) == [
        examples[e][0] for e in chosen
    ]


def test_flat_colours():
    legend = colours((255, 0, 0), (255, 88, 0), (200, 200, 200), (188, 188, 188))
    crops = [flat((250, 5, 5), 40), flat((255, 80, 9), 3), flat(199, 1), flat(189), flat(194), flat((0, 0, 255))]
    assert read(crops, legend) == [0, 1, 2, 3, None, None]


@pytest.mark.parametrize("style", ["flat", "marks", "speckled"])
def test_an_unknown_thing_on_the_floor_is_not_floor(style):
    drawn = sprites(style, 32)
    coin = drawn["."].copy()
    coin[13:19, 13:19] = (40, 60, 200)
    noise = np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)
    crops = [coin, jpeg(scaled(Image.fromarray(coin), 0.7)), noise, flat((255, 0, 255))]
    assert read(crops, legend_of(drawn)) == [None] * 4


def test_a_blank_is_no_texture_and_noise_is_no_grey():
    wall = sprites("speckled")["#"]
    legend = Legend((Label("wall", (wall,)), Label("grey", (flat(128),))))
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 1), np.uint8).repeat(3, 2)
    assert read([flat(wall.mean((0, 1))), noise], legend) == [None, None]


def test_sprites_that_differ_in_one_pixel_or_only_at_the_rim():
    plain, dotted, edged = flat(200, 16), flat(200, 16), flat(200, 16)
    dotted[8, 8], edged[:, 0] = 0, 0
    legend = Legend(tuple(Label(str(k), (sprite,)) for k, sprite in enumerate((plain, dotted, edged))))
    assert read([plain, dotted, edged], legend) == [0, 1, 2]


def test_two_labels_with_one_picture_give_no_answer():
    assert read([flat(9), flat(10)], colours(9, 9, 200)) == [None, None]


def test_descriptions_alone_need_a_model():
    with pytest.raises(PitwiError, match="--model"):
        read([flat(0)], legend_of(sprites("flat"), examples=False))
