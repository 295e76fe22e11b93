"""`--set` on the commands that take pictures."""

from argparse import ArgumentParser

import pytest
from commands import pitwi
from hydra.core.override_parser.overrides_parser import OverridesParser

from pitwi.experiments.overrides import parse_value
from pitwi.experiments.picture_flags import add_picture_flags, agent_settings


def settings(words):
    add_picture_flags(parser := ArgumentParser())
    return agent_settings(parser.parse_args(["map.png", "--domain=cube", *words.split()]))


@pytest.mark.parametrize(
    "text",
    [
        *[
            "3",
            "-1",
            "0.5",
            ".5",
            "1e-3",
            "007",
            "True",
            "false",
            "null",
            "no",
            "org/model:free",
            "http://127.0.0.1:80/v1",
        ],
        *["[]", "[a,b]", "[1e-3, no]", "'a,b'", '"12"', "{order:[x,y],only:true}", "{a:{b:'1'}}", "[a:b]"],
    ],
)
def test_a_value_means_what_it_does_in_a_run(text):
    ours, hydras = parse_value("key", text), OverridesParser.create().parse_override(f"key={text}").value()
    assert repr(ours) == repr(hydras)


def test_keys_reach_into_parts_beside_the_flags():
    words = "--set model.extra_body.provider.order=[x] --model m --set reader.misread=0.1 --set predictor.threshold=0.9"
    assert settings(f"{words} --set predictor=mixture --batch 4") == {
        "model": {"name": "m", "extra_body": {"provider": {"order": ["x"]}}},
        "reader": {"name": "vlm", "misread": 0.1},
        "predictor": {"name": "mixture", "threshold": 0.9},
        "batch": 4,
    }
    assert settings("--set model=local --model m")["model"].items() >= {"name": "m", "concurrency": 1}.items()
    assert "reader" not in settings("--model m --method direct")


@pytest.mark.parametrize("command", ["solve", "check --plan=" + __file__])
@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--set riks=0.1", "did you mean risk"),
        ("--set risk=2", "risk"),
        ("--set domain.size=3", "--domain"),
        ("--set reader.x=[a", "cannot read"),
        ("--set batch=2 --set batch.x=1", "plain value"),
        ("--method paper --set method=frugal", "disagree"),
        ("--base-url http://127.0.0.1:1/v1", "needs --model"),
        ("--set model=locl --model m --base-url http://127.0.0.1:1/v1", "no preset"),
    ],
)
def test_a_mistake_is_one_line(command, words, said, capsys):
    assert pitwi(*command.split(maxsplit=1), "map.png", "--domain=cube", *words.split()) == 1
    error = capsys.readouterr().err
    assert said in error and error.count("\n") == 1


@pytest.mark.parametrize("words", ["--seed 1 --set seed=2", "--set domain.env=FrozenLake8x8-v1"])
def test_play_drops_no_setting_in_silence(words, capsys):
    assert pitwi("play", "FrozenLake-v1", *words.split()) == 1
    assert "disagree" in capsys.readouterr().err
