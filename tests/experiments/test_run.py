import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from commands import TOY, load, pitwi, rows
from fakes import FakeServer, Looker, failure, reply, script

from pitwi.envs.frozenlake.domain import FrozenLake


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def settings(capsys, *words):
    assert pitwi("run", *words, "--cfg", "job") == 0
    return list(yaml.safe_load_all(capsys.readouterr().out))


def test_help_imports_nothing_heavy():
    code = "import sys; from pitwi.experiments.cli import main; main(['--help']); sys.exit('numpy' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "reproduce" in done.stdout


def test_a_run_writes_the_promised_files(capsys):
    assert pitwi("run", "episodes=4", "seed=100", "out=here") == 0
    summary, episodes = load("here"), rows("here")
    assert (summary["episodes"], summary["method"], summary["reader"]) == (4, "frugal", "legend")
    assert summary["reveals_per_episode"] == sum(row["reveals"] for row in episodes) / 4
    assert summary["nominal_tokens_per_episode"]["total"] == summary["reveals_per_episode"] * 103
    assert summary["legend_test"]["calls"] > 0 and summary["paid_calls"] == 0
    assert all(len(row["truth"]) == 16 and row["success"] and len(row["plan"]) >= 25 for row in episodes)
    assert load("here", "library.json")["patterns"] and "numpy" in load("here", "run.json")["versions"]
    assert "Planning accuracy" in capsys.readouterr().out
    assert [path.name for path in Path().iterdir()] == ["here"]


def test_grounding_accuracy_counts_no_given_fact():
    pitwi("run", "method=no_inference", "reader.misread=0.2", "episodes=5", "seed=100", "out=here")
    episodes = rows("here")
    wrong, read = (sum(row[key] for row in episodes) for key in ("wrong", "reveals"))
    assert wrong and load("here")["grounding_accuracy"] == 1 - wrong / read
    assert all(row["reason"] for row in episodes if not row["success"]) and load("here")["failures"]


def test_any_setting_is_overridden_without_a_plus_and_in_any_order(capsys):
    words = ["reader.misread=0.03", "reader=vlm", "predictor.threshold=0.9", "predictor=mixture", "risk=0.02"]
    words += ["model.name=org/x:free", "model=openrouter", "domain.tiles=null", "domain.size=32", "controller=informed"]
    [found] = settings(capsys, *words)
    assert [found] == settings(capsys, *reversed(words))
    assert found["reader"] == {"name": "vlm", "misread": 0.03}
    assert found["predictor"] == {"name": "mixture", "threshold": 0.9}
    assert (found["domain"]["size"], found["domain"]["tiles"], found["risk"]) == (32, None, 0.02)
    assert (found["model"]["name"], found["model"]["cache"]) == ("org/x:free", False)
    assert "openrouter" in found["model"]["base_url"]


def test_a_users_own_configuration(capsys):
    for name, text in {
        "mine/domain/wide.yaml": "name: frozenlake\nsize: 32",
        "mine/extra/windows.yaml": "\ufeff# @package _global_\r\ntrial: 4\r\n",
        "mine/study.yaml": "defaults: [run, _self_]\nreader: vlm\nout: res/${method}\nmethod: paper\n"
        "hydra: {mode: MULTIRUN, sweeper: {params: {seed: 'range(3)'}}}",
    }.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())
    jobs = settings(
        capsys, "--config-dir", "mine", "-cn", "study", "domain=wide,cube", "reader.misread=0.1", "extra=windows"
    )
    assert jobs[0]["trial"] == 4
    assert [(job["seed"], job["domain"].get("size")) for job in jobs] == [
        (s, size) for s in range(3) for size in (32, None)
    ]
    assert jobs[0]["reader"] == {"name": "vlm", "misread": 0.1} and Path(jobs[0]["out"]) == Path("res/paper")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("episods=3", "did you mean episodes"),
        ("-m episods=3 seed=0,1", "did you mean episodes"),
        ("domain=cub", "did you mean cube"),
        ("domain.sise=8", "did you mean size"),
        ("domain.size=4 domain.min_path=25", "no path of 25"),
        ("domain.tiles=[HHHHHHHHHHHHHHHH]", "choose other tiles"),
        ("-m controller.nope=1 seed=0,1", "nope"),
        ("method.name=x", "method"),
        ("episodes=0", "episodes"),
        ("seed=0,1", "-m"),
        ("seed", "KEY=VALUE"),
        ("risk=${nope}", "nope"),
        ("library=absent.json", "absent.json"),
        ("model=openroutr model.name=x", "did you mean openrouter"),
        ("reader=vlm", "model.name"),
        ("-m seed=range(1000000000)", "10,000"),
        ("-m seed=0,1 hydra/launcher=nope", "nope"),
        ("--config-dir absent", "absent"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(capsys, words, said):
    assert pitwi("run", *words.split(), "out=here") == 1
    error = capsys.readouterr().err
    assert said in error and error.count("\n") == 1
    assert not list(Path().iterdir())


@pytest.mark.parametrize("name", ["résumé (1)=x", "007"])
def test_out_may_be_any_file_name(name):
    assert pitwi("run", TOY, "episodes=1", f"out={name}") == 0
    assert pitwi("run", "-m", TOY, "episodes=1", "seed=0,1", f"out={name}/it's") == 0
    assert load(name)["episodes"] == load(f"{name}/it's/seed-1")["episodes"] == 1


def test_a_model_run_is_estimated_and_recorded_without_its_key(capsys, monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-secret")
    with FakeServer(Looker(FrozenLake().legend)) as server:
        words = [*server.overrides(), "model.key_variable=MY_KEY", "legend_test.readings=8", "domain.size=6"]
        assert pitwi("run", "reader=vlm", "episodes=2", "out=here", *words) == 0
    summary, said = load("here"), capsys.readouterr()
    assert "model calls" in said.err and "vlm (fake)" in said.out
    assert (
        summary["paid_calls"]
        == len(server.requests)
        == summary["legend_test"]["calls"] + summary["perception"]["calls"]
    )
    assert summary["billed_tokens"] > 0 and load("here", "run.json")["prompts"]
    assert not any("sk-secret" in path.read_text() for path in Path("here").rglob("*.json*"))


def test_missing_usage_is_unknown(capsys):
    looker = Looker(FrozenLake().legend)
    with FakeServer(lambda request: reply(looker(request), usage=False)) as server:
        pitwi(
            "run",
            "reader=vlm",
            "episodes=1",
            "legend_test.readings=4",
            "domain.size=6",
            "out=here",
            *server.overrides(),
        )
    assert load("here")["billed_tokens"] is None and "unknown" in capsys.readouterr().out


def test_a_run_that_never_began_leaves_its_folder_free():
    with FakeServer(script(failure(401))) as server:
        assert pitwi("run", "reader=vlm", "model.concurrency=1", "out=here", *server.overrides()) == 1
    assert not Path("here").exists()
