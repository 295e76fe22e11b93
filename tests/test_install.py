"""The package works from a wheel and from a git URL, in a folder that has an envs/ of its own."""

import json
import subprocess
import sys
import venv
from pathlib import Path

import pytest

pytestmark = pytest.mark.install
ROOT = Path(__file__).parent.parent


def run(*words, cwd=None):
    done = subprocess.run(list(map(str, words)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_runs_outside_the_checkout(tmp_path, source):
    if source == "wheel":
        run("git", "clone", "--quiet", ROOT, tmp_path / "clone")
        run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", tmp_path / "clone")
        (package,) = (tmp_path / "dist").glob("*.whl")
    else:
        package = f"git+{ROOT.as_uri()}"
    venv.create(tmp_path / "venv", with_pip=True)
    scripts, work = tmp_path / "venv" / "bin", tmp_path / "work"
    run(scripts / "pip", "install", "--quiet", "--constraint", ROOT / "constraints.txt", package)
    for folder in ("envs", "planners", "patterns", "experiments", "conf"):
        (work / folder).mkdir(parents=True)
        (work / folder / "__init__.py").write_text("raise ImportError('the folder of the user was imported')")
    (work / "mine" / "domain").mkdir(parents=True)
    (work / "mine" / "domain" / "small.yaml").write_text("name: crafter\nsize: 24\n")

    sweep = "domain=frozenlake,cube,small", "method=paper", "episodes=2", "hydra/launcher=joblib", "out=out"
    run(scripts / "pitwi", "run", "-m", "--config-dir", "mine", *sweep, cwd=work)
    summaries = [json.loads(path.read_text()) for path in work.glob("out/*/summary.json")]
    assert [summary["planning_accuracy"] for summary in summaries] == [1, 1, 1]
    assert "report.html" in run(scripts / "pitwi", "report", "out", cwd=work)
    run(scripts / "pitwi", "cosplan", "task=shuffle", "episodes=2", "out=items", cwd=work)
    code = "import pitwi; print(pitwi.Agent('cube').domain.name, pitwi.__file__)"
    assert run(scripts / "python", "-c", code, cwd=work).startswith(f"cube {tmp_path}")
