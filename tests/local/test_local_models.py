"""The models of `pitwi[local]`, run in this process."""

import zipfile

import numpy as np
import pytest
from PIL import Image
from screenshots import draw, is_best, jpeg, random_map, scaled, sprites, write_domain

from pitwi import Agent, Label, Legend, PitwiError
from pitwi.envs.frozenlake.benchmark import LakeBenchmark
from pitwi.envs.frozenlake.textures import textures
from pitwi.perception.appearance.features import crop_features
from pitwi.perception.readers.siglip import SiglipReader
from pitwi.protocols import Crop

pytestmark = pytest.mark.model


def read(pictures, legend, view=0):
    return [guess.label for guess in SiglipReader().read([Crop(picture, view) for picture in pictures], legend, None)]


def test_siglip_plans_on_a_drawn_map_from_a_domain_file(tmp_path):
    drawn, rows = sprites("bricks"), random_map((8, 8), 0)
    agent = Agent(write_domain(tmp_path, drawn), reader="siglip", model={"cache": False})
    result = agent.solve(jpeg(scaled(draw(rows, drawn), 1.5), 85))
    assert result.status == "solved"
    assert is_best(rows, result.plan)


def test_siglip_reads_from_descriptions_alone_and_beside_examples():
    drawn = sprites("marks")
    ball, square = (
        Label("player", description="a green circle; a green ball"),
        Label("exit", description="a red square"),
    )
    for legend in (Legend((ball, square)), Legend((ball, square, Label("wall", (sprites("bricks")["#"],))))):
        assert read([drawn["S"], drawn["G"]], legend) == read([drawn["S"], drawn["G"]], legend, view=1) == [0, 1]
    assert read([sprites("bricks")["#"]], legend) == [2]


def test_siglip_reads_photographs_from_a_folders_examples_alone(outside_data, tmp_path):
    with zipfile.ZipFile(outside_data / "photos" / "cifar.zip") as archive:
        archive.extractall(tmp_path, sorted(archive.namelist())[::20])
    scene = (instance := LakeBenchmark(photos=tmp_path, examples=6).instance(0, 0)).scene
    cells = np.concatenate([np.flatnonzero(instance.labels == label)[:8] for label in range(2)])
    assert (read(map(scene.crop, cells), scene.task.legend) == instance.labels[cells]).sum() >= 14


def test_a_checkpoint_that_is_not_siglip_is_explained(tmp_path):
    legend, crops = Legend((Label("a"), Label("b"))), [Crop(sprites("flat")["."])]
    with pytest.raises(PitwiError, match="cannot load the model"):
        SiglipReader(checkpoint=str(tmp_path)).read(crops, legend, None)
    with pytest.raises(PitwiError, match="not SigLIP"):
        SiglipReader(checkpoint="facebook/dinov2-small").read(crops, legend, None)


def test_dinov2_finds_a_texture_again_at_another_size():
    pictures = [picture for own in textures().values() for picture in own[:6]]
    larger = [np.asarray(scaled(Image.fromarray(picture), 1.5)) for picture in pictures]
    similarity = crop_features(larger, "dinov2") @ crop_features(pictures, "dinov2").T
    assert similarity.argmax(1).tolist() == list(range(12))
