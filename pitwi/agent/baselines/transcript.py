"""What both baselines ask for: the whole picture as lines of letters, one letter a variable."""

import re
import string
from itertools import chain

import numpy as np

from pitwi.arrays import UNKNOWN, Ints, Pixels
from pitwi.errors import BadReply, PitwiError
from pitwi.perception.readers.prompting import describe, fill, show_examples
from pitwi.task import Legend, Scene
from pitwi.vlm.final_answer import read_final
from pitwi.vlm.replies import excerpt, json_values

PROMPT = (
    "The first picture, {width} by {height} pixels, is made of parts. Each shows {subject}.\n"
    "Transcribe it, with one letter for each part:\n{labels}\n{layout}\n"
    'End with JSON in the form {"lines": ["...", "..."]}, holding {lines} lines of {length} letters each.'
)
TOKENS_A_VARIABLE = 2  # at worst: its letter, and a space


class Transcript:
    """The request for one scene, and the reading of the answer."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self._task = scene, scene.task
        self._letters = letters(scene.task.legend)
        self.room = TOKENS_A_VARIABLE * len(scene.task)
        boxes = scene.task.boxes.reshape(*scene.task.shape, 4)
        # A model writes what it sees from the top left, even where a line is stored turned.
        self._order = np.lexsort((boxes[..., 0], boxes[..., 1]))
        self._areas = np.hstack([boxes[..., :2].min(1), boxes[..., 2:].max(1)]).tolist()
        self._grid = bool((boxes[..., 1] == boxes[:, :1, 1]).all() and (np.diff(boxes[:, 0, 1]) > 0).all())

    def wording(self, template: str) -> str:
        legend, (lines, length) = self._task.legend, self._task.shape
        height, width = self._scene.image.shape[:2]
        labels = describe(legend, [f"{letter} for {n}" for letter, n in zip(self._letters, legend.names, strict=True)])
        values = {"subject": legend.subject, "labels": labels, "layout": self._layout()}
        return fill(template, {**values, "lines": lines, "length": length, "width": width, "height": height})

    def content(self, wording: str, *, examples: bool) -> list[str | Pixels]:
        return [self._scene.image, *(show_examples(self._task.legend) if examples else ()), wording]

    def parse(self, text: str) -> Ints:
        """(variables,): a line of the wrong length stays `UNKNOWN`, since nothing tells where it slipped."""
        return read_final(text, self._parse)

    def _parse(self, text: str) -> Ints:
        count, length = self._task.shape
        lines = self._lines(text)
        if not lines:
            raise BadReply(f"no transcription in {excerpt(text)}")
        if len(lines) != count:
            raise BadReply(f"the transcription has {len(lines)} lines, not {count}: {excerpt(text)}")
        labels = np.full((count, length), UNKNOWN)
        for row, line in enumerate(lines):
            if len(line) == length:
                labels[row, self._order[row]] = line
        if (labels == UNKNOWN).all():
            raise BadReply(f"no line of the transcription has {length} letters: {excerpt(text)}")
        return labels.ravel()

    def _layout(self) -> str:
        lines, length = self._task.shape
        if self._grid:
            return f"The parts form {lines} rows of {length}. Write a line for each row, from the top left."
        areas = (
            f"- line {line}: x from {left} to {right}, y from {top} to {bottom}"
            for line, (left, top, right, bottom) in enumerate(self._areas, 1)
        )
        lead = f"Write a line for each of these areas, with its {length} parts row by row from its top left:"
        return "\n".join([lead, *areas])

    def _lines(self, text: str) -> list[list[int]]:
        """The last list of lines in JSON, or else the last run of lines that hold nothing but labels."""
        for value in reversed(json_values(text)):
            for lines in value.values() if isinstance(value, dict) else [value]:
                if lines and isinstance(lines, list) and all(isinstance(line, str | list) for line in lines):
                    return [self._labels(line if isinstance(line, str) else " ".join(map(str, line))) for line in lines]
        runs: list[list[list[int]]] = [[]]
        for line in filter(str.strip, text.splitlines()):
            labels = self._labels(line.rpartition(":")[2])
            if labels and UNKNOWN not in labels:
                runs[-1].append(labels)
            elif runs[-1]:
                runs.append([])
        return next(filter(None, reversed(runs)), [])

    def _labels(self, line: str) -> list[int]:
        """Letters, run together or apart, or whole names."""
        names = {name.lower(): label for label, name in enumerate(self._task.legend.names)}
        words = re.findall(r"[^\s,|\"']+", line)
        if len(words) == self._task.shape[1] and all(word.lower() in names for word in words):
            return [names[word.lower()] for word in words]
        return [self._letters.find(letter) for letter in "".join(words).upper()]


def letters(legend: Legend) -> str:
    """A letter for each label: its initial if no earlier label has the same, or else another of its name."""
    spare = string.ascii_uppercase + string.digits + "#$%&*+<=>@^~"
    if len(legend) > len(spare):
        raise PitwiError(f"a whole picture can be transcribed with at most {len(spare)} labels, got {len(legend)}")
    initials = [name[:1].upper() for name in legend.names]
    chosen = [first if first in set(spare) and first not in initials[:at] else "" for at, first in enumerate(initials)]
    for at, name in enumerate(legend.names):
        free = (letter for letter in chain(name.upper(), spare) if letter in spare and letter not in chosen)
        chosen[at] = chosen[at] or next(free)
    return "".join(chosen)
