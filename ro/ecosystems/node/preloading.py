"""Has every Node process of a test run load the script that makes its runner report."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path

from ro.ecosystems.base import (
    WRAPPER_SUFFIX,
    ChosenTests,
    SuiteRun,
    add_options,
    read_manifest,
    wrap_program,
)
from ro.ecosystems.node import manifests

# Named like a test, but as likely a set-up file, which the runner loads for every test.
_MAYBE_SET_UP = r"tests?([_-][^.]*)?\.[cm]?[jt]sx?"
_ADD_OPTION = """\
case "$NODE_OPTIONS" in
  *{option}*) ;;
  *) [ -n "$RO_NODE_RUNNER" ] || export NODE_OPTIONS="$NODE_OPTIONS "{option} ;;
esac
exec "$real" "$@"\
"""


def instrument(run: SuiteRun) -> dict[str, str]:
    workspace = run.workspace
    roots = manifests.list_roots(workspace.folder, run.command)
    # A copy is within every sandbox's reach, which ro's own folder may not be.
    scripts = run.programs / "ro-node"
    shutil.copytree(Path(__file__).with_name("scripts"), scripts, copy_function=shutil.copyfile)
    scripts.chmod(0o755)
    option = f"--require {json.dumps(str(scripts / 'preload.cjs'), ensure_ascii=False)}"
    wraps_node = _replaces_node_options(run, roots)
    if wraps_node:
        wrap_program(run, "node", _ADD_OPTION.format(option=shlex.quote(option)))
    settings = {
        "folder": os.path.realpath(workspace.folder),
        "project": str(workspace.project),
        "caches": str(workspace.caches),
        "reports": str(run.reports),
        "chosen": _list_chosen_files(run.chosen),
        "option": option,
        "wrapper": str(run.programs / f"node{WRAPPER_SUFFIX}") if wraps_node else None,
    }
    (scripts / "settings.json").write_text(json.dumps(settings))

    variables = add_options(run.env, option, "NODE_OPTIONS")
    variables["RO_NODE_RUNNER"] = ""  # ro may itself have been started by a test
    # A task that is replayed from a cache reports no test.
    variables |= {"TURBO_FORCE": "true", "NX_SKIP_NX_CACHE": "true"}
    return variables


def _list_chosen_files(chosen: ChosenTests | None) -> list[str] | None:
    """Return the files to run, or None for all. A test runs with the others of its file."""
    if chosen is None or not all(case.file for case in chosen.cases):
        return None
    if any(re.fullmatch(_MAYBE_SET_UP, os.path.basename(path)) for path in chosen.files):
        return None
    return sorted({*chosen.files, *(case.file for case in chosen.cases)})


def _replaces_node_options(run: SuiteRun, roots: list[Path]) -> bool:
    """Whether something on the way to the runner may set NODE_OPTIONS, and so drop ours."""
    texts = [run.command, read_manifest(run.workspace.folder, "Makefile")]
    for root in roots:
        texts += [read_manifest(root, name) for name in (".npmrc", "pnpm-workspace.yaml")]
        for package in (manifests.read_package(root), *manifests.list_members(root)):
            texts += package.scripts.values()
    return any(re.search(r"(?i)node[_-]?options|\.sh\b", text) for text in texts)
