"""Steers a run of Gradle through init.gradle, and reads the notes which that leaves."""

import json
import os
import re
from pathlib import Path

from ro import files
from ro.ecosystems.base import SuiteRun, add_options, read_manifest
from ro.ecosystems.jvm import homes
from ro.ecosystems.jvm.choice import ChosenClasses
from ro.ecosystems.jvm.layout import JvmFiles

NOTES = "gradle"


def instrument(run: SuiteRun, found: JvmFiles, chosen: ChosenClasses | None) -> dict[str, str]:
    workspace = run.workspace
    if not found.has_gradle:
        return {}
    if workspace.output is None:  # the user's own home stays, and gets no script
        options = f"{homes.NO_DAEMONS} -Dorg.gradle.continue=true"
        return add_options(run.env, options, "GRADLE_OPTS")
    has_own_choice = "org.gradle.caching" in read_manifest(workspace.folder, "gradle.properties")
    settings = {
        "root": str(workspace.folder),
        "notes": str(run.reports / NOTES),
        "chosen": _build_pattern(chosen) if chosen else "",
        "isOffline": not workspace.has_network,
        "isRepeat": run.is_repeat,
        "usesCache": not has_own_choice,
    }
    # A file, since the daemon of an older Gradle keeps the variables that it started with.
    settings_file = run.programs / "gradle.json"
    files.write(settings_file, json.dumps(settings).encode())
    return {
        **homes.open_gradle_home(workspace, run.env),
        "GRADLE_OPTS": os.environ.get("GRADLE_OPTS", ""),  # the daemon stays in the copy's sandbox
        "RO_GRADLE_SETTINGS": str(settings_file),
    }


def _build_pattern(chosen: ChosenClasses) -> str:
    """Return a pattern for the paths of the class files, which any locale can pass on."""
    names = sorted(re.sub(r"[^A-Za-z0-9_]+", ".+", name) for name in chosen.names)
    return rf"(.*/)?({'|'.join(names)})(\$.*)?\.class"


def has_run(run: SuiteRun) -> bool:
    return (run.reports / NOTES).is_dir()


def find_reports(run: SuiteRun) -> dict[Path, str]:
    """Return the reports of the test tasks that ran or were up to date, each with its module."""
    root = run.workspace.folder
    reports: dict[Path, str] = {}
    for note in sorted((run.reports / NOTES).glob("*")):
        text = read_manifest(run.reports, f"{NOTES}/{note.name}")
        module, _, folder = text.partition("\n")
        if folder and files.is_inside(Path(folder), root):
            reports |= dict.fromkeys(sorted(Path(folder).glob("TEST-*.xml")), module)
    return reports
