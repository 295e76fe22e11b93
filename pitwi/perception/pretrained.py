"""Pretrained models that run in this process. They come with `pitwi[local]` and are downloaded by name."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from pitwi.arrays import Floats, Pixels
from pitwi.errors import PitwiError
from pitwi.support.extras import require_extra

BATCH = 32  # pictures in one pass, which keeps a base-sized model's activations under 1 GB


def require_local(feature: str) -> None:
    """Raise a `PitwiError` that names the extra unless it is installed."""
    require_extra("local", feature, "torch", "transformers", "sentencepiece")


@cache
def load_model(name: str) -> Any:
    """A model from the Hugging Face hub or a folder, on a GPU if there is one. No code of its own is run."""
    import torch
    from transformers import AutoModel

    with _loading(name):
        model = AutoModel.from_pretrained(name, dtype=torch.float32, use_safetensors=True, trust_remote_code=False)
    return model.to(torch.accelerator.current_accelerator(check_available=True) or "cpu").eval().requires_grad_(False)


@cache
def load_tokenizer(name: str) -> Any:
    from transformers import AutoTokenizer

    with _loading(name):
        return AutoTokenizer.from_pretrained(name, trust_remote_code=False)


def embed_pictures(pictures: Sequence[Pixels], device: Any, forward: Callable[[Any], Any]) -> Floats:
    """(pictures, d): `forward` on batches of equally large pictures, as tensors (n, 3, height, width) from 0 to 1."""
    import torch

    batches = (np.stack(pictures[first : first + BATCH]) for first in range(0, len(pictures), BATCH))
    outputs = [forward(torch.from_numpy(batch).to(device).permute(0, 3, 1, 2) / 255) for batch in batches]
    return unit_rows(torch.cat(outputs))


def unit_rows(tensor: Any) -> Floats:
    """A tensor's rows at length 1, as an array."""
    return (tensor / tensor.norm(dim=1, keepdim=True)).cpu().numpy()


@contextmanager
def _loading(name: str) -> Iterator[None]:
    """Silence the library's warnings about a model's settings, and turn a failed download into one line."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    if not sys.stderr.isatty():
        logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError) as error:
        raise PitwiError(f"cannot load the model {name}: {' '.join(str(error).split()):.300}") from None
    finally:
        logging.set_verbosity(verbosity)
