"""Where the page goes."""

import os
from pathlib import Path

import pytest

from tests.support.fake import Turn


@pytest.fixture
def run_id(world):
    world.fake("codex", Turn("Grüße, 世界"))
    return world.ro("analyze", "task", "--json").expect().json["id"]


def test_by_default_it_is_private_and_not_in_the_project(world, run_id):
    stale = world.write(world.state_dir / "reports/old.html", "")
    os.utime(stale, (0, 0))
    path = Path(world.ro("report").expect().out.strip())
    assert (
        path == world.state_dir / f"reports/{run_id}.html" and path.stat().st_mode & 0o777 == 0o600
    )
    assert world.git("status", "--porcelain") == "" and not stale.exists()
    assert world.ro("report", run_id[:4], "--json").expect().json == {
        "id": run_id,
        "path": str(path),
    }


def test_it_replaces_only_a_report_or_an_empty_file(world, run_id):
    world.write("page.html", "")
    for args in (["--all"], []):
        world.ro("report", *args, "--output", "page.html").expect()
    assert "世界" in world.read("page.html")
    mine = world.write("index.html", "<!doctype html>\n<p>mine")
    (world.project / "link.html").symlink_to(mine)
    os.mkfifo(world.project / "pipe")
    for name in ("index.html", "link.html", "pipe"):
        assert "is not a report" in world.ro("report", "--output", name).expect(2).err
    assert (
        "index.html/a.html could not be written"
        in world.ro("report", "--output", "index.html/a.html").expect(1).err
    )
    assert world.read("index.html").endswith("mine")


def test_it_prints_utf8_in_any_locale(world, run_id):
    assert (
        "Grüße, 世界"
        in world.ro("report", "--output", "-", env={"PYTHONIOENCODING": "ascii"}).expect().out
    )
    assert "Grüße, 世界" in world.ro("report", "--output", "-", "--json").expect().json["html"]


def test_open_starts_the_browser_or_says_that_it_could_not(world, run_id):
    world.program("browse", 'echo "opened $1"')
    done = world.ro("report", "--open", "--json", env={"BROWSER": "browse"}).expect()
    assert f"opened file://{done.json['path']}" in done.err
    assert "no browser could be started" in world.ro("report", "--open").expect(1).err


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([], "There is no run"),
        (["abcd"], "No run has the id"),
        (["abcd", "--all"], "either an id or --all"),
        (["--all", "--output", ""], "--output is empty"),
        (["--all", "--output", "."], "is a folder"),
        (["--all", "--output", "-", "--open"], "--open needs a file"),
    ],
)
def test_wrong_usage(world, args, cause):
    assert cause in world.ro("report", *args, "--json").expect(2).json["error"]
