"""The code of release 0.1.0, taken from this repository's history."""

import subprocess

from tests.support.world import REPO

RELEASE = "76d77e1"


def unpack_release(world):
    """Unpack the release into the world, and return the folder to put on PYTHONPATH."""
    archive = subprocess.run(["git", "archive", RELEASE], cwd=REPO, capture_output=True)
    assert archive.returncode == 0, (
        f"This needs commit {RELEASE}, release 0.1.0, in the history of {REPO}. "
        f"In a shallow clone, run `git fetch --unshallow`.\n{archive.stderr.decode()}"
    )
    folder = world.base / "released"
    folder.mkdir()
    world.run("tar", "-x", cwd=folder, input=archive.stdout).expect()
    return folder
