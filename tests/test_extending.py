"""A third provider and host, added by making the edits in docs/architecture.md word for word."""

import json
import re
import shutil
import sys

import pytest

from tests.install.homes import RULE, empty_hosts
from tests.review import replies
from tests.support.fake import Turn
from tests.support.state import outcomes
from tests.support.world import REPO
from tests.workflows import sample

CONTENT = ("agents", "skills", "rules", "contexts", "memory", "plugins", "installers")
ACME = """
import json, pathlib, sys
folder = pathlib.Path(__file__).parent
prompt = sys.stdin.read()
with open(folder / "calls", "a") as log:
    print(json.dumps({"argv": sys.argv[1:], "prompt": prompt}), file=log)
if (folder / "limit").exists():
    print("Out of credits.", file=sys.stderr)
    sys.exit(75)
if "--schema" in sys.argv:
    print((folder / "review.json").read_text())
else:
    if "read" not in sys.argv:
        pathlib.Path("calc.py").write_text((folder / "calc.py").read_text())
    print("Acme did it.")
"""


def follow_the_manual(world, leave_out=()):
    """Copy the source, make the manual's edits in the copy, and make that the world's `ro`."""
    checkout = world.base / "checkout"
    for folder in ("ro", *CONTENT):
        shutil.copytree(REPO / folder, checkout / folder)
    shutil.copy(REPO / "pyproject.toml", checkout)
    manual = (REPO / "docs/architecture.md").read_text()
    edits = re.findall(r"(?ms)^```python\n# ([^\n]*)\n(.*?)^```", manual)
    assert len(edits) == 6
    for instruction, code in edits:
        lines = code.splitlines(keepends=True)
        code = "".join(line for line in lines if not line.strip().startswith(leave_out))
        make_edit(checkout, instruction, code)
    world.env["PYTHONPATH"] = str(checkout)
    return checkout


def make_edit(checkout, instruction, code):
    if instruction.startswith("New file: "):
        (checkout / instruction.removeprefix("New file: ")).write_text(code)
        return
    path, side, anchor = re.fullmatch(r"In (\S+), (above|below): (.*)", instruction).groups()
    before, after = (checkout / path).read_text().split(f"\n{anchor}\n")
    middle = f"{code}{anchor}\n" if side == "above" else f"{anchor}\n{code}"
    (checkout / path).write_text(f"{before}\n{middle}{after}")


class Acme:
    """The program that the manual describes. It builds `half` rightly, and reviews as told."""

    def __init__(self, world):
        self.world = world
        self.folder = world.base / "acme"
        script = world.write(self.folder / "acme.py", ACME)
        world.write(self.folder / "calc.py", sample.RIGHT)
        world.write(self.folder / "calls", "")
        self.finds()
        world.program("acme", f'exec "{sys.executable}" -IS "{script}" "$@"')

    def finds(self, *findings):
        self.world.write(self.folder / "review.json", json.dumps(replies.reply(*findings)))

    @property
    def calls(self):
        return [json.loads(line) for line in (self.folder / "calls").read_text().splitlines()]


@pytest.fixture
def acme(world):
    sample.python_project(world)
    return Acme(world)


@pytest.mark.slow
def test_the_edits_pass_the_type_check_and_a_wrong_provider_does_not(world):
    checkout = follow_the_manual(world)
    world.run("python", "-m", "mypy", cwd=checkout).expect()
    module = checkout / "ro/providers/acme.py"
    module.write_text(module.read_text().replace("def health(", "def status("))
    assert "specs.py" in world.run("python", "-m", "mypy", cwd=checkout).expect(1).out


def test_it_is_installed_for_and_known_as_a_chat(world, acme):
    follow_the_manual(world)
    empty_hosts(world)
    codex = world.fake("codex")
    world.ro("install").expect()
    assert RULE in world.read(world.home / ".acme/ACME.md")
    assert (world.home / ".acme/skills/notai/SKILL.md").is_file()
    world.ro("config", "set", "providers", "acme,codex").expect()

    rescued = world.ro("rescue", "why is it slow?", "--json", env={"ACME_SESSION_ID": "7"})
    assert (rescued.expect().json["chat"], rescued.json["provider"]) == ("acme:7", "codex")
    assert "ACME_SESSION_ID" not in codex.calls[0]["env"]
    checks = world.ro("doctor", "--json").json["checks"]
    assert "acme" in {check["name"] for check in checks}


