"""Scripted agents, with the real `codex sandbox` around every test run."""

from tests.support.world import PINNED
from tests.workflows.sample import review


def agents(world, *turns, codex=None):
    """Return Codex and Claude, which play these turns, or Codex its own. Reviews find nothing."""
    fake_codex = world.fake("codex", *(codex or turns), review())
    fake_claude = world.fake("claude", *turns, review())
    lend = f'case " $* " in *" sandbox "*) exec {PINNED["codex"]} "$@";; esac'
    world.program("codex", f"{lend}\n{fake_codex.launcher}")
    (world.home / ".codex").mkdir(exist_ok=True)
    return fake_codex, fake_claude


def workflow(world, *args, code=0):
    """Run a workflow, expect its exit code, and return its JSON."""
    return world.ro(*args, "--json", timeout=900).expect(code).json


def attack_statuses(run):
    return {(attack["tests"] or attack["files"])[0]: attack["status"] for attack in run["attacks"]}


def changed_tests(run):
    return {change["test"]: (change["why"], change["ruling"]) for change in run["changed_tests"]}
