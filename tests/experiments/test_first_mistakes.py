"""What a newcomer gets wrong is answered with the way to do it."""

from pathlib import Path

import pytest
from commands import pitwi

from pitwi.experiments.harness import composing
from pitwi.support import extras

ROOT = Path(__file__).parents[2]
LAKE = (ROOT / "docs" / "lake.png", "--domain", "frozenlake")


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (("solve", *LAKE[:1], "reader=siglip", *LAKE[1:]), "--set reader=siglip"),
        (("run", "--domain", "cube"), "settings are KEY=VALUE"),
        (("run", "domain=maze"), "no benchmark"),
        (("check", *LAKE, "--plan", "right up " * 40), "--plan takes a file"),
        (("solve", LAKE[0], "--domain", "blocks.pddl"), "rules: blocks.pddl"),
    ],
)
def test_the_message_gives_the_way(words, advice, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    try:
        status = pitwi(*words)
    except SystemExit as exit:
        status = exit.code
    assert status and advice in capsys.readouterr().err


def test_a_missing_launcher_names_its_extra(monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    with pytest.raises(composing.PitwiError, match=r"pitwi\[slurm\]"), composing.hydra_errors():
        raise composing.MissingConfigException("Could not find it", "hydra/launcher/submitit_slurm")
