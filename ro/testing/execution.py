"""Runs the test command once, in a copy or in the project."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ro import ecosystems, paths
from ro.ecosystems.base import ChosenTests, SuiteRun, Workspace
from ro.errors import FAILED, RoError
from ro.process import clock
from ro.providers.protocol import CommandSandbox
from ro.runs.context import Run
from ro.snapshots import filesystem
from ro.testing import outputs, reports, sandbox
from ro.testing.results import SuiteResults, fail_whole_command
from ro.testing.warm_sandbox import WarmSandbox

MAX_LOGGED_BYTES = 256 * 2**20
REPORTS_FOLDER = ".ro-reports"  # in the copy, which is all that every sandbox lets be written


class SuiteJob(NamedTuple):
    """What to run, and for how long at most."""

    command: str
    seconds: float
    chosen: ChosenTests | None = None
    is_repeat: bool = False


def run_tests(
    run: Run,
    job: SuiteJob,
    workspace: Workspace,
    shell: WarmSandbox,
    env: Mapping[str, str] = {},
    confined_by: CommandSandbox = sandbox.NO_SANDBOX,
) -> SuiteResults:
    """Run the command with `env` added, and read the reports that it wrote."""
    began = clock.now()
    with _prepare(job, workspace, env) as suite_run, suite_run.output.open("wb") as log:
        inner_env = {**env, **reports.build_variables(suite_run)}
        command = _with_build(job.command, workspace)
        finished = shell.run(
            confined_by,
            sandbox.build_command_line(run.config, command, inner_env),
            min(job.seconds, run.seconds_left),
            on_output=lambda chunk: log.tell() < MAX_LOGGED_BYTES and log.write(chunk),
        )
        log.flush()
        output = outputs.keep_end(finished.output.replace(f"{workspace.folder}/", ""))
        if finished.code is not None:
            results = reports.read_results(suite_run, finished.code, output)
        elif run.seconds_left > 0:
            results = fail_whole_command(None, "failed", f"stopped after {job.seconds:g} s", output)
        else:
            raise RoError("The time limit was reached; --timeout raises it.", FAILED)
    return results._replace(seconds=round(clock.now() - began, 2), sandbox=confined_by.described)


@contextmanager
def _prepare(job: SuiteJob, workspace: Workspace, env: Mapping[str, str]) -> Iterator[SuiteRun]:
    """Make the folders of one run. A copy's are at fixed paths, since tools cache by those too."""
    is_copy = workspace.folder != workspace.project
    if is_copy:
        scratch = workspace.folder.parent / ".run"
        report_folder = workspace.folder / REPORTS_FOLDER
    else:
        scratch = Path(tempfile.mkdtemp(dir=paths.work_dir("builds")))
        report_folder = scratch / REPORTS_FOLDER
    try:
        for folder in (report_folder, scratch / "bin"):
            filesystem.remove(folder)
            folder.mkdir(parents=True)
        yield SuiteRun(
            job.command,
            workspace,
            {**os.environ, **env},
            report_folder,
            programs=scratch / "bin",
            output=scratch / "output",
            chosen=job.chosen,
            is_repeat=job.is_repeat,
        )
    finally:
        filesystem.remove(report_folder)
        filesystem.remove(scratch)


def _with_build(command: str, workspace: Workspace) -> str:
    """Put before the command whatever builds a copy's code. The project's is left as it is."""
    if workspace.folder == workspace.project:
        return command
    builds = [each.plan_build(workspace, command) for each in ecosystems.ECOSYSTEMS]
    return "".join(f"({build}) || exit\n" for build in builds if build) + command
