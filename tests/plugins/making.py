"""Skills and repositories to test with."""

import os
from pathlib import Path

from tests.support.world import World


def skill(name, description="Tune zebra herds.", body="The body.", more=""):
    return f"---\nname: {name}\ndescription: {description}\n{more}---\n\n{body}\n"


def folder(world: World, name, files):
    """A Path among the contents makes a link to it."""
    top = world.base / "sources" / name
    for path, content in files.items():
        if isinstance(content, Path):
            (top / path).parent.mkdir(parents=True, exist_ok=True)
            (top / path).symlink_to(content)
        else:
            world.write(top / path, content)
    return top


def commit(world, name, files, tag=None):
    """Add a commit to the repository of this name, and return its id."""
    top = folder(world, name, files)
    if not (top / ".git").exists():
        world.git("init", "--quiet", "--initial-branch=main", cwd=top)
    world.git("add", "--all", cwd=top)
    world.git("commit", "--quiet", "--allow-empty", "--message=change", cwd=top)
    if tag:
        world.git("tag", "--annotate", "--message=release", tag, cwd=top)
    return world.git("rev-parse", "HEAD", cwd=top).strip()


def url(world, name):
    return (world.base / "sources" / name).as_uri()


def repository(world, files, name="repo"):
    commit(world, name, files)
    return url(world, name)


def listed(world, **options):
    return {
        row["name"]: row for row in world.ro("plugin", "list", "--json", **options).expect().json
    }


def installed_text(world, name, file="SKILL.md", **options):
    return Path(listed(world, **options)[name]["path"], file).read_bytes().decode()


def with_hosts(world):
    for name in ("codex", "claude"):
        world.fake(name)
        (world.home / f".{name}").mkdir()


def links(world, name):
    places = (".codex/skills", ".agents/skills", ".claude/skills")
    return [path for place in places if os.path.lexists(path := world.home / place / name)]


def everything(world):
    """Every file and link of the home and project, but ro's locks and caches."""
    paths = [path for top in (world.home, world.project) for path in top.rglob("*")]
    kept = [
        path
        for path in paths
        if not path.is_relative_to(world.state_dir) and ".git" not in path.parts
    ]
    return {
        path: path.read_bytes() if path.is_file() else "link"
        for path in kept
        if path.is_file() or path.is_symlink()
    }
