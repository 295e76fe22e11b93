"""The reader that runs SigLIP in this process, and names crops from the labels' descriptions and examples."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from typing import ClassVar, NamedTuple, Self

import numpy as np
from PIL import Image
from pydantic import Field, model_validator

from pitwi.arrays import Floats, Pixels, softmax
from pitwi.errors import PitwiError
from pitwi.perception.answers import Guess
from pitwi.perception.pretrained import embed_pictures, load_model, load_tokenizer, require_local, unit_rows
from pitwi.perception.readers.prompting import fill
from pitwi.protocols import Crop
from pitwi.settings import Settings
from pitwi.task import Label, Legend
from pitwi.vlm.client import ModelClient

MAX_ZOOM = 3  # A small photo enlarged to the whole frame was misread more often than one within a border.
MIN_SIDE = 96  # pixels to which even the smallest crop is enlarged: six patches
SHARPNESS = 3.0  # of the kernel on cosines. It is nearly linear, which carries furthest from few examples.
RIDGE = 0.01  # small enough that a copy of an example gets its label, however like another example it is
TEXT_WEIGHT = 0.5  # of the descriptions, where every label has examples as well
CONFIDENCE = 10.0  # log-odds for a lead of 1 in the scores. From 7 to 10 fitted photos best; the agent calibrates it.
REMEMBERED = 20_000  # embeddings, of 3 kB each


class View(NamedTuple):
    """One way to show a crop. None mirrors it, since a label may be an arrow."""

    frame: float
    """The side of the picture, as a share of the side that the model was trained on."""
    border: bool
    """Whether a small crop stands within a white border, or fills the picture."""


class SiglipReader(Settings):
    """Compares a crop with each label's examples and descriptions. A `;` separates several descriptions."""

    deterministic: ClassVar[bool] = True
    views: ClassVar[tuple[View, ...]] = (View(1, border=True), View(5 / 7, border=False))

    checkpoint: str = Field("google/siglip-base-patch16-224", min_length=1)
    """A SigLIP model on the Hugging Face hub, or its folder."""
    prompt: str = Field("This is a photo of {description}.", pattern=r"\{description\}")
    """The caption that each description is put into."""
    strict: bool = True
    """As for the reader `vlm`."""

    @model_validator(mode="after")
    def _installed(self) -> Self:
        require_local("reader=siglip")
        return self

    def read(self, crops: Sequence[Crop], legend: Legend, model: ModelClient) -> list[Guess]:
        if legend.asks:
            raise PitwiError(
                "the reader siglip names crops, and cannot answer questions about a picture: use reader=vlm"
            )
        scores = np.empty((len(crops), len(legend)))
        views = [crop.view % len(self.views) for crop in crops]
        for view, members in groupby(np.argsort(views).tolist(), views.__getitem__):
            chosen = list(members)
            scores[chosen] = _scorer(self, legend, self.views[view]).score([crops[at].pixels for at in chosen])
        chances = softmax(CONFIDENCE * scores)
        return list(map(Guess, chances.argmax(1).tolist(), chances.max(1).tolist()))

    def identity(self, legend: Legend) -> Sequence[str | Pixels]:
        """All but the crop that can change an answer."""
        parts: list[str | Pixels] = [self.model_dump_json(exclude={"strict"})]
        for label in legend.labels:
            parts += [label.name, label.description, *label.examples]
        return parts


