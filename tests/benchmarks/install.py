"""Installing 5 rules, 5 agents and 20 skills for both hosts, beside ruler and skills (which does
skills only).
"""

import shutil

from tests.benchmarks.measuring import Row, side_by_side, timed
from tests.support.world import TOOLS, World

RIVALS = TOOLS / "rivals/node_modules/.bin"
BODY = "".join(f"- Step {number}: do the thing, then check it.\n" for number in range(40))


def write_content(world, folder, rules):
    for number in range(5):
        world.write(folder / rules / f"rule-{number}.md", f"# Rule {number}\n{BODY}")
    for kind, count, form in (("agent", 5, "agents/{}.md"), ("skill", 20, "skills/{}/SKILL.md")):
        for name in (f"{kind}-{number}" for number in range(count)):
            world.write(
                folder / form.format(name),
                f"---\nname: {name}\ndescription: About {name}\n---\n{BODY}",
            )


def contender(world, argv, proof, written, afresh):
    """`written` is what the tool makes, and `proof` a file that must be there afterwards."""
    run = timed(lambda: world.run(*argv).expect())

    def once():
        for path in written if afresh else ():
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        seconds = run()
        assert proof.is_file(), f"{argv[0]} did not install {proof}"
        return seconds

    return once


def measure():
    with World() as ours, World() as ruler, World() as skills:
        write_content(ours, ours.config_dir, "rules")
        write_content(ruler, ruler.project / ".ruler", ".")
        write_content(skills, skills.base / "source", "rules")
        for world in (ruler, skills):
            world.link("node", RIVALS / "node")  # skills needs Node 22
            world.env |= {"DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1"}
        skills_options = ["--global", "--yes", "--skill", "*", "--agent", "codex", "claude-code"]
        tools = [
            (ours, ours.home, ["ro", "install", "--host", "codex,claude"]),
            (
                ruler,
                ruler.project,
                [RIVALS / "ruler", "apply", "--agents", "codex,claude", "--subagents"],
            ),
            (
                skills,
                skills.home,
                [RIVALS / "skills", "add", skills.base / "source", *skills_options],
            ),
        ]
        made = (".codex", ".claude", ".agents", "AGENTS.md", "CLAUDE.md", ".local/share/ro")
        for job, afresh in (("install", True), ("re-sync", False)):
            contenders = [
                contender(
                    world,
                    argv,
                    top / ".claude/skills/skill-19/SKILL.md",
                    [top / name for name in made],
                    afresh,
                )
                for world, top, argv in tools
            ]
            ro, *rivals = side_by_side(*contenders)
            for name, rival in zip(("ruler", "skills"), rivals, strict=True):
                yield Row(f"{job}, against {name}", ro, rival, 0.5)
