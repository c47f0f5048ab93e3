"""Java and other languages of the JVM, built by Maven or Gradle.

Both fetch dependencies as they build, so there is nothing to install beforehand.
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from ro.ecosystems.base import CaseResult, Ecosystem, SuiteRun, Workspace, has_any
from ro.ecosystems.jvm import layout

_SOURCE = r"\.(java|kt|groovy|scala)"
_OUTSIDE_MAIN = r"(?!(.*/)?src/main/).*/"
_FRAMEWORKS = ("org/junit", "org/testng", "org/assertj", "org/hamcrest", "org/opentest4j")
# A class that is not named like a test can stand in for one of the code under test.
_STEERING_CODE = (
    r"(?m)^(\w+ ){0,3}(class|interface|enum|record|object) (?!\w*(Test|IT\b|Spec\b))"
    r"|\b(setProperty|setAccessible|setDefault|mockStatic|addShutdownHook)\b"
)


def _detect_test_command(root: Path) -> str:
    if has_any(root, layout.POM):
        return f"{_find_launcher(root, 'mvnw', layout.MAVEN_WRAPPER) or 'mvn'} test"
    if has_any(root, *layout.GRADLE_FILES):
        wrapper = _find_launcher(root, "gradlew", "gradle/wrapper/gradle-wrapper.jar")
        return f"{wrapper or 'gradle'} test"
    return ""


def _find_launcher(root: Path, script: str, needed: str) -> str:
    """Return the command that starts a wrapper, or "" if the project has no whole one."""
    if not (has_any(root, script) and has_any(root, needed)):
        return ""
    return f"./{script}" if os.access(root / script, os.X_OK) else f"sh ./{script}"


def _cache_variables(workspace: Workspace) -> Mapping[str, str]:
    builds = layout.find_builds(workspace.folder)
    if not builds:
        return {}
    from ro.ecosystems.jvm import homes

    return homes.build_variables(workspace, builds)


def _instrument(run: SuiteRun) -> Mapping[str, str]:
    if not layout.may_run(run):
        return {}
    from ro.ecosystems.jvm import choice, gradle, maven

    files = layout.list_files(run.workspace.folder)
    chosen = choice.choose_classes(run, files.sources)
    return maven.instrument(run, files, chosen) | gradle.instrument(run, files, chosen)


def _read_results(run: SuiteRun) -> list[CaseResult] | None:
    if not layout.may_run(run):
        return None
    from ro.ecosystems.jvm import results

    return results.read(run)


def _refresh_output(folder: Path, path: str, changed: Sequence[str]) -> bool:
    if os.path.basename(path) not in layout.OUTPUT_FOLDERS:
        return False
    from ro.ecosystems.jvm import warm_output

    return warm_output.refresh(folder, path, changed)


def _graft_pom(source: bytes, target: bytes) -> bytes:
    from ro.ecosystems.jvm import pom

    return pom.graft(source, target)


def _graft_script(source: bytes, target: bytes) -> bytes:
    from ro.ecosystems.jvm import gradle_script

    return gradle_script.graft(source, target)


def _graft_properties(source: bytes, target: bytes) -> bytes:
    from ro.ecosystems.jvm import gradle_script

    return gradle_script.graft_properties(source, target)


ECOSYSTEM = Ecosystem(
    name="jvm",
    manifests=(layout.POM, "build.gradle", "build.gradle.kts"),
    detect_test_command=_detect_test_command,
    cache_variables=_cache_variables,
    refresh_output=_refresh_output,
    daemons=(r"\bGradleDaemon\b", r"\bKotlinCompileDaemon\b", r"Gradle Worker Daemon"),
    loopback_commands=(r"\bgradlew?\b",),
    instrument=_instrument,
    read_results=_read_results,
    load_errors=(r"\.java:\d+: error: ",),
    broken_test_errors=(r"java\.lang\.(NoClassDefFound|NoSuchMethod|NoSuchField)Error",),
    test_names=(
        rf"{_OUTSIDE_MAIN}(\w*(Tests?|TestCase|IT)|Test[A-Z_]\w*){_SOURCE}",
        rf"{_OUTSIDE_MAIN}\w*Spec\.(kt|groovy|scala)",
    ),
    runner_files=(
        *("mvnw", "maven-wrapper.*", "maven.config", "jvm.config"),
        *("gradlew", "gradle-wrapper.*"),
        *("junit-platform.properties", "testng*.xml", "org.junit.*", "org.testng.*"),
    ),
    runner_stand_ins=(
        ".mvn/*",
        "buildSrc/src/main/*",
        "build-logic/*src/main/*",
        *(f"*src/*/{package}/*" for package in _FRAMEWORKS),
    ),
    runner_sections={
        layout.POM: _graft_pom,
        "*.gradle": _graft_script,
        "*.gradle.kts": _graft_script,
        "gradle.properties": _graft_properties,
    },
    steering_code={
        **{f"*{suffix}": _STEERING_CODE for suffix in layout.SOURCE_SUFFIXES},
        "application*.*": r"\S",  # among the tests, it hides the program's own settings
    },
    build_files=("testng*.xml",),
)
