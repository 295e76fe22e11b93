"""The reader that asks a vision-language model."""

from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import starmap
from typing import ClassVar

from pydantic import Field, field_validator

from pitwi.arrays import Pixels
from pitwi.perception.answers import Answer, Guess
from pitwi.perception.readers.prompting import describe, fill, show_examples
from pitwi.perception.readers.sheets import MIN_SIDE, SHEET_SIDE, VIEWS, View, draw_sheet, enlarge, shrink
from pitwi.protocols import Crop
from pitwi.settings import Settings
from pitwi.task import Legend
from pitwi.vlm import logprobs
from pitwi.vlm.client import ModelClient
from pitwi.vlm.costs import Cost
from pitwi.vlm.messages import estimate_tokens, user_message
from pitwi.vlm.replies import parse_label, parse_numbered

PROMPT = "This picture shows {subject}. Which of these is it?\n{labels}\nAnswer with the name alone."
SHEET_PROMPT = (
    "This picture holds {count} crops, each under its number. Each shows {subject}, which is one of these:\n"
    "{labels}\nAnswer with one line for each crop, from 1 to {count}, in the form `number: name`, and nothing else."
)
QUESTION_PROMPT = "{question}\nAnswer yes or no."
QUESTIONS_PROMPT = (
    "Answer each of these questions with yes or no.\n{questions}\n"
    "Give one line for each question, from 1 to {count}, in the form `number: answer`, and nothing else."
)
VIEWS_NOTE = "These pictures show one scene."


class VlmReader(Settings):
    """In a prompt, `{subject}`, `{labels}` (a line each, described), `{names}` and `{count}` are filled in."""

    uses_model: ClassVar[bool] = True

    prompt: str | None = Field(None, min_length=1)
    """The question about one crop. By default the domain's, or else one that lists the labels."""
    sheet_prompt: str = Field(SHEET_PROMPT, min_length=1)
    """The question about a numbered sheet."""
    question_prompt: str = Field(QUESTION_PROMPT, pattern=r"\{question\}")
    """The wording around one `{question}` about a scene without a grid."""
    questions_prompt: str = Field(QUESTIONS_PROMPT, pattern=r"\{questions\}")
    """The wording around several numbered `{questions}`."""
    size: int = Field(128, ge=MIN_SIDE, le=2048)
    """The side in pixels to which a single crop is enlarged."""
    sheet_size: int = Field(SHEET_SIDE, ge=MIN_SIDE, le=512)
    """The side in pixels of each crop on a sheet."""
    views: tuple[View, ...] = Field(VIEWS, min_length=2, max_length=16)
    """`[scale, margin]` for a first look, a second look, and so on."""
    examples: bool | None = None
    """Whether each call also shows the example sprites. By default it does if the domain lacks words for a label."""
    strict: bool = True
    """A plan is `uncertain` if it rests on a cell unlike the examples, in a picture that they otherwise rebuild."""

    @field_validator("views")
    @classmethod
    def _views_differ(cls, views: tuple[View, ...]) -> tuple[View, ...]:
        if not all(0.25 <= view.scale <= 4 and 0 <= view.margin <= 0.4 for view in views):
            raise ValueError("expected scales from 0.25 to 4 and margins from 0 to 0.4")
        if len({view.margin for view in views}) < len(views):
            raise ValueError("each view needs a margin of its own, or a second look would repeat the first")
        return views

    def read(self, crops: Sequence[Crop], legend: Legend, model: ModelClient) -> Sequence[Answer]:
        name = partial(parse_label, names=legend.names, descriptions=[label.description for label in legend.labels])
        content = self.content(crops, legend)
        model.prompts.update(self.prompts(legend))
        reply = model.chat([user_message(content)], estimate_tokens(content), **logprobs.REQUEST)
        with model.judging():
            labels = parse_numbered(reply.text, len(crops), name) if len(crops) > 1 else [name(reply.text)]
        model.meter.add(Cost(bad_replies=int(None in labels)))

        def answer(number: int, label: int | None) -> Answer:
            if label is None or not reply.tokens:
                return label
            confidence = logprobs.confidence(reply.tokens, legend.names[label], number if len(crops) > 1 else None)
            return label if confidence is None else Guess(label, confidence)

        return list(starmap(answer, enumerate(labels, 1)))

    def content(self, crops: Sequence[Crop], legend: Legend) -> list[str | Pixels]:
        """The message for one call. What never changes comes first, where a provider's prompt cache can serve it."""
        if legend.asks:
            return self._questions(crops)
        views = [self.views[crop.view % len(self.views)] for crop in crops]
        if len(crops) == 1:
            side = max(round(self.size * views[0].scale), MIN_SIDE)
            picture = enlarge(crops[0].pixels, side, views[0].margin)
        else:
            tiles = [
                enlarge(crop.pixels, self.sheet_size, view.margin) for crop, view in zip(crops, views, strict=True)
            ]
            picture = draw_sheet(tiles)
        return [*_preface(self, legend), picture, self._question(legend, len(crops))]

    def identity(self, legend: Legend) -> Sequence[str | Pixels]:
        """All but the crop that can change an answer. A reader that has this is cached."""
        # A question's wording is in `prompts`, and `strict` changes no answer.
        own = self.model_dump_json(exclude={"question_prompt", "questions_prompt", "strict"})
        return [own, repr(legend.names), *self.prompts(legend).values(), *_preface(self, legend)]

    def prompts(self, legend: Legend) -> dict[str, str]:
        """The wording in use, for a run's record."""
        if legend.asks:
            return {"reader.question": self.question_prompt, "reader.questions": self.questions_prompt}
        preface = " ".join(part for part in _preface(self, legend) if isinstance(part, str))
        wording = {"examples": preface, "crop": self._question(legend, 1), "sheet": self._question(legend, "{count}")}
        return {f"reader.{name}": text for name, text in wording.items() if text}

    def _questions(self, crops: Sequence[Crop]) -> list[str | Pixels]:
        """The pictures of one scene, and the questions about it."""
        first, numbered = crops[0], "\n".join(f"{number}: {crop.question}" for number, crop in enumerate(crops, 1))
        template = self.question_prompt if len(crops) == 1 else self.questions_prompt
        text = fill(template, {"question": first.question, "questions": numbered, "count": len(crops)})
        return [*map(shrink, (first.pixels, *first.others)), f"{VIEWS_NOTE} {text}" if first.others else text]

    def _question(self, legend: Legend, count: int | str) -> str:
        template = (self.prompt or legend.question or PROMPT) if count == 1 else self.sheet_prompt
        names = ", ".join(legend.names)
        return fill(template, {"subject": legend.subject, "labels": describe(legend), "names": names, "count": count})


@lru_cache(maxsize=16)
def _preface(reader: VlmReader, legend: Legend) -> tuple[str | Pixels, ...]:
    wordless = not legend.question and not all(label.description for label in legend.labels)
    wanted = wordless if reader.examples is None else reader.examples
    examples = show_examples(legend, reader.sheet_size) if wanted else []
    return (*examples, "The question is about the next picture.") if examples else ()