def test_it_takes_over_a_task_and_hands_one_on(world, acme):
    follow_the_manual(world)
    world.configure("providers: [codex, acme, claude]\n")
    world.fake("codex", Turn(fail="limit"))
    world.fake("claude", Turn("Claude did it."))

    taken_over = world.ro(sample.TASK, *sample.SCRIPT, "--json").expect()
    assert outcomes(taken_over) == [("codex", "limit"), ("acme", "ok")]
    assert sample.TASK in acme.calls[0]["prompt"]
    assert world.read("calc.py") == sample.RIGHT
    world.ro("undo", "--yes").expect()
    assert world.read("calc.py") == sample.CALC

    world.write(acme.folder / "limit", "")
    handed_on = world.ro(sample.TASK, "--json").expect()
    assert outcomes(handed_on) == [("acme", "limit"), ("claude", "ok")]


def test_it_reviews_another_familys_work_and_has_its_own_reviewed(world, acme):
    follow_the_manual(world)
    world.configure("providers: [claude, acme]\nmemory.auto_init: false\n")
    world.fake("claude", sample.review(), Turn(write={"calc.py": sample.WRONG}))
    world.ro(sample.TASK).expect()
    acme.finds(sample.finding("    return n"))
    review = world.ro("review", "--json").expect(1).json
    assert (review["author"], review["reviewers"]) == ("claude", ["acme"])
    assert review["cross_model"] and review["findings"][0]["blocking"]

    world.ro(sample.TASK, "--provider", "acme").expect()
    review = world.ro("review", "--fresh", "--json").expect().json
    assert (review["author"], review["reviewers"]) == ("acme", ["claude"])


def test_it_wins_a_race_of_three(world, acme):
    follow_the_manual(world)
    world.configure("providers: [codex, claude, acme]\n")
    sample.both(world, sample.step("build", {"calc.py": sample.BROKEN}), sample.review())
    assert "Not cross-model" not in world.ro("auto-plan", sample.TASK, "--dry-run").expect().out

    racers = "1:acme,1:claude,1:codex"
    run = world.ro("race", racers, sample.TASK, *sample.PYTEST, "--apply", "--json").expect().json
    [race] = run["races"]
    assert sorted(racer["name"] for racer in race["racers"]) == ["acme-1", "claude-1", "codex-1"]
    assert race["winner"] == "acme-1" and run["cross_model"]
    assert "acme" not in run["reviews"][0]["reviewers"]
    assert world.read("calc.py") == sample.RIGHT


def test_a_provider_that_is_not_enabled_changes_nothing(world, acme):
    follow_the_manual(world)
    sample.both(world, sample.step("build", {"calc.py": sample.RIGHT}), sample.review())
    world.write("calc.py", sample.FLOORED)
    assert world.ro("review", "--json").expect().json["reviewers"] == ["codex"]
    plan = world.ro("forge", sample.TASK, "--dry-run").expect().out
    assert "acme" not in plan + world.ro("race", sample.TASK, "--dry-run").expect().out
    assert "Not cross-model" not in plan and not acme.calls


def test_as_a_consultant_it_gives_opinions_and_takes_no_task(world, acme):
    follow_the_manual(world, leave_out=("can_edit=", "can_read_files="))
    world.write("calc.py", sample.WRONG)
    assert (
        world.ro("consult", "Is it right?", "--provider", "acme").expect().out == "Acme did it.\n"
    )
    world.ro("review", "--provider", "acme", "--dry-run").expect()
    acme.finds(sample.finding("    return n"))
    assert world.ro("review", "--provider", "acme", "--json").expect(1).json["reviewers"] == [
        "acme"
    ]
    assert "only gives opinions" in world.ro(sample.TASK, "--provider", "acme").expect(2).err
