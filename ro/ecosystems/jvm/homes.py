"""Gives Maven and Gradle folders of their own, from which they read the user's.

Each copy has its own. `mvn install` would show one copy's code to another, and two runs of Gradle
share a folder by talking over a loopback, which sandboxes keep apart.
"""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from ro.ecosystems import links
from ro.ecosystems.base import Workspace, add_options, read_manifest
from ro.ecosystems.jvm import layout

GRADLE_SETTINGS = ("gradle.properties", "init.gradle", "init.gradle.kts")
# An agent's daemon would serve the next agent from inside the first one's sandbox.
NO_DAEMONS = (
    "-Dorg.gradle.daemon=false -Dorg.gradle.project.kotlin.compiler.execution.strategy=in-process"
)


def build_variables(workspace: Workspace, builds: Sequence[Path]) -> dict[str, str]:
    variables: dict[str, str] = {}
    poms = [path for path in builds if path.name == layout.POM]
    if poms:
        variables |= _open_maven_home(workspace, poms[0].parent)
    if len(poms) < len(builds):
        variables |= open_gradle_home(workspace, os.environ)
    return variables


def open_gradle_home(workspace: Workspace, env: Mapping[str, str]) -> dict[str, str]:
    """Link the user's settings into a home, in place of any that were planted there."""
    home = (workspace.output or workspace.caches) / "gradle"
    users = Path(os.environ.get("GRADLE_USER_HOME") or Path.home() / ".gradle").absolute()
    settings = {name: users / name if (users / name).exists() else None for name in GRADLE_SETTINGS}
    links.place(workspace.caches, home, settings)
    scripts = {path.name: path for path in users.glob("init.d/*")}
    scripts["ro-tests.gradle"] = Path(__file__).with_name("init.gradle")
    links.place_only(workspace.caches, home / "init.d", scripts)
    _link_downloads(workspace, users / "jdks", home / "jdks")
    _link_distributions(workspace, users, home)

    variables = {"GRADLE_USER_HOME": str(home)}
    if NO_DAEMONS not in env.get("GRADLE_OPTS", ""):
        variables |= add_options(env, NO_DAEMONS, "GRADLE_OPTS")
    if (users / "caches/modules-2").is_dir() and "GRADLE_RO_DEP_CACHE" not in env:
        variables["GRADLE_RO_DEP_CACHE"] = str(users / "caches")
    return variables


def _open_maven_home(workspace: Workspace, build: Path) -> dict[str, str]:
    home = (workspace.output or workspace.caches) / "maven"
    users = Path(os.environ.get("MAVEN_USER_HOME") or Path.home() / ".m2").absolute()
    _link_distributions(workspace, users, home)
    variables = {"MAVEN_USER_HOME": str(home)}  # which only the wrapper reads
    if re.search(r"\s", str(home)):
        return variables  # Maven would split the path, and then not start
    if not (workspace.has_network or _can_chain_repositories(build)):
        return variables  # it needs the user's repository, and has nothing to add to it
    # A link, since Maven's variables cannot hold a path with a space.
    links.place(workspace.caches, home, {"users-repository": _find_users_repository(build)})
    options = f"-Dmaven.repo.local={home}/repository"
    options += f" -Dmaven.repo.local.tail={home}/users-repository"
    # ~/.mavenrc often overwrites the first, and the second is new in Maven 3.9.
    return variables | add_options(os.environ, options, "MAVEN_OPTS", "MAVEN_ARGS")


def _can_chain_repositories(build: Path) -> bool:
    """Whether Maven is 3.9 or later, as far as its wrapper or its launcher shows."""
    wrapper = read_manifest(build, layout.MAVEN_WRAPPER)
    if re.search(r"apache-maven-3\.[0-8]\.", wrapper):
        return False
    launcher = Path(os.path.realpath(shutil.which("mvn") or os.devnull))
    script = read_manifest(launcher.parent, launcher.name)
    return "MAVEN_ARGS" in script or "classworlds" not in script


def _find_users_repository(build: Path) -> Path:
    options = [os.environ.get("MAVEN_OPTS", ""), read_manifest(build, ".mvn/maven.config")]
    options.append(os.environ.get("MAVEN_ARGS", ""))
    named = re.findall(r"-Dmaven\.repo\.local=(\S+)", " ".join(options))
    settings = (Path.home() / ".m2/settings.xml").resolve()
    text = re.sub(r"(?s)<!--.*?(-->|\Z)", "", read_manifest(settings.parent, settings.name))
    named = named[-1:] or re.findall(r"<localRepository>([^<]+)<", text)
    if not named:
        return Path.home() / ".m2/repository"
    path = named[0].strip().replace("${user.home}", str(Path.home())).replace("${env.", "${")
    return Path(build, os.path.expandvars(path))


def _link_distributions(workspace: Workspace, users: Path, home: Path) -> None:
    """Let a wrapper find what it has downloaded, in folders where it can take its locks."""
    for folder in users.glob("wrapper/dists/*/*/"):
        is_unfinished = any(folder.glob("*.lck")) and not any(folder.glob("*.ok"))
        if not is_unfinished:
            _link_downloads(workspace, folder, home / folder.relative_to(users))


def _link_downloads(workspace: Workspace, source: Path, folder: Path) -> None:
    downloads = [path for path in source.glob("*") if path.suffix not in (".lck", ".lock", ".part")]
    if downloads:
        links.place(workspace.caches, folder, {path.name: path for path in downloads})
