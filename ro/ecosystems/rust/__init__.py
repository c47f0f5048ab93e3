"""Rust, built and tested by Cargo."""

import re
from collections.abc import Sequence
from pathlib import Path

from ro.ecosystems import sections, subprojects
from ro.ecosystems.base import (
    CaseResult,
    Ecosystem,
    ReadPath,
    SuiteRun,
    Workspace,
    has_any,
    read_manifest,
)

MANIFEST = "Cargo.toml"
_COMMANDS = ("cargo test", "cargo t", "cargo nextest")
_DEPENDENCY_TABLES = r"((dev|build)[-_])?dependencies|patch|replace"
_TEST_SWITCHES = (
    *(("package", key) for key in ("autotests", "autolib", "autobins")),
    *(("lib", key) for key in ("test", "doctest", "harness")),
    *(("workspace", key) for key in ("members", "default-members", "exclude")),
    ("test",),
    ("bin",),
    ("features", "default"),
    ("profile", "test"),
    ("profile", "dev", "overflow-checks"),
    ("profile", "dev", "debug-assertions"),
)


def _detect_test_command(root: Path) -> str:
    if not has_any(root, MANIFEST):
        return ""
    text = read_manifest(root, MANIFEST)
    tables = set(re.findall(r"(?m)^\s*\[\s*(\w+)", text))
    # In a workspace whose root is a package, plain `cargo test` leaves the members out.
    if {"workspace", "package"} <= tables and "default-members" not in text:
        return "cargo test --workspace"
    return "cargo test"


def _read_dependencies(content: bytes) -> object:
    import tomllib

    try:
        manifest = tomllib.loads(content.decode("utf-8-sig"))
        owners = [manifest, manifest.get("workspace", {}), *manifest.get("target", {}).values()]
        tables = [each for owner in owners for each in owner.items()]
    except (ValueError, AttributeError):
        return content
    return [(name, table) for name, table in tables if table and _lists_dependencies(name)]


def _lists_dependencies(table: str) -> bool:
    return bool(re.fullmatch(_DEPENDENCY_TABLES, table))


def _read_locked_sources(content: bytes) -> list[bytes]:
    """Return what identifies the locked packages that are not in the project."""
    return re.findall(rb'(?m)^(?:source|checksum) = "(.*)"', content)


def _plan_install(workspace: Workspace, changed: Sequence[str]) -> str:
    from ro.ecosystems.rust import caches

    return caches.plan_install(workspace, changed)


def _cache_variables(workspace: Workspace) -> dict[str, str]:
    manifests = subprojects.find_folders_with(workspace.folder, MANIFEST)
    if not (workspace.has_network or any(manifests)):
        return {}
    from ro.ecosystems.rust import caches

    return caches.build_variables(workspace)


def _instrument(run: SuiteRun) -> dict[str, str]:
    from ro.ecosystems import shims
    from ro.ecosystems.rust import caches, choice

    if not shims.is_installed(run, "cargo"):
        return {}
    settings = {"chosen": choice.describe(run)}
    setup = caches.plan_seeding(run.workspace)
    shims.install_shim(run, Path(__file__).with_name("shim.py"), _COMMANDS, settings, setup)
    return caches.prepare_test_run(run)


def _read_results(run: SuiteRun) -> list[CaseResult] | None:
    from ro.ecosystems.rust import results

    return results.read(run)


def _graft_tests(source: bytes, target: bytes) -> bytes:
    from ro.ecosystems.rust import inline_tests

    return inline_tests.graft(source, target)


def _is_test_only(path: str, read: ReadPath) -> bool:
    from ro.ecosystems.rust import modules

    return modules.is_test_only(path, read)


ECOSYSTEM = Ecosystem(
    name="rust",
    manifests=(MANIFEST,),
    detect_test_command=_detect_test_command,
    dependency_files={MANIFEST: _read_dependencies, "Cargo.lock": _read_locked_sources},
    plan_install=_plan_install,
    cache_variables=_cache_variables,
    instrument=_instrument,
    read_results=_read_results,
    load_errors=("could not compile",),
    test_names=(r"(.*/)?tests/[^/]+(/main)?\.rs",),
    runner_files=("nextest.toml",),
    runner_stand_ins=(".cargo/config*", "*/.cargo/config*"),
    runner_sections={MANIFEST: sections.graft_toml(*_TEST_SWITCHES)},
    test_only_code={"*.rs": _is_test_only},
    inline_tests={"*.rs": _graft_tests},
)
