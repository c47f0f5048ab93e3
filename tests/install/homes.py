"""Lived-in homes, and a way to compare one with itself."""

import os
from pathlib import Path

RULE = "Never weaken a check to pass it"
MAIN_AGENTS = ("planner", "architect", "builder", "reviewer", "writer")
AGENTS = (*MAIN_AGENTS, "attacker", "judge", "specifier", "tester")
SKILLS = ("reasoning", "structure", "completion", "notai")
HOOKS = '{\r\n\t"hooks": {"Stop": [\r\n{"hooks": [{"type": "command", "command": "true"}]}\r\n]}}'


def tree(*folders):
    """Every path's link target, or its mode and bytes."""
    found = {}
    for folder in folders:
        for parent, folders_in, files_in in os.walk(folder):
            for path in (Path(parent), *(Path(parent, name) for name in folders_in + files_in)):
                if path.is_symlink():
                    found[path] = os.readlink(path)
                else:
                    found[path] = (path.stat().st_mode, path.is_file() and path.read_bytes())
    return found


def host_tree(world):
    return tree(
        world.home / ".codex",
        world.home / ".claude",
        world.home / "dotfiles",
        world.home / "codex-os",
    )


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)
    return path


def append(path, text):
    with path.open("ab") as file:
        file.write(text.encode())


def described(name, body):
    return f"---\nname: {name}\ndescription: About {name}\n---\n{body}\n"


def empty_hosts(world):
    for name in (".codex", ".claude"):
        (world.home / name).mkdir(exist_ok=True)


def live_in(world):
    home = world.home
    world.write(home / ".codex/AGENTS.md", "\ufeff# Mine\r\nCodex, answer in haiku.").chmod(0o600)
    link(
        home / ".claude/CLAUDE.md",
        world.write(home / "dotfiles/claude.md", "Claude, answer in sonnets.\n"),
    )
    world.write(home / ".claude/settings.json", '{"cleanupPeriodDays": 9}')
    world.write(home / ".codex/hooks.json", HOOKS)
    for host in (".codex", ".claude"):
        world.write(
            home / host / "skills/foreign/SKILL.md", described("foreign", "Another tool's skill.")
        )
    world.write(home / ".claude/agents/visitor.md", described("visitor", "Another tool's agent."))


def codex_os(world):
    """The links that Codex-OS's two installers make."""
    clone, system = world.home / "codex-os", world.home / ".codex/system"
    for name in ("ro", "ro-claude", "AGENTS.md", "claude/CLAUDE.md"):
        world.write(clone / name, f"the clone's {name}\n")
    link(system, clone)
    link(world.home / ".codex/AGENTS.md", system / "AGENTS.md")
    link(world.home / ".claude/CLAUDE.md", system / "claude/CLAUDE.md")
    for name in ("reviewer", "homemade"):
        world.write(clone / f"claude/agents/{name}.md", described(name, f"the clone's {name}"))
        link(world.home / f".claude/agents/{name}.md", system / f"claude/agents/{name}.md")
    for name in ("ro", "ro-claude"):
        link(world.home / ".local/bin" / name, system / name)
    return clone