class Encoder:
    """SigLIP's two towers. Embeddings have length 1, and those of recent pictures are remembered."""

    def __init__(self, checkpoint: str) -> None:
        self._checkpoint, self._model = checkpoint, load_model(checkpoint)
        if self._model.config.model_type != "siglip":
            raise PitwiError(f"reader.checkpoint: {checkpoint} is a {self._model.config.model_type} model, not SigLIP")
        self.scale = float(self._model.logit_scale.exp())
        """What turns a cosine between a picture and a caption into a logit."""
        self._known: dict[tuple[bytes, int, int, View], Floats] = {}

    def pictures(self, crops: Sequence[Pixels], side: int | None, view: View) -> Floats:
        """(crops, d). Each is shown as if it had this side, so that crops and examples appear equally large."""
        if len(self._known) > REMEMBERED:
            self._known.clear()
        keys = [(hashlib.blake2b(c.tobytes()).digest(), len(c), side or max(c.shape[:2]), view) for c in crops]
        if new := {key: crop for key, crop in zip(keys, crops, strict=True) if key not in self._known}:
            shown = [self._show(crop, key[2], view) for key, crop in new.items()]
            tower = self._model.vision_model
            embeddings = embed_pictures(
                shown, self._model.device, lambda x: tower(2 * x - 1, interpolate_pos_encoding=True).pooler_output
            )
            self._known.update(zip(new, embeddings, strict=True))
        return np.stack([self._known[key] for key in keys])

    def captions(self, texts: Sequence[str]) -> Floats:
        """(texts, d). They are padded to full length, as in the model's training."""
        length = self._model.config.text_config.max_position_embeddings
        tokens = load_tokenizer(self._checkpoint)(
            list(texts), padding="max_length", max_length=length, truncation=True, return_tensors="pt"
        )
        return unit_rows(self._model.text_model(tokens["input_ids"].to(self._model.device)).pooler_output)

    def _show(self, crop: Pixels, side: int, view: View) -> Pixels:
        tower = self._model.config.vision_config
        frame = round(view.frame * tower.image_size / tower.patch_size) * tower.patch_size
        inner = min(max(MAX_ZOOM * side, MIN_SIDE), frame) if view.border else frame
        shown = Image.new("RGB", (frame, frame), "white")
        shown.paste(
            Image.fromarray(crop).resize((inner, inner), Image.Resampling.BILINEAR), ((frame - inner) // 2,) * 2
        )
        return np.asarray(shown)


class _Scorer:
    """Scores labels in one view: what the descriptions suggest, corrected by kernel regression on the examples."""

    def __init__(self, reader: SiglipReader, legend: Legend, view: View) -> None:
        self._encoder, self._view, self._labels = _encoder(reader.checkpoint), view, len(legend)
        shown = all(label.examples for label in legend.labels)
        self._text_weight = TEXT_WEIGHT if shown else 1.0
        self._captions: list[Floats] = []
        # Words for only some labels would draw every crop to them, and a bare name such as `hole` may mislead.
        if not shown or all(label.description for label in legend.labels):
            texts = [[fill(reader.prompt, {"description": d}) for d in _descriptions(label)] for label in legend.labels]
            self._captions = [self._encoder.captions(own) for own in texts]
        examples = [example for label in legend.labels for example in label.examples]
        self._side = int(np.median([max(example.shape[:2]) for example in examples])) if examples else None
        if examples:
            self._examples = self._encoder.pictures(examples, self._side, view)
            truth = np.repeat(np.eye(len(legend)), [len(label.examples) for label in legend.labels], axis=0)
            gram = self._kernel(self._examples) + RIDGE * np.eye(len(examples))
            self._weights = np.linalg.solve(gram, truth - self._described(self._examples))

    def score(self, crops: Sequence[Pixels]) -> Floats:
        """(crops, labels): about 1 for the right label, and about 0 for the others."""
        embeddings = self._encoder.pictures(crops, self._side, self._view)
        return self._described(embeddings) + (self._kernel(embeddings) @ self._weights if self._side else 0)

    def _kernel(self, embeddings: Floats) -> Floats:
        return np.exp(SHARPNESS * (embeddings @ self._examples.T - 1))

    def _described(self, embeddings: Floats) -> Floats:
        """(crops, labels): each label's weighted probability by its best description."""
        if not self._captions:
            return np.zeros((len(embeddings), self._labels))
        cosines = np.stack([(embeddings @ own.T).max(1) for own in self._captions], axis=1)
        return self._text_weight * softmax(self._encoder.scale * cosines)


_encoder = lru_cache(maxsize=2)(Encoder)
_scorer = lru_cache(maxsize=16)(_Scorer)


def _descriptions(label: Label) -> list[str]:
    return [text for part in label.description.split(";") if (text := part.strip().rstrip("."))] or [label.name]
