import errno
import os

import pytest

from pitwi import PitwiError
from pitwi.support.compiled import hot
from pitwi.support.storage import read_json, write_atomically, write_json, write_new


@pytest.fixture
def room(monkeypatch):
    """The disk is full after as many writes as this list has items."""

    def sync(_):
        if not writes:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        writes.pop()

    writes = []
    monkeypatch.setattr(os, "fsync", sync)
    return writes


def test_a_failed_write_names_the_file_and_leaves_it_whole(tmp_path, room):
    (tmp_path / "kept").write_text("old")
    with pytest.raises(OSError, match=r"No space left.*kept"):
        write_atomically(tmp_path / "kept", b"new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_link_and_the_permissions_stay(tmp_path):
    real, link = tmp_path / ("long" * 63), tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    write_atomically(link, "new")
    assert link.is_symlink() and (real.read_text(), real.stat().st_mode & 0o777) == ("new", 0o600)


def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="Not a regular file"):
        write_atomically(tmp_path / "pipe", "text")
    assert (tmp_path / "pipe").is_fifo()


def test_new_files_are_written_all_or_none(tmp_path, room):
    room.append(1)
    with pytest.raises(OSError, match="No space left"):
        write_new(tmp_path, {"a": "1", "b": b"2"})
    assert not list(tmp_path.iterdir())
    room += [1, 1, 1]
    write_new(tmp_path, {"b": "mine"})
    with pytest.raises(PitwiError, match="exists already"):
        write_new(tmp_path, {"a": "1", "b": b"2"})
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_any_file_name_survives_json(tmp_path):
    data = {"format": "f", "version": 1, "path": os.fsdecode(b"\xe9t\xe9 \xe5\x9c\xb0.json")}
    write_json(tmp_path / "file", data)
    assert read_json(tmp_path / "file", "f", 1) == data


def test_a_loop_is_compiled_where_numba_has_no_place_for_its_cache():
    assert hot(eager=True)(eval("lambda number: number + 1"))(1) == 2  # It has no source file to keep one beside.
