"""Every benchmark finds the same pictures in a folder, and skips what an archiver left."""

import shutil

import numpy as np
from pddl_worlds import BLOCKS
from PIL import Image

from pitwi.envs.cosplan.generator import Generator, GeneratorSettings
from pitwi.envs.pddl.benchmark import SceneBenchmark

PHOTO = np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8).repeat(8, 0).repeat(8, 1)


def test_a_scene_is_shown_its_own_picture(tmp_path):
    (own := tmp_path / "one").mkdir()
    shutil.copy(BLOCKS.with_name("example.pddl"), own / "problem.pddl")
    Image.fromarray(PHOTO).save(own / "view.bmp")
    for junk in ("._two.pddl", "one/._view.png"):
        (tmp_path / junk).write_text("junk")
    benchmark = SceneBenchmark(file=BLOCKS, problems=tmp_path)
    assert all(np.array_equal(benchmark.instance(0, episode).scene.image, PHOTO) for episode in range(2))


def test_shuffled_photos_come_from_no_hidden_folder(tmp_path):
    Image.fromarray(PHOTO).save(tmp_path / "photo.ppm")
    (tmp_path / ".thumbnails").mkdir()
    (tmp_path / ".thumbnails" / "photo.png").write_text("junk")
    assert Generator(GeneratorSettings(task="shuffle", photos=tmp_path)).item(0, 0).problem.picture is not None
