"""JavaScript and TypeScript, tested through a script in `package.json`."""

import re
from pathlib import Path

from ro.ecosystems.base import Ecosystem, ReportRequest, appended, has_any, read_manifest


def _detect_test_command(root: Path) -> str:
    # `npm init` writes a script that only prints an error.
    if not re.search(r'"test"\s*:\s*"(?!echo \\"Error)', read_manifest(root, "package.json")):
        return ""
    if has_any(root, "pnpm-lock.yaml"):
        return "pnpm test"
    if has_any(root, "yarn.lock"):
        return "yarn test"
    return "npm test"


def _junit_variables(request: ReportRequest) -> dict[str, str]:
    variables = {"JEST_JUNIT_OUTPUT_FILE": str(request.report)}
    scripts = f"{request.command}\n{read_manifest(request.folder, 'package.json')}"
    uses_node_test = re.search(r"\b(node|tsx)\b.{0,200}? --test(?![\w-])", scripts)
    # Node refuses to start unless each reporter has a destination, so a project's own choice stays.
    if uses_node_test and "--test-reporter" not in scripts:
        reporters = (
            "--test-reporter=spec --test-reporter-destination=stdout "
            f'--test-reporter=junit --test-reporter-destination="{request.report}"'
        )
        variables |= appended("NODE_OPTIONS", reporters)
    return variables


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
        "package.json": (
            ("scripts", "test"),
            ("scripts", "pretest"),
            ("scripts", "posttest"),
            ("jest",),
            ("mocha",),
            ("ava",),
        )
    },
    junit_variables=_junit_variables,
    junit_reports=("junit.xml",),
    load_errors=("SyntaxError", "Cannot find module"),
    broken_test_errors=("(Syntax|Reference)Error", "(Error: )*Cannot find (module|package)"),
)
