import re

import numpy as np
import pytest
from PIL import Image

from pitwi import Agent, PitwiError
from pitwi.envs.frozenlake.benchmark import LakeBenchmark
from pitwi.envs.oracle import OracleReader

SMALL = {"size": 4, "tiles": None, "min_path": 4}


def write_photos(folder, count, seed, size=(32, 32), suffix=".png"):
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)
    for index in range(count):
        Image.fromarray(rng.integers(0, 256, (*size, 3), np.uint8)).save(folder / f"{index}{suffix}")


@pytest.fixture
def folder(tmp_path):
    write_photos(tmp_path / "ice", 24, 0)
    write_photos(tmp_path / "hole", 12, 1)
    return tmp_path


def crops(instance):
    return [instance.scene.crop(variable).tobytes() for variable in range(len(instance.labels))]


def test_each_cell_is_another_photo_of_its_label_and_never_an_example(folder):
    benchmark = LakeBenchmark(photos=folder, **SMALL)
    legend = benchmark.domain().legend
    labels = {np.asarray(Image.open(path)).tobytes(): path.parent.name for path in folder.glob("*/*")}
    examples = {example.tobytes() for label in legend.labels[:2] for example in label.examples}
    assert [len(label.examples) for label in legend.labels] == [6, 3, 1, 1]
    for episode in range(5):
        instance = benchmark.instance(0, episode)
        shown = crops(instance)
        assert len(set(shown)) == 16
        assert not examples & set(shown)
        assert [labels.get(crop) for crop in shown] == [("ice", "hole", None, None)[at] for at in instance.labels]
        assert shown == crops(benchmark.instance(0, episode))
        assert instance.record == LakeBenchmark(**SMALL).instance(0, episode).record


def test_photos_have_only_the_words_that_the_user_gives(folder):
    legend = LakeBenchmark(photos=folder, descriptions={"hole": ["a cat", "a dog"]}).domain().legend
    assert [label.description for label in legend.labels[:2]] == ["", "a cat; a dog"]
    assert "lake" not in legend.subject + legend.question


def test_a_folder_as_users_keep_it(tmp_path):
    write_photos(tmp_path / "Ice" / "cars", 4, 0, (90, 60), ".JPG")
    write_photos(tmp_path / "hole", 4, 1, (60, 200), ".webp")
    write_photos(tmp_path / "goal", 1, 2, (20, 20))
    (tmp_path / "__MACOSX").mkdir()
    for junk in ("README.txt", "hole/.DS_Store", "hole/._0.webp", "hole/Thumbs.db"):
        (tmp_path / junk).write_text("junk")
    instance = LakeBenchmark(photos=str(tmp_path), **SMALL).instance(0, 0)
    assert instance.scene.image.shape == (240, 240, 3)
    assert instance.scene.crop(instance.scene.task.goal).std() > 30
    assert instance.scene.task.legend.labels[3].description == ""


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: (folder / "hole").rename(folder / "holes"), "did you mean hole?"),
        (lambda folder: (folder / "hole").rename(folder / "ice" / "more"), "has no subfolder hole/"),
        (lambda folder: (folder / "start").mkdir(), "holds no pictures"),
        (lambda folder: (folder / "ice" / "bad.jpg").write_text("<html>"), "bad.jpg is not a picture"),
        (lambda folder: (folder / "hole" / "x.png").hardlink_to(folder / "ice" / "0.png"), "under two labels"),
        (lambda folder: [path.unlink() for path in list(folder.glob("hole/*"))[1:]], "two different photos"),
    ],
)
def test_a_bad_folder_is_explained(folder, spoil, message):
    spoil(folder)
    with pytest.raises(PitwiError, match=f"^domain.photos: .*{re.escape(message)}"):
        LakeBenchmark(photos=folder).domain()


def test_what_is_no_folder_or_would_do_nothing_is_refused(folder):
    with pytest.raises(PitwiError, match="is a file"):
        LakeBenchmark(photos=folder / "ice" / "0.png").domain()
    with pytest.raises(PitwiError, match="cannot read"):
        LakeBenchmark(photos=folder / "nowhere").domain()
    with pytest.raises(PitwiError, match=r"lower domain\.cell"):
        LakeBenchmark(photos=folder, size=256, cell=64).domain()
    with pytest.raises(PitwiError, match=r"give domain\.photos"):
        LakeBenchmark.parse({"examples": 3})


def test_the_oracle_reads_textures_only_when_it_is_shown_the_truth():
    benchmark = LakeBenchmark(photos="textures", size=8)
    instance, oracle = benchmark.instance(0, 0), OracleReader()
    with pytest.raises(PitwiError, match="reader=siglip"):
        Agent(benchmark.domain()).solve(instance.scene)
    with pytest.raises(PitwiError, match="simulated"):
        Agent(benchmark.domain(), reader="oracle").solve(instance.scene)
    oracle.show(instance)
    result = Agent(benchmark.domain(), method="lookalike", reader=oracle).solve(instance.scene)
    assert instance.judge(result.plan, result.world.labels) is None
    assert len(result.plan) - 1 <= result.reveals < 64


def test_flipped_cells_are_exceptions_to_the_tiles():
    benchmark = LakeBenchmark(tiles=["F" * 16], flipped=0.05)
    holes = np.mean([benchmark.instance(0, episode).labels == 1 for episode in range(8)])
    assert 0.035 < holes < 0.065
