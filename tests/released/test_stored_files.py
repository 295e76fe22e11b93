"""What users stored with a release still opens."""

import json
import shutil

import pytest
from commands import load, pitwi, rows, snapshot
from fakes import FakeServer, Looker

from pitwi import Agent
from pitwi.agent import plugins
from pitwi.envs.frozenlake.domain import FrozenLake

RUNS = [f"{domain}-{method}" for domain in ("frozenlake", "crafter", "cube") for method in ("paper", "frugal")]


@pytest.fixture
def stored(outside_data, tmp_path):
    """A copy of the files of the release e561ebc."""
    if not (folder := outside_data.parent / "released/e561ebc").is_dir():
        pytest.skip("the released files are not beside PITWI_TEST_DATA")
    copy = shutil.copytree(folder, tmp_path / "stored", copy_function=shutil.copyfile)
    for path in (copy, *copy.rglob("*/")):
        path.chmod(0o755)
    return copy


@pytest.mark.parametrize("name", RUNS)
def test_a_library_loads_whole_and_plans(stored, name):
    run, (domain, method) = stored / "runs" / name, name.split("-")
    benchmark = plugins.build("benchmark", {"name": domain} | ({"size": 32} if domain == "crafter" else {}))
    agent = Agent(benchmark.domain(), method=method, library=run / "library.json", learn=False)
    agent.save(stored / "again.json")
    patterns = load(run, "library.json").get("patterns", [])
    assert (stored / "again.json").read_text().count('"weight"') >= json.dumps(patterns).count('"weight"')
    instance = benchmark.instance(0, 0)
    result = agent.solve(instance.scene)
    assert instance.judge(result.plan, result.world.labels) is None


@pytest.mark.parametrize("name", ["frozenlake-frugal", "frozenlake-paper", "cube-frugal", "cube-paper"])
def test_a_library_still_saves_reveals(stored, name):
    domain, method = name.split("-")
    benchmark = plugins.build("benchmark", domain)

    def reveals(library):
        agent = Agent(benchmark.domain(), method=method, library=library, learn=False, appearance=False)
        return sum(agent.solve(benchmark.instance(0, episode).scene).reveals for episode in range(3))

    assert reveals(stored / "runs" / name / "library.json") < reveals(None)


def test_every_run_is_reported(stored):
    assert pitwi("report", stored) == 0
    table = (stored / "comparison.md").read_text()
    assert all(word in table for name in RUNS for word in name.split("-"))
    assert "maze" in (stored / "report.html").read_text()


@pytest.mark.parametrize(
    ("name", "words"),
    [("runs/cube-paper", "run domain=cube method=paper episodes=20"), ("cosplan", "cosplan episodes=4")],
)
def test_a_finished_run_is_known_by_its_command(stored, name, words, capsys):
    before = snapshot(stored / name)
    assert pitwi(*words.split(), f"out={stored / name}") == 0
    assert "finished" in capsys.readouterr().err and snapshot(stored / name) == before


def test_an_older_record_is_not_taken_for_a_run_with_a_newer_setting(stored, capsys):
    run = stored / "runs/cube-frugal"
    assert pitwi("run", "domain=cube", "episodes=20", "appearance=true", f"out={run}") == 1
    assert "appearance is false there and true here" in capsys.readouterr().err


def test_the_domain_file_solves_its_map_with_its_library(stored, capsys):
    folder = stored / "domain_file"
    flags = ("--domain", folder / "domain.yaml", "--library", folder / "library.json", "--json")
    assert pitwi("solve", folder / "map.png", *flags) == 0
    answer = json.loads(capsys.readouterr().out)
    assert answer["status"] == "solved"
    assert Agent(folder / "domain.yaml").check(folder / "map.png", answer["plan"]).reason == ""


def test_the_unfinished_run_resumes(stored):
    run = stored / "unfinished"
    record, played = load(run, "run.json"), rows(run)
    with FakeServer(Looker(FrozenLake().legend)) as server:
        record["settings"]["model"]["base_url"] = server.url
        record["settings"]["episodes"] = len(played) + 1
        (run / "run.json").write_text(json.dumps(record))
        assert pitwi("run", "reader=vlm", f"episodes={len(played) + 1}", *server.overrides(), f"out={run}") == 0
    assert rows(run)[:-1] == played and rows(run)[-1]["success"]
    assert load(run)["complete"] and load(run)["legend_test"]["paid_calls"] == 160
