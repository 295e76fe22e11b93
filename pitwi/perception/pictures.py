"""Users' pictures as pixels, the way a viewer shows them."""

import io
import os
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
from PIL import Image, ImageOps

from pitwi.arrays import Pixels
from pitwi.errors import BadPicture, PitwiError

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

Picture = str | os.PathLike[str] | Image.Image | np.ndarray

MAX_PIXELS = 120_000_000  # 160x160 cells of 64 px are 105 million
FORMATS = ("PNG", "JPEG", "GIF", "BMP", "PPM", "WEBP", "TIFF")  # Pillow runs Ghostscript on some others.
MAX_STREAM_BYTES = 256_000_000  # A pipe is held in memory. A file may be larger.
WHITE = (255, 255, 255)
_SIGNATURES = (b"\x89PNG", b"\xff\xd8", b"GIF8", b"BM", b"P", b"RIFF", b"II", b"MM")  # how FORMATS begin
_STRIP = 2_000_000  # pixels converted at a time, so that a large picture is not copied whole at each step


def load_picture(picture: Picture) -> Pixels:
    """(height, width, 3): a path, a Pillow image or an array, upright and with white behind any transparency."""
    if isinstance(picture, np.ndarray) and picture.dtype == np.uint8 and picture.shape[2:] == (3,):
        _check_size(picture.shape[1], picture.shape[0], "the array")
        return picture
    with _opened(picture) as image:
        pixels = np.empty((image.height, image.width, 3), np.uint8)
        rows = max(_STRIP // image.width, 1)
        for top in range(0, image.height, rows):
            strip = _displayed(image.crop((0, top, image.width, min(top + rows, image.height))))
            pixels[top : top + rows] = over(strip, WHITE) if strip.mode == "RGBA" else np.asarray(strip)
    return pixels


def load_sprite(picture: Picture) -> Image.Image:
    """Like `load_picture`, but as an RGBA image that keeps its transparency."""
    with _opened(picture) as image:
        return _displayed(image).convert("RGBA")


def over(sprite: Image.Image, ground: Pixels | tuple[int, int, int]) -> Pixels:
    """An RGBA sprite drawn over a colour, or over another sprite stretched to its size."""
    if isinstance(ground, tuple):
        canvas = Image.new("RGB", sprite.size, ground)
    else:
        canvas = Image.fromarray(ground).resize(sprite.size, Image.Resampling.BOX)
    canvas.paste(sprite, mask=sprite)
    return np.asarray(canvas)


@contextmanager
def _opened(picture: Picture) -> Iterator[Image.Image]:
    """The upright image. Whatever goes wrong while it is decoded becomes a `BadPicture`."""
    if not isinstance(picture, str | os.PathLike | Image.Image):
        picture = _from_array(picture)
    name = "the image" if isinstance(picture, Image.Image) else os.fspath(picture)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Pillow warns below our own limit, and of metadata that we do not use.
            if isinstance(picture, Image.Image):
                _check_size(*picture.size, name)
                yield ImageOps.exif_transpose(picture)
                return
            with Path(name).open("rb") as opened:
                file = opened if opened.seekable() else _buffered(opened, name)
                image = Image.open(file, formats=FORMATS)
                _check_size(*image.size, name)
                image.verify()  # finds a cut PNG without decoding it
                image = Image.open(file, formats=FORMATS)
                ImageOps.exif_transpose(image, in_place=True)
                yield image
    except Image.UnidentifiedImageError:
        raise BadPicture(f"{name} is not a picture, or is damaged: expected {', '.join(FORMATS)}") from None
    except Image.DecompressionBombError:
        raise BadPicture(f"{name} is too large: the limit is {MAX_PIXELS:,} pixels") from None
    except (OSError, SyntaxError, ValueError, EOFError, struct.error) as error:
        if isinstance(error, OSError) and error.strerror:
            raise BadPicture(f"cannot read {name}: {error.strerror}") from None
        raise BadPicture(f"{name} is truncated or damaged: {error}") from None


def _buffered(stream: BinaryIO, name: str) -> BinaryIO:
    """A pipe's content, as a file. One that does not begin like a picture is refused without reading on."""
    file = io.BytesIO(start := stream.read(max(map(len, _SIGNATURES))))
    if not start.startswith(_SIGNATURES):
        raise Image.UnidentifiedImageError
    file.seek(0, os.SEEK_END)
    while chunk := stream.read(io.DEFAULT_BUFFER_SIZE):
        file.write(chunk)
        if file.tell() > MAX_STREAM_BYTES:
            raise BadPicture(f"{name} is too large: a picture from a pipe is limited to {MAX_STREAM_BYTES:,} bytes")
    return file


def _check_size(width: int, height: int, name: str) -> None:
    if not width * height:
        raise BadPicture(f"{name} has no pixels")
    if width * height > MAX_PIXELS:
        raise BadPicture(f"{name} is too large: it has {width}x{height} pixels, and the limit is {MAX_PIXELS:,}")


def _displayed(image: Image.Image) -> Image.Image:
    """The image in sRGB with 8 bits a channel: RGBA if it has transparency, otherwise RGB."""
    profile = image.info.get("icc_profile")
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    elif image.mode == "F":
        image = _from_array(np.asarray(image))
    shown = image.convert("RGBA" if image.has_transparency_data else "RGB")
    space = {"1": "L", "L": "L", "LA": "L", "CMYK": "CMYK"}.get(image.mode, "RGB")
    if not profile or not (transform := _to_srgb(profile, space)):
        return shown
    converted = transform.point(image if image.mode == space else shown.convert(space))
    if shown.mode == "RGBA":
        converted.putalpha(shown.getchannel("A"))
    return converted


@lru_cache(maxsize=4)
def _to_srgb(profile: bytes, mode: str) -> "ImageCmsTransform | None":
    """The conversion from an ICC profile's colours. A damaged or mismatched profile is ignored, as viewers do."""
    from PIL import ImageCms

    try:
        return ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None


def _from_array(values: object) -> Image.Image:
    """Grey, grey with alpha, RGB or RGBA, with the channels last or (as in PyTorch) first."""
    if not hasattr(values, "__array__"):
        raise PitwiError(f"expected a path, a Pillow image or an array, got {type(values).__name__}")
    array = np.asarray(values)
    if array.ndim == 3 and array.shape[2] > 4 and array.shape[0] in (1, 3, 4):
        array = np.moveaxis(array, 0, -1)
    if array.ndim not in (2, 3) or array.shape[2:] > (4,) or not array.size or array.dtype.kind not in "buif":
        raise PitwiError(
            f"expected an array of numbers shaped (height, width) or (height, width, 1 to 4), "
            f"got {array.dtype} shaped {array.shape}"
        )
    _check_size(array.shape[1], array.shape[0], "the array")
    low, high = float(array.min()), float(array.max())
    if array.dtype.kind == "b" or (array.dtype.kind == "f" and high <= 1.001):
        white = 1
    else:
        white = 65535 if array.dtype == np.uint16 and high > 255 else 255
    if not -0.001 <= low <= high <= white + 0.001:
        raise PitwiError(f"the array's values run from {low:g} to {high:g}: expected 0 to 255, or 0 to 1 for floats")
    if array.dtype != np.uint8:
        array = np.rint(array * np.float32(255 / white)).astype(np.uint8)
    return Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)
