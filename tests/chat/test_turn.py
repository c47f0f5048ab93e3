"""What counts as a turn's own change, and as a waiver."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ro.config.layers import Config
from ro.gate import activity, skip_phrases, turn_diff, turn_start, turns
from ro.git import revisions
from ro.predecessors.codex_review_json import GateRules

LINES = "".join(f"{number}\n" for number in range(20))
OWN = "sed -i s/^1$/own/ shared"
COMMIT = f"{OWN}; git commit -qm own shared"
RESOLVE = (
    "sed -i s/^18$/own/ shared; git commit -qm own shared; "
    "git merge theirs || sed -i '/^[<=>]/d' shared"
)
REBASE = (
    "sed -i s/^18$/own/ shared; git commit -qm own shared; "
    "git rebase --autostash theirs || { git show theirs:shared | sed s/theirs/both/ > shared; }"
)


@pytest.mark.parametrize(
    ("commands", "added"),
    [
        (OWN, ["own"]),
        (COMMIT, ["own"]),
        (f"{COMMIT}; git commit -q --amend -m again", ["own"]),
        (f"{COMMIT}; git reset -q --soft HEAD~", ["own"]),
        (f"{COMMIT}; git reset -q HEAD~; git checkout shared", []),
        ("git commit -qam 'the user wrote this'", []),
        ("git pull -q . theirs", []),
        ("git checkout -q theirs", []),
        ("git checkout -q theirs; git reset -q --soft main", ["new", "theirs"]),
        (f"git pull -q . theirs; {OWN}", ["own"]),
        (f"git checkout -q theirs; {COMMIT}", ["own"]),
        (f"{COMMIT}; git rebase -q --autostash theirs", ["own"]),
        (f"{COMMIT}; git pull -q --no-rebase --no-edit . theirs", ["own"]),
        (f"git switch -qc mine; {COMMIT}; git switch -q main; git merge -q mine", ["own"]),
        (
            f"git switch -qc mine; {COMMIT}; git switch -q main; "
            "git commit -q --allow-empty -m x; git merge mine",
            ["own"],
        ),
        ("git merge -q --no-commit --no-ff theirs", []),
        (RESOLVE, ["own"]),
        (REBASE, ["both"]),
        (f"{REBASE}; git add shared; GIT_EDITOR=true git rebase --continue", ["both"]),
        (f"{RESOLVE}; git add shared; git commit -qm merged", ["own"]),
    ],
)
def test_a_turn_answers_for_its_own_lines(world, commands, added):
    world.commit({"shared": LINES, "dirty": ""})
    world.git("switch", "-qc", "theirs")
    world.commit({"shared": LINES.replace("18", "theirs"), "incoming": "new\n"})
    world.git("switch", "-q", "main")
    world.write("dirty", "the user's\n")
    turn_start.begin_turn("claude:a", world.project, "Go.")
    activity.record_tool_use("claude:a", [])
    world.run("sh", "-ec", commands).expect()
    turn = turns.get("claude:a")
    change = turn_diff.compute_diff(turn, turn.start, GateRules())
    old = turn_diff.build_old_tree(Config(world.project), change)
    lines = (
        b"".join(revisions.stream_diff(world.project, old, change.tree, "--patch"))
        .decode()
        .split("\n")
    )
    assert [
        line[1:] for line in lines if line.startswith("+") and not line.startswith("+++")
    ] == added


@pytest.mark.parametrize(
    "commands", ["echo 1 > a; git add a; git commit -qm first", "rm -rf .git; echo 1 > a"]
)
def test_a_project_without_commits_or_without_git(world, commands):
    if "rm" in commands:
        world.run("rm", "-rf", ".git")
    world.write("old", "")
    turn_start.begin_turn("claude:a", world.project, "Go.")
    world.run("sh", "-ec", commands).expect()
    turn = turns.get("claude:a")
    assert [
        change.path for change in turn_diff.compute_diff(turn, turn.start, GateRules()).files
    ] == ["a"]


WAIVERS = (
    *(
        "skip review",
        "Skip Codex.",
        "SKIP THE REVIEW!",
        "fix the typo, skip review",
        "fix the typo skip review",
    ),
    *(
        "please skip review this time",
        "You can skip codex for now",
        "no review needed",
        "no codex",
        "**skip review**",
    ),
    *(
        "Don't touch the tests. Skip review.",
        "it isn't risky, so skip review",
        "rename it (skip review)\r\n",
    ),
)
OTHERS = (
    *(
        "don't skip review",
        "Don’t skip review",
        "please do not skip codex",
        "never skip review",
        "dont skip review",
    ),
    *(
        "do not, ever, skip review",
        "should we skip review?",
        "why did you skip review",
        "add a flag to skip review",
    ),
    *(
        'what does "skip review" do',
        "the `skip review` phrase",
        "skip reviewers with no name",
        "skip review.py",
    ),
    *(
        "skip review comments",
        "```\nskip review\n```",
        "> skip review",
        "there is no codex binary",
        "review it",
    ),
    *("do not\nskip review", "we must not skip review", "you shouldn't just skip review"),
)


@pytest.mark.parametrize("message", WAIVERS + OTHERS)
def test_waivers(message):
    assert skip_phrases.asks_to_skip(message) == (message in WAIVERS)


@given(
    st.text("abc ,\n", max_size=20),
    st.sampled_from(["don't", "do not", "never"]),
    st.text(max_size=20),
)
def test_a_negated_phrase_never_waives(before, negation, after):
    assert not skip_phrases.asks_to_skip(f"{before} {negation} skip review{after}")
