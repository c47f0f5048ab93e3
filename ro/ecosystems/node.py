"""JavaScript and TypeScript, tested through a script in `package.json`."""

import re
from pathlib import Path

from ro.ecosystems import sections
from ro.ecosystems.base import CaseResult, Ecosystem, SuiteRun, appended, has_any, read_manifest


def _detect_test_command(root: Path) -> str:
    # `npm init` writes a script that only prints an error.
    if not re.search(r'"test"\s*:\s*"(?!echo \\"Error)', read_manifest(root, "package.json")):
        return ""
    if has_any(root, "pnpm-lock.yaml"):
        return "pnpm test"
    if has_any(root, "yarn.lock"):
        return "yarn test"
    return "npm test"


def _instrument(run: SuiteRun) -> dict[str, str]:
    scripts = f"{run.command}\n{read_manifest(run.workspace.folder, 'package.json')}"
    uses_node_test = re.search(r"\b(node|tsx)\b.{0,200}? --test(?![\w-])", scripts)
    # Node refuses to start unless each reporter has a destination, so a project's own choice stays.
    if not uses_node_test or "--test-reporter" in scripts:
        return {}
    reporters = (
        "--test-reporter=spec --test-reporter-destination=stdout "
        f'--test-reporter=junit --test-reporter-destination="{run.reports / "node.xml"}"'
    )
    return appended(run, "NODE_OPTIONS", reporters)


def _read_results(run: SuiteRun) -> list[CaseResult] | None:
    from ro.ecosystems import junit

    return junit.read([run.reports / "node.xml"], run.workspace.folder)


ECOSYSTEM = Ecosystem(
    name="node",
    manifests=("package.json",),
    implies_backend=False,
    detect_test_command=_detect_test_command,
    package_folders=("node_modules", "bower_components"),
    test_names=(r".*\.spec\.\w+",),
    runner_files=(
        "jest.config.*",
        "jest.setup.*",
        "vitest.config.*",
        "vitest.setup.*",
        ".mocharc*",
        ".npmrc",
        "node.config.json",
    ),
    runner_sections={
        "package.json": sections.graft_json(["scripts"], ["jest"], ["mocha"], ["ava"])
    },
    instrument=_instrument,
    read_results=_read_results,
    load_errors=("SyntaxError", "Cannot find module"),
    broken_test_errors=("(Syntax|Reference)Error", "(Error: )*Cannot find (module|package)"),
)
