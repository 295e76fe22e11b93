"""Other people's items: CoSPlan's two formats, SpatialEval and PlanBench."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from string import ascii_uppercase
from typing import Any, NamedTuple

from pydantic import BaseModel

from pitwi.envs.cosplan import blocks, shuffle
from pitwi.envs.cosplan.items import Item, Key, Problem, Steps
from pitwi.envs.cosplan.planbench import PlanBenchFile
from pitwi.errors import PitwiError
from pitwi.perception.pictures import load_picture
from pitwi.settings import explained

_ANSWER = re.compile(r"(?:Correct|^) ?Answer: *\(?([A-Z])\W*?$", re.IGNORECASE | re.MULTILINE)
_PERMUTATION = re.compile(r"\[\s*\{\s*['\"]patch_index.*", re.DOTALL)
_OPTION = re.compile(r"^[ \t]*(?:Option )?\(?([A-Z])[.:)](?=\s|$)", re.MULTILINE)
_AFTER_OPTIONS = re.compile(
    r"^[ \t]*(?:\[Question\]|Which option|Select the correct|Provide only)", re.MULTILINE | re.I
)
_BLOCK_MOVE = re.compile(r"Move block (\d+) from column (\d+) to column (\d+)")
_PLACE = r"[(\[](\d+), ?(\d+)[)\]]"
_SWAP = re.compile(rf"Swap patch at {_PLACE} with patch at {_PLACE}")
_TAKES_EFFECT = "A wrong step takes effect all the same, and the right option corrects it."


class Published(NamedTuple):
    """An item whose picture is read only when it is needed."""

    item: Item
    picture: Path | None = None

    def load(self) -> Item:
        if self.picture is None:
            return self.item
        return replace(self.item, problem=replace(self.item.problem, picture=load_picture(self.picture)))


class _CosplanRecord(BaseModel):
    file_name: str
    prompt: str
    correct_option: str


class _SpatialRecord(BaseModel):
    id: str
    text: str
    image: str | None = None
    oracle_option: str


def load_items(path: Path) -> list[Published]:
    """The items of a file, or of a folder: its `text_qN.txt` files at any depth, or else its JSON files."""
    if not path.exists():
        raise PitwiError(f"items: {path} does not exist")
    files = [path]
    if path.is_dir():
        files = list(path.rglob("text_*.txt")) or [file for file in path.glob("*.json*") if _may_hold_items(file)]
    items: list[Published] = []
    for file in sorted(files, key=lambda file: re.sub(r"\d+", lambda number: number[0].zfill(12), str(file))):
        try:
            with explained():
                items += _read(file)
        except (PitwiError, ValueError, RecursionError) as error:
            raise PitwiError(f"{file}: {error}") from None
    if not items:
        raise PitwiError(f"items: found no items in {path}")
    if missing := next((entry.picture for entry in items if entry.picture and not entry.picture.is_file()), None):
        raise PitwiError(f"items: the picture {missing} does not exist")
    return items


def _may_hold_items(file: Path) -> bool:
    return not file.name.startswith((".", "task_")) or file.name.startswith(("task_3_", "task_5_"))


def _read(file: Path) -> Iterator[Published]:
    text = file.read_text(encoding="utf-8-sig")
    if file.suffix == ".txt":
        if not (answer := _ANSWER.search(text)):
            raise PitwiError('it lacks the line "Correct Answer: ..."')
        name = file.stem.removeprefix("text_")
        yield Published(_cosplan(f"{file.parent.name}/{name}", text, answer[1]), file.with_name(f"{name}.png"))
        return
    data: Any = (
        [json.loads(line) for line in text.split("\n") if line.strip()] if file.suffix == ".jsonl" else json.loads(text)
    )
    if isinstance(data, list):
        for spatial in map(_SpatialRecord.model_validate, data):
            item = _worded(spatial.id, spatial.text, spatial.oracle_option, still=True)
            yield Published(item, _beside(file, spatial.image) if spatial.image else None)
    elif not isinstance(data, dict):
        raise PitwiError("it holds no items")
    elif "instances" in data:
        yield from map(Published, PlanBenchFile.model_validate(data).items())
    else:
        for name, values in data.items():
            with explained(name):
                record = _CosplanRecord.model_validate(values)
            yield Published(_cosplan(name, record.prompt, record.correct_option), _beside(file, record.file_name))


def _beside(file: Path, name: str) -> Path:
    """Pictures go to a model, so a file of items may name none outside its own folder."""
    if Path(name).is_absolute() or ".." in Path(name).parts:
        raise PitwiError(f"the picture {name} is outside its folder")
    return file.parent / name


def _cosplan(name: str, text: str, answer: str) -> Item:
    """Only the moves are kept, and written anew: the text holds the answer, and its brackets give it away too."""
    text = _PERMUTATION.sub("", _ANSWER.split(text)[0])
    stem, options = _options(name, text)
    if _BLOCK_MOVE.search(text) and "[Previously Executed Moves]" in stem:
        puzzle, read = blocks.Blocks(), _block_moves
        stem = stem.partition("[Previously Executed Moves]")[2]
        numbers = {colour: int(number) for colour, number in re.findall(r"(\w+) block \(ID: (\d+)\)", text)}
        scenes = re.findall(r"^\[(?:Initial|Target) Configuration\]\n[^\[]*", text, re.MULTILINE)
        words = "\n".join([f"{puzzle.rules} {_TAKES_EFFECT}", puzzle.layout, *map(str.strip, scenes)])
        problem = Problem(words, done=read(stem), options=tuple(map(read, options)), puzzle=puzzle, numbers=numbers)
    elif "rearrange the shuffled image" in text or _SWAP.search(text):
        words = f"{shuffle.Shuffle.rules} {_TAKES_EFFECT}\n{shuffle.Shuffle.layout}"
        problem = Problem(words, done=_swaps(stem), options=tuple(map(_swaps, options)), puzzle=shuffle.Shuffle())
    else:
        return _worded(name, text, answer, still=False)
    right = _index(name, answer, len(options))
    rest = problem.options[right][1:]
    return Item(
        name, problem, Key(right, problem.options.index(rest) if problem.done and rest in problem.options else None)
    )


def _worded(name: str, text: str, answer: str, still: bool) -> Item:
    """An item whose rules we do not have. Its steps are sentences, and those already done stay in its text."""
    stem, options = _options(name, text)
    lines = [[line.strip() for line in option.splitlines() if line.strip()] for option in options]
    problem = Problem(stem.strip(), options=tuple(map(tuple, lines)), form="answer" if still else "correct")
    return Item(name, problem, Key(_index(name, answer, len(options))))


def _options(name: str, text: str) -> tuple[str, list[str]]:
    """The text before the last list of options A, B, ..., and each of them."""
    marks: list[re.Match[str]] = []
    for mark in _OPTION.finditer(text):
        if mark[1] == "A":
            marks = [mark]
        elif marks and mark[1] == ascii_uppercase[len(marks) % 26]:
            marks.append(mark)
    if len(marks) < 2:
        raise PitwiError(f"{name}: found no options that start their lines with A, B, ...")
    ends = [mark.start() for mark in marks[1:]] + [len(text)]
    options = [text[mark.end() : end] for mark, end in zip(marks, ends, strict=True)]
    options[-1] = _AFTER_OPTIONS.split(options[-1])[0]
    return text[: marks[0].start()], [option.strip().removesuffix(".") for option in options]


def _index(name: str, answer: str, count: int) -> int:
    letter = answer.upper().removeprefix("OPTION").strip(" .:()")
    if len(letter) != 1 or letter not in ascii_uppercase[:count]:
        raise PitwiError(f"{name}: the answer {answer!r} is none of its {count} options")
    return ascii_uppercase.index(letter)


def _block_moves(text: str) -> Steps:
    return tuple(blocks.Move(*map(int, numbers)) for numbers in _BLOCK_MOVE.findall(text))


def _swaps(text: str) -> Steps:
    cells = ([(int(a), int(b)), (int(c), int(d))] for a, b, c, d in _SWAP.findall(text))
    return tuple(shuffle.Swap(*sorted(pair)) for pair in cells)
