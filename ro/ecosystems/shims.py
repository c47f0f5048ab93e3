"""Puts a Python script of ours in front of a runner, and reads the logs that it leaves."""

import json
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ro import files
from ro.ecosystems.base import SuiteRun, UnreadableReport, wrap_program


def install_shim(
    run: SuiteRun,
    script: Path,
    commands: Sequence[str],
    settings: Mapping[str, object],
    setup: str = "",
) -> None:
    """Have `script SETTINGS_FILE PROGRAM ARGUMENTS` run in place of commands such as `go test`.

    They share one program, and the shell command `setup` runs before any use of it.
    """
    program = commands[0].split()[0]
    settings_file = run.programs / f"{program}.json"
    files.write(settings_file, json.dumps({"reports": str(run.reports), **settings}).encode())
    python = shlex.join([sys.executable, "-IS", "-Xutf8", str(script), str(settings_file)])
    patterns = "|".join(f'*" {command.split()[1]} "*' for command in commands)
    dispatch = f'case " $* " in {patterns}) exec {python} "$real" "$@";; esac'
    wrap_program(run, program, f'{setup}\n{dispatch}\nexec "$real" "$@"')


def is_installed(run: SuiteRun, program: str) -> bool:
    return bool(shutil.which(program, path=run.env.get("PATH")))


def list_logs(run: SuiteRun, kind: str) -> list[Path]:
    logs = sorted(run.reports.glob(f"{kind}-*.jsonl"))
    return [log for log in logs if files.is_own_file(log, run.reports)]


def read_log(log: Path) -> Iterator[Any]:
    """Yield a log's records. The last is the runner's exit code, or else the log is cut short."""
    record = None
    with log.open("rb") as lines:
        for line in lines:
            try:
                record = json.loads(line)
            except ValueError as error:
                raise UnreadableReport("the test runner's log is malformed") from error
            yield record
    if not isinstance(record, int):
        raise UnreadableReport("the test runner was stopped before it ended")
