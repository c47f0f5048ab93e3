"""What outlasts a piece of work: its dismissals do, and its count of rounds does not."""

import re

import pytest

from tests.chat.hosts import Chat, gated, let_go
from tests.review.replies import BUGGY, MENDED, finding, reply
from tests.support.fake import Turn

REWORDED = finding("An empty input makes mean() divide by zero")
ANOTHER = finding("Precision is lost when the list is long")


def review(world, code, *args, **options):
    return world.ro("review", "--json", *args, **options).expect(code).json


def statuses(done):
    return {found["id"]: found["status"] for found in done["findings"]}


def branch_off(world, name, code):
    world.git("switch", "-qc", name, "main")
    world.commit({"app.py": code})


@pytest.mark.slow
def test_a_dismissal_holds_on_other_branches_until_it_is_taken_back(world):
    world.commit({"README.md": "hello\n"})
    codex = world.fake("codex", Turn(reply(finding())))
    branch_off(world, "one", BUGGY)
    review(world, 1)
    branch_off(world, "two", f"import os\n\n\n{BUGGY}")
    review(world, 1)
    world.ro("findings", "dismiss", "F1", "callers reject it").expect()
    assert statuses(review(world, 0)) == {"F2": "dismissed"} and len(codex.calls) == 2

    branch_off(world, "three", f"{BUGGY}more = 1\n")
    [planned] = world.ro("review", "--dry-run", "--json").expect().json["calls"]
    [name] = re.findall(r"^- (D\w+): Division", planned["prompt"], re.M)
    codex = world.fake("codex", Turn(reply(REWORDED | {"same_as": name})))
    [found] = review(world, 0)["findings"]
    assert (found["id"], found["decisions"][0]["reason"]) == ("F3", "callers reject it")
    assert codex.calls[-1]["prompt"] == planned["prompt"].strip()
    assert planned["prompt"].count("callers reject it") == 1

    world.ro("findings", "reopen", "F2").expect()
    assert statuses(review(world, 1)) == {"F3": "open"}
    world.git("switch", "-q", "one")
    assert statuses(review(world, 1)) == {"F1": "open"}


def test_a_dismissal_covers_only_that_defect_in_that_code(world):
    world.commit({"README.md": "hello\n"})
    quote = finding()["evidence"]
    others = [
        ANOTHER,
        finding(severity="critical"),
        finding(line_start=24, line_end=24),
        finding(file="copy.py"),
    ]
    changed = finding(evidence="return sum(items) // len(items)")
    codex = world.fake("codex", Turn(reply(finding())), Turn(reply(*others)), Turn(reply(changed)))
    branch_off(world, "one", BUGGY)
    review(world, 1)
    world.ro("findings", "dismiss", "F1", "callers reject it").expect()
    branch_off(world, "two", BUGGY + "\n" * 20 + f"def other(items):\n    {quote}\n")
    world.commit({"copy.py": BUGGY})
    assert list(statuses(review(world, 1)).values()) == ["open"] * 4
    branch_off(world, "three", BUGGY.replace("/", "//"))
    assert statuses(review(world, 1)) == {"F6": "open"}
    assert "callers reject it" not in codex.calls[2]["prompt"]


@pytest.mark.parametrize("verb", ["dismiss", "defer"])
def test_a_finding_that_is_set_aside_hides_no_other_in_its_own_review(world, verb):
    world.commit({"README.md": "hello\n"})
    later = reply(ANOTHER, finding(file="copy.py", same_as="F1"))
    world.fake("codex", Turn(reply(finding())), Turn(later))
    world.write("app.py", BUGGY)
    review(world, 1)
    world.ro("findings", verb, "F1", "callers reject it").expect()
    world.write("copy.py", BUGGY)
    found = statuses(review(world, 1))
    assert (found["F2"], found["F3"]) == ("open", "open")


def test_a_dismissal_follows_its_code_and_ends_when_that_is_rewritten(world):
    world.commit({"README.md": "hello\n"})
    changed = finding(evidence="return sum(items) // len(items)", file="stats.py")
    script = [reply(finding()), reply(finding(file="stats.py")), reply(changed)]
    codex = world.fake("codex", *map(Turn, script))
    world.write("app.py", BUGGY)
    review(world, 1)
    world.ro("findings", "dismiss", "F1", "callers reject it").expect()
    world.write("app.py", "import stats\n")
    world.write("stats.py", BUGGY)
    assert statuses(review(world, 0)) == {"F1": "dismissed"}
    world.write("stats.py", BUGGY.replace("/", "//"))
    assert statuses(review(world, 1)) == {"F1": "dismissed", "F2": "open"}
    assert "callers reject it" not in codex.calls[2]["prompt"]


@pytest.mark.slow
def test_a_dismissal_outlasts_its_worktree_and_holds_for_the_gate_and_workflows(world):
    gated(world, Turn(reply(finding())))
    tree = world.base / "tree"
    world.git("worktree", "add", "-q", "-b", "side", tree)
    world.write(tree / "app.py", BUGGY)
    review(world, 1, cwd=tree)
    world.ro("findings", "dismiss", "F1", "callers reject it", cwd=tree).expect()
    world.git("worktree", "remove", "--force", tree)
    assert "no findings" in let_go(Chat(world).say().edit().stop())

    world.git("checkout", "app.py")
    world.fake("claude", Turn(write={"app.py": f"{BUGGY}more = 1\n"}))
    codex = world.fake("codex", Turn(reply(finding())))
    steps = "steps:\n  - build: {builders: '1:claude'}\n  - review\n"
    world.write(world.config_dir / "flows/mine.yaml", steps)
    world.ro("flow", "run", "mine", "Write mean").expect()
    assert "callers reject it" in codex.calls[0]["prompt"]

    clone = world.base / "clone"
    world.git("clone", "-q", world.project, clone)
    world.write(clone / "app.py", BUGGY)
    review(world, 1, cwd=clone)


@pytest.mark.slow
@pytest.mark.parametrize("way", ["committed", "edited and committed", "merged"])
def test_the_work_after_one_that_has_landed_starts_at_round_1(world, way):
    world.commit({"README.md": "hello\n"})
    minor = finding("The name says too little", "def mean(items):", severity="low")
    turns = [Turn(reply(finding(), minor)), Turn(reply(F1="fixed")), Turn(reply())]
    codex = world.fake("codex", *turns)
    if way == "merged":
        world.git("switch", "-qc", "topic")
    world.write("app.py", BUGGY)
    review(world, 1)
    world.write("app.py", MENDED)
    assert review(world, 0)["round"] == 2
    landed = MENDED + "# a note\n" * way.startswith("edited")
    world.commit({"app.py": landed})
    if way == "committed":
        assert review(world, 0, "--commit", "HEAD")["round"] == 2
    if way == "merged":
        world.git("branch", "-f", "main", "topic")

    world.write("app.py", f"{landed}more = 1\n")
    assert world.ro("review", "--dry-run", "--json").json["round"] == 1
    first = review(world, 0)
    assert (first["round"], statuses(first)) == (1, {"F2": "open"})
    assert "The name says too little" in codex.calls[-1]["prompt"]
    world.write("app.py", f"{landed}more = 2\n")
    assert review(world, 0)["round"] == 2
