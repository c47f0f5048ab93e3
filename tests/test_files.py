"""Replacing a file all at once."""

import os
import time
from pathlib import Path

import pytest

from ro import files
from ro.errors import Cancelled, RoError


def test_a_link_stays_and_its_file_keeps_its_mode(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to("real")
    files.write(link, b"new")
    assert (
        link.is_symlink() and real.read_bytes() == b"new" and real.stat().st_mode & 0o777 == 0o600
    )
    real.chmod(0o400)
    with pytest.raises(RoError, match="real is read-only"):
        files.write(link, b"newer")


@pytest.mark.parametrize("below", ["", "file", "deeper/file"])
def test_missing_folders_are_made_behind_a_dangling_link(tmp_path, below):
    (tmp_path / "link").symlink_to("not/yet")
    files.write(tmp_path / "link" / below, b"new")
    assert (tmp_path / "link").is_symlink() and (
        tmp_path / "not/yet" / below
    ).read_bytes() == b"new"


def test_a_loop_of_links_is_refused_and_stays(tmp_path):
    (loop := tmp_path / "loop").symlink_to("loop")
    with pytest.raises(OSError, match="symbolic links"):
        files.write(loop, b"new")
    assert loop.is_symlink()


@pytest.mark.parametrize(
    "failure", [PermissionError(13, "Permission denied", "draft"), Cancelled()]
)
def test_a_failure_leaves_the_file_and_no_draft(tmp_path, monkeypatch, failure):
    def fail(draft, target):
        raise failure

    (file := tmp_path / "file").write_bytes(b"old")
    monkeypatch.setattr(Path, "replace", fail)
    with pytest.raises(type(failure)):
        files.write(file, b"new")
    assert os.listdir(tmp_path) == ["file"] and file.read_bytes() == b"old"
    assert getattr(failure, "filename", str(file)) == str(file)


def test_pruning_goes_by_age_then_size_and_spares_what_is_kept(tmp_path):
    ages = {"new": 1, "too-much": 2, "old": 100, "kept": 200}
    for name in ages:
        (tmp_path / name).write_bytes(b"x" * 10)
    (tmp_path / "old-folder/inside").mkdir(parents=True)
    for name, age in (ages | {"old-folder": 100}).items():
        os.utime(tmp_path / name, (time.time() - age,) * 2)
    files.prune_folder(tmp_path, 50, keep=lambda path: path.name == "kept")
    assert sorted(os.listdir(tmp_path)) == ["kept", "new", "too-much"]
    files.prune_folder(tmp_path, 500, max_bytes=15)
    assert os.listdir(tmp_path) == ["new"]
