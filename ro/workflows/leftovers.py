"""What a builder made that cannot travel with the rest of its work. It is kept, and the verdict names it."""

import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ro import paths
from ro.snapshots import artifacts, filesystem
from ro.snapshots.copies import CopyHarvest, ProjectCopy
from ro.testing import verdict
from ro.workflows.job import Job

PATCH = "left-out"


class Leftovers(NamedTuple):
    tree: str  # the work with the files that are too large for it, but fit a patch
    files: list[str]  # those that no patch may hold
    folder: str  # and where they are kept


def keep(job: Job, step: str, copy: ProjectCopy, harvest: CopyHarvest) -> Leftovers:
    job.code.keep(harvest.with_large)
    folder = paths.state_path() / "patches" / job.run.id / re.sub(r"\W+", "-", step)
    # Telling output from work is a guess, so nothing that could be work goes with the copy.
    doubtful = [path for path in harvest.output if artifacts.is_plain_text(copy.path / path)]
    for path in (*harvest.stranded, *doubtful):
        _save(copy.path / path, folder / path)
    if harvest.output:
        where = f" Its text files are kept in {folder}." if doubtful else ""
        job.note(
            f"Dependencies or build output, and so not part of the work: {verdict.named(harvest.output)}.{where}"
        )
    return Leftovers(harvest.with_large, harvest.stranded, str(folder))


def announce(job: Job, step: str, tree: str, left: Leftovers) -> None:
    """`tree` is the work without them."""
    if large := job.code.differences(tree, left.tree):
        job.left_out |= {found.path: found.new for found in large}
        names = verdict.named([found.path for found in large])
        job.unchecked.append(
            f"Too large to test, review or apply, and so kept in the patch `{PATCH}`: {names}."
        )
    if left.files:
        job.unchecked.append(
            f"`{step}` wrote what no patch can carry (too large, or an ignored file that its copy was given): "
            f"{verdict.named(left.files)}. It was not applied; what could be copied is in {left.folder}."
        )


def _save(source: Path, target: Path) -> None:
    filesystem.remove(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    with suppress(OSError):  # the verdict says that only what could be copied is kept
        if source.is_dir() and not source.is_symlink():
            shutil.copytree(source, target, symlinks=True)
        else:
            shutil.copy2(source, target, follow_symlinks=False)
