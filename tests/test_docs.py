"""The docs' Python examples run, and their links lead somewhere."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.fixture
def checkout(tmp_path):
    """A folder with the pictures that examples name."""
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    return tmp_path


@pytest.mark.parametrize(
    "code",
    [pytest.param(code, id=f"{page.stem}-{at}") for page in PAGES for at, code in enumerate(blocks(page, "python"))],
)
def test_python_examples_run(checkout, code):
    (checkout / "example.py").write_text(code, encoding="utf-8")
    done = subprocess.run([sys.executable, "example.py"], cwd=checkout, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", [ROOT / "README.md", ROOT / "docs" / "tutorial.md"], ids=lambda page: page.stem)
def test_commands_print_what_the_page_shows(checkout, page):
    commands = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", "".join(blocks(page, "console")), re.M)
    assert commands
    for command, shown in commands:
        command = command.replace("pitwi ", f"'{sys.executable}' -m pitwi.experiments.cli ")
        done = subprocess.run(command, shell=True, cwd=checkout, capture_output=True, text=True)
        assert done.stdout == shown, done.stderr


def test_the_tutorials_sweep_ends_in_a_table_for_a_paper(checkout):
    (script,) = blocks(ROOT / "docs" / "tutorial.md", "sh")
    script = script.replace("pitwi ", f"'{sys.executable}' -m pitwi.experiments.cli ").replace(
        "episodes=30", "episodes=2"
    )
    subprocess.run(["sh", "-ec", script], cwd=checkout, capture_output=True, check=True)
    assert "frugal" in (checkout / "runs" / "tutorial" / "comparison.tex").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
