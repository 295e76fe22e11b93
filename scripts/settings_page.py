"""Writes docs/settings.md from the settings classes, so that each default is stated once."""

import ast
import inspect
import json
import sys
from itertools import pairwise
from pathlib import Path
from pkgutil import resolve_name

from pydantic import BaseModel

PAGE = Path(__file__).parent.parent / "docs" / "settings.md"
INTRODUCTION = """\
# Settings

Each key is a keyword of `pitwi.Agent` and a key of `pitwi run`. A *part* takes a name, settings or both:
`predictor=mixture predictor.threshold=0.9` on the command line, and `predictor={"name": "mixture", "threshold": 0.9}`
in Python. `pitwi run --cfg job` prints a run's settings. `make docs` writes this page from the code.
"""
# A heading, the keys' prefix, and the class, which may be followed by the constants of domains that override it.
SECTIONS = [
    ("The agent", "", "agent.settings:AgentSettings"),
    ("`pitwi run` only", "", "experiments.run.settings:RunSettings"),
    ("`domain=frozenlake`", "domain.", "envs.frozenlake.benchmark:LakeBenchmark"),
    ("`domain=crafter`", "domain.", "envs.crafter.benchmark:CrafterBenchmark"),
    ("`domain=cube`", "domain.", "envs.cube.benchmark:CubeBenchmark"),
    ("`domain=minigrid`", "domain.", "envs.minigrid.benchmark:MiniGridBenchmark"),
    ("`domain=sokoban`", "domain.", "envs.sokoban.benchmark:SokobanBenchmark"),
    ("`domain=scenes`", "domain.", "envs.pddl.benchmark:SceneBenchmark"),
    ("`domain=viplan`", "domain.", "envs.pddl.benchmark:ViPlanBenchmark"),
    ("`domain=play`", "domain.", "envs.arenas.benchmark:Arena"),
    ("`predictor=mixture`", "predictor.", "patterns.mixture.library:MixtureSettings", "crafter", "cube"),
    ("`predictor=calibrated` on grids and the cube", "predictor.", "patterns.calibrated.library:CalibratedSettings"),
    ("`predictor=calibrated` on Crafter", "predictor.", "patterns.context.library:ContextSettings"),
    ("`predictor=calibrated` on scenes", "predictor.", "patterns.constraints.library:ConstraintSettings"),
    ("`controller=informed` on Crafter", "controller.", "planners.crafting.probing:ProbingSettings"),
    ("PDDL's planner", "controller.", "planners.pddl.downward:PlannerSettings"),
    ("Any reader", "reader.", "perception.reveal:Misreads"),
    ("`reader=legend`", "reader.", "perception.readers.legend:LegendReader"),
    ("`reader=vlm`", "reader.", "perception.readers.vlm:VlmReader"),
    ("`reader=siglip`", "reader.", "perception.readers.siglip:SiglipReader"),
    ("The legend test", "legend_test.", "perception.legend_test:LegendTestSettings"),
    ("`proposer=miner`", "proposer.", "patterns.mixture.miner:Miner"),
    ("`proposer=vlm`", "proposer.", "patterns.mixture.vlm_proposer:VlmProposer"),
    ("`method=native_twi`", "transcriber.", "agent.baselines.native_twi:NativeTwi"),
    ("`method=direct`", "transcriber.", "agent.baselines.direct:Direct"),
    ("The model", "model.", "vlm.client:ModelSettings"),
    ("`pitwi cosplan`", "", "experiments.cosplan.experiment:CosplanSettings"),
    ("`pitwi reproduce`", "", "experiments.reproduce.protocol:Protocol"),
]


def meanings(settings: type[BaseModel]) -> dict[str, str]:
    """The docstring under each field."""
    found = {}
    for base in reversed(settings.__mro__[: settings.__mro__.index(BaseModel)]):
        for field, after in pairwise(ast.parse(inspect.getsource(base)).body[0].body):
            if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr):
                found[field.target.id] = " ".join(after.value.value.split()).replace("|", "\\|")
    return found


def shown(value: object) -> str:
    text = json.dumps(value, default=str).strip('"')
    return "" if isinstance(value, BaseModel) or text in ("", "{}") else f"`{text}`" if len(text) < 40 else "built in"


def section(heading: str, prefix: str, name: str, *domains: str) -> str:
    settings = resolve_name(f"pitwi.{name}")
    constants = {domain: resolve_name(f"pitwi.envs.{domain}.domain:PAPER_CONSTANTS") for domain in domains}
    own = settings.__annotations__ if "only" in heading else settings.model_fields
    lines = [f"\n## {heading}\n", "| Key | Default | Meaning |", "|---|---|---|"]
    for key in own:
        field = settings.model_fields[key]
        default = "required" if field.is_required() else shown(field.get_default(call_default_factory=True))
        default += "".join(f"; {domain} {shown(values[key])}" for domain, values in constants.items() if key in values)
        lines.append(f"| `{prefix}{key}` | {default} | {meanings(settings)[key]} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    page = INTRODUCTION + "".join(section(*entry) for entry in SECTIONS)
    if sys.argv[1:] != ["--check"]:
        PAGE.write_text(page, encoding="utf-8")
    elif PAGE.read_text(encoding="utf-8") != page:
        sys.exit("docs/settings.md is out of date: run `make docs`")
