"""JavaScript and TypeScript: Vitest, Jest and `node --test`, through npm, pnpm and Yarn."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ro.ecosystems.base import CaseResult, Ecosystem, SuiteRun, Workspace
from ro.ecosystems.node import caches, grafts, manifests, set_up_files


def _plan_install(workspace: Workspace, changed: Sequence[str]) -> str:
    from ro.ecosystems.node import installs

    return installs.plan_install(workspace, changed)


def _plan_build(workspace: Workspace, command: str) -> str:
    from ro.ecosystems.node import builds

    return builds.plan_build(workspace, command)


def _refresh_output(folder: Path, path: str, changed: Sequence[str]) -> bool:
    """Keep what Yarn's Plug'n'Play has in place of `node_modules`."""
    return path in (".pnp.cjs", ".pnp.loader.mjs", ".pnp.data.json") or (
        path.partition("/")[0] == ".yarn"
    )


def _instrument(run: SuiteRun) -> Mapping[str, str]:
    from ro.ecosystems.node import preloading

    return preloading.instrument(run)


def _read_results(run: SuiteRun) -> list[CaseResult] | None:
    from ro.ecosystems.node import reports

    return reports.read_results(run)


ECOSYSTEM = Ecosystem(
    name="node",
    manifests=(manifests.MANIFEST,),
    detect_test_command=manifests.detect_test_command,
    package_folders=("node_modules", "bower_components"),
    dependency_files={
        manifests.MANIFEST: manifests.read_dependencies,
        **dict.fromkeys(manifests.NPM_LOCKS, manifests.read_locked_packages),
        **dict.fromkeys(("pnpm-lock.yaml", "pnpm-workspace.yaml", "yarn.lock"), bytes.splitlines),
    },
    plan_install=_plan_install,
    plan_build=_plan_build,
    cache_variables=caches.build_variables,
    refresh_output=_refresh_output,
    instrument=_instrument,
    read_results=_read_results,
    load_errors=("SyntaxError", "Cannot find module", r"error TS\d+"),
    broken_test_errors=(
        "(Syntax|Reference)Error",
        "(Error: )*Cannot find (module|package)",
    ),
    # The reporters tell these by the stack.
    missing_name_errors=(r".*\(the test names what is not there\)$",),
    test_names=(r".*\.spec\.\w+", r".*[_-]spec\.[cm]?[jt]sx?", r".*\.(test|spec)-d\.ts"),
    runner_files=(
        *("jest.config.*", "jest-e2e.json", "jest-preset.*", "jest.preset.*"),
        *("vite.config.*", "vitest.config.*", "vitest.*.config.*", "vitest.workspace.*"),
        *("jest[.-]setup.*", "vitest[.-]setup.*", "test[._-]setup.[cmjt]*"),
        *("setupTests.*", "setup-tests.*", "setup-jest.*", "globalSetup.*", "global-setup.*"),
        *(".mocharc*", "ava.config.*", "node.config.json", "turbo.json", "nx.json"),
        *(".npmrc", ".yarnrc", ".yarnrc.yml", ".pnpmfile.cjs"),
    ),
    # Jest uses a mock of a package without being asked.
    runner_stand_ins=("__mocks__/*", "*/__mocks__/*"),
    runner_sections={manifests.MANIFEST: grafts.graft_manifest},
    set_up_settings=set_up_files.SETTINGS,
    loads_file=set_up_files.names_file,
    inline_tests=dict.fromkeys(("*.[jt]s", "*.[jt]sx", "*.m[jt]s"), grafts.graft_inline_tests),
)
