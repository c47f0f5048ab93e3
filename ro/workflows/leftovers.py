"""Keeps and reports what a builder made that cannot travel with the rest of its work."""

import shutil
from contextlib import suppress
from pathlib import Path

from ro import paths
from ro.snapshots import artifacts, filesystem
from ro.snapshots.copies import CopyHarvest, ProjectCopy
from ro.workflows.code_spans import quote_names
from ro.workflows.context import WorkflowContext
from ro.workflows.state import LEFT_OUT_PATCH, AgentWork, Leftovers, to_file_name


def save_leftovers(
    context: WorkflowContext, step: str, copy: ProjectCopy, harvest: CopyHarvest
) -> Leftovers:
    """Save what is in a builder's copy and not in its tree, before the copy is used again."""
    context.trees.pin(harvest.with_large)
    folder = paths.state_path() / "patches" / context.run.id / to_file_name(step)
    # Telling output from work is a guess, so nothing that could be work goes with the copy.
    doubtful = [path for path in harvest.output if artifacts.is_plain_text(copy.path / path)]
    doubtful += harvest.compiled
    for path in (*harvest.stranded, *doubtful):
        _copy_if_possible(copy.path / path, folder / path)
    if harvest.output:
        names = quote_names(harvest.output)
        note = f"Dependencies or build output, and so not part of the work: {names}."
        if doubtful:
            note += f" What could be work is kept in {folder}."
        context.log.note(note)
    return Leftovers(harvest.with_large, harvest.stranded, str(folder))


def report_leftovers(context: WorkflowContext, step: str, built: AgentWork) -> None:
    """Mark the workflow as incomplete if a builder's work lacks some of what it wrote."""
    if not built.leftovers:
        return
    large = context.trees.edits_between(built.tree, built.leftovers.tree)
    if large:
        context.side_work.leave_out(large)
        context.log.mark_incomplete(
            f"Too large to test, review or apply, and so kept in the patch `{LEFT_OUT_PATCH}`: "
            f"{quote_names(large)}."
        )
    if built.leftovers.files:
        context.log.mark_incomplete(
            f"`{step}` wrote what no patch can carry (too large, or an ignored file that its copy "
            f"was given): {quote_names(built.leftovers.files)}. It was not applied; "
            f"what could be copied is in {built.leftovers.folder}."
        )


def note_dropped_files(context: WorkflowContext, harvest: CopyHarvest) -> None:
    """Name what is missing from the tree of an agent that is no builder. It is not saved."""
    dropped = context.trees.changed_paths(harvest.tree, harvest.with_large) + harvest.stranded
    if dropped:
        names = quote_names(dropped)
        context.log.note(f"Too large or unreadable, and so not part of the work: {names}")


def _copy_if_possible(source: Path, target: Path) -> None:
    filesystem.remove(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    with suppress(OSError):  # the report says that only what could be copied is kept
        if source.is_dir() and not source.is_symlink():
            shutil.copytree(source, target, symlinks=True)
        else:
            shutil.copy2(source, target, follow_symlinks=False)
