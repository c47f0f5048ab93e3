"""Steers a run of Maven through its variables."""

import re
import shlex
from pathlib import Path

from ro import files
from ro.ecosystems.base import SuiteRun, add_options, read_manifest, wrap_program
from ro.ecosystems.jvm.choice import ChosenClasses
from ro.ecosystems.jvm.layout import JvmFiles

_CALL = r"(?im)\bmvnw?[)}]? .*"
# Its output goes elsewhere, or something follows that a failure should stop.
_NEEDS_EXIT_CODE = r">(?!&)|\||&&| -l |--log-file|\bdeploy\b"
# These move the reports, change the output, or run tests that have no report.
_HIDES_FAILURES = (
    r"disableXmlReport|<disable>|reportsDirectory|--log-file|(?m:^-l\b)|simpleLogger"
    r"|\b(scalatest|specs2|invoker|frontend|tycho|clojure|jasmine|karma)[\w-]*-plugin"
)


def instrument(run: SuiteRun, found: JvmFiles, chosen: ChosenClasses | None) -> dict[str, str]:
    if not found.poms:
        return {}
    paths = [*found.poms, ".mvn/maven.config", ".mvn/jvm.config"]
    settings = "\n".join(read_manifest(run.workspace.folder, path) for path in paths)
    properties = []
    # Else Maven skips the modules that depend on one with a failure.
    if len(found.poms) > 1 and _shows_failures(run, settings):
        properties.append("-Dmaven.test.failure.ignore=true")
    if chosen and _can_filter(chosen, f"{settings} {run.command}"):
        properties += _exclude_others(run, found, chosen)
    arguments = ["--fail-at-end", *properties]
    wrap_program(run, "mvn", f'exec "$real" {shlex.join(arguments)} "$@"')  # before Maven 3.9
    variables = add_options(run.env, " ".join(arguments), "MAVEN_ARGS")
    return variables | add_options(run.env, " ".join(properties), "MAVEN_OPTS")


def _shows_failures(run: SuiteRun, settings: str) -> bool:
    """Whether the reports and the output will show a failure or a crash without the exit code."""
    names = {"Makefile", "package.json", *re.findall(r"[\w./-]{1,200}", run.command)}
    scripts = ""
    if not re.search(_CALL, run.command):
        scripts = "\n".join(read_manifest(run.workspace.folder, name) for name in names)
        if re.search(r">(?!&)|\|", run.command) or re.search(r"\.sh\b", scripts):
            return False
    calls = "\n".join(re.findall(_CALL, f"{run.command}\n{scripts}"))
    options = [calls, settings, run.env.get("MAVEN_OPTS", ""), run.env.get("MAVEN_ARGS", "")]
    if re.search(_NEEDS_EXIT_CODE, calls) or re.search(_HIDES_FAILURES, "\n".join(options)):
        return False
    return bool(calls)


def _can_filter(chosen: ChosenClasses, settings: str) -> bool:
    """Any exclusion replaces Surefire's default one, for nested classes, and a user's file."""
    has_conflict = re.search(r"excludesFile|failIfNoTests|-D(it\.)?test=", settings)
    return not (chosen.has_nested_tests or has_conflict)


def _exclude_others(run: SuiteRun, found: JvmFiles, chosen: ChosenClasses) -> list[str]:
    """`-Dtest` would not do: it also runs classes that the project leaves out."""
    path = run.reports / "maven-excludes.txt"
    if re.search(r"\s", str(path)):
        return []
    others = {Path(source).stem for source in found.sources} - chosen.names
    names = ["*$*", *(f"{name}.class" for name in sorted(others) if name.isidentifier())]
    files.write(path, "".join(f"**/{name}\n" for name in names).encode())
    return [
        f"-Dsurefire.excludesFile={path}",
        f"-Dfailsafe.excludesFile={path}",
        "-Djacoco.haltOnFailure=false",
    ]
