import os
import struct
import zlib
from contextlib import suppress
from itertools import repeat
from threading import Thread

import numpy as np
import pytest
from PIL import Image, ImageCms

from pitwi import PitwiError, load_picture
from pitwi.perception import pictures

PIXELS = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)


@pytest.mark.parametrize("suffix", ["png", "bmp", "tiff", "ppm"])
def test_files_are_read_exactly(tmp_path, suffix):
    path = tmp_path / f"a [1]=é.{suffix}"
    Image.fromarray(PIXELS).save(path)
    assert np.array_equal(load_picture(path), PIXELS)


def test_a_rotated_jpeg_is_upright_as_a_file_and_as_an_image(tmp_path):
    upright = np.zeros((32, 48, 3), np.uint8)
    upright[:16, :16] = 255
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(upright)).save(tmp_path / "a.jpg", exif=exif, quality=95)
    with Image.open(tmp_path / "a.jpg") as image:
        for source in (tmp_path / "a.jpg", image):
            assert np.abs(load_picture(source).astype(int) - upright).max() < 12
        assert image.size == (32, 48)


def test_transparency_shows_white(tmp_path):
    Image.fromarray(np.array([[[9, 9, 9, 0], [0, 0, 0, 128], [1, 2, 3, 255]]], np.uint8)).save(tmp_path / "a.png")
    assert load_picture(tmp_path / "a.png").tolist() == [[[255] * 3, [127] * 3, [1, 2, 3]]]
    palette = Image.fromarray(np.array([[0, 1]], np.uint8)).convert("P")
    palette.putpalette([0, 0, 0, 10, 20, 30])
    palette.save(tmp_path / "p.png", transparency=0)
    assert load_picture(tmp_path / "p.png").tolist() == [[[255] * 3, [10, 20, 30]]]


def test_sixteen_bits_and_cmyk(tmp_path):
    Image.fromarray(PIXELS[..., 0].astype(np.uint16) * 257).save(tmp_path / "deep.png")
    assert np.array_equal(load_picture(tmp_path / "deep.png")[..., 1], PIXELS[..., 0])
    Image.new("RGB", (8, 8), (200, 40, 90)).convert("CMYK").save(tmp_path / "print.jpg", quality=95)
    assert np.abs(load_picture(tmp_path / "print.jpg") - np.array([200, 40, 90])).max() < 4


@pytest.mark.parametrize(
    "array",
    [
        PIXELS / 255,
        PIXELS.astype(np.float32),
        PIXELS.astype(np.int64),
        PIXELS.astype(np.uint16) * 257,
        np.moveaxis(PIXELS, -1, 0),
        np.dstack([PIXELS, np.full((40, 60), 255, np.uint8)]),
    ],
)
def test_arrays_of_the_usual_kinds(array):
    assert np.array_equal(load_picture(array), PIXELS)


@pytest.mark.parametrize(
    ("value", "words"),
    [(PIXELS - 300.0, "values"), (PIXELS * np.nan, "values"), (PIXELS[None], "shaped"), (None, "NoneType")],
)
def test_other_values_are_refused(value, words):
    with pytest.raises(PitwiError, match=words):
        load_picture(value)


@pytest.mark.parametrize("suffix", ["png", "jpg", "gif", "bmp", "webp", "tiff"])
def test_a_truncated_file_is_refused(tmp_path, suffix):
    path = tmp_path / f"cut.{suffix}"
    Image.fromarray(PIXELS).save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(PitwiError, match=r"cut\.\w+ is .*damaged"):
        load_picture(path)


def test_what_is_no_picture_is_refused(tmp_path):
    (tmp_path / "text.png").write_text("hello")
    for name, words in (("text.png", "not a picture"), ("gone.png", "No such file"), ("", "directory")):
        with pytest.raises(PitwiError, match=words):
            load_picture(tmp_path / name)


@pytest.mark.parametrize("side", [11_000, 60_000])
def test_a_picture_past_the_limit_is_refused_by_its_header(tmp_path, side):
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    (tmp_path / "vast.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT"))
    with pytest.raises(PitwiError, match="limit is 120,000,000"):
        load_picture(tmp_path / "vast.png")


def test_a_colour_profile_is_applied(tmp_path):
    # sRGB with its red and blue primaries exchanged
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"tXYZ").replace(b"bXYZ", b"rXYZ").replace(b"tXYZ", b"bXYZ")
    for mode in ("RGB", "RGBA"):
        Image.fromarray(PIXELS[..., ::-1]).convert(mode).save(tmp_path / "a.png", icc_profile=swapped)
        assert np.abs(load_picture(tmp_path / "a.png").astype(int) - PIXELS).max() <= 1
    for harmless in (profile, b"damaged"):
        Image.fromarray(PIXELS).save(tmp_path / "a.png", icc_profile=harmless)
        assert np.array_equal(load_picture(tmp_path / "a.png"), PIXELS)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize(("start", "words"), [(b"y\n", "not a picture"), (b"\x89PNG", "limited to"), (None, "")])
def test_a_pipe_is_read_unless_it_is_endless(tmp_path, monkeypatch, start, words):
    monkeypatch.setattr(pictures, "MAX_STREAM_BYTES", 100_000)
    os.mkfifo(pipe := tmp_path / "pipe")
    Image.fromarray(PIXELS).save(tmp_path / "a.png")

    def feed():
        with suppress(BrokenPipeError), pipe.open("wb") as file:
            file.writelines(repeat(start * 4096) if start else [(tmp_path / "a.png").read_bytes()])

    Thread(target=feed, daemon=True).start()
    if start:
        with pytest.raises(PitwiError, match=words):
            load_picture(pipe)
    else:
        assert np.array_equal(load_picture(pipe), PIXELS)
