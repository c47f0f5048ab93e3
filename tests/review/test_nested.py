"""Reviews and the gate, where the project holds other repositories."""

import pytest

from tests.chat.hosts import CONTENT, Chat, gated, let_go
from tests.review.replies import BUGGY, finding, reply
from tests.support.fake import Turn

LIBRARY = (
    "git init -q ../lib; echo published > ../lib/app.py; echo untouched > ../lib/b.py; "
    "cd ../lib; git add ."
)
SUBMODULE = "git -c protocol.file.allow=always submodule -q"
KINDS = {
    "submodule": f"{SUBMODULE} add ../lib lib; git commit -qm lib",
    "clone": "git clone -q ../lib lib",
}
REVIEWER = (Turn(reply(finding(file="lib/app.py")), "+def mean"), CONTENT)


def sh(world, script):
    world.run("sh", "-ec", script).expect()


@pytest.fixture
def codex(world):
    sh(world, f"{LIBRARY}; git commit -qm one")
    return gated(world, *REVIEWER)


def review(world, code, *args):
    return world.ro("review", "--json", *args).expect(code).json


def gaps(done):
    return [gap["file"] for gap in done["not_reviewed"]]


@pytest.mark.parametrize("kind", KINDS)
def test_an_edit_is_reviewed_before_and_after_its_commit(world, codex, kind):
    sh(world, KINDS[kind])
    assert review(world, 0)["round"] == 0
    world.write("lib/app.py", BUGGY)
    assert review(world, 1)["findings"][0]["file"] == "lib/app.py"
    sh(world, "git -C lib commit -qam mean")
    assert review(world, 1, "lib")["findings"][0]["blocking"] and len(codex.calls) == 1
    assert "untouched" not in codex.calls[0]["prompt"]


def test_a_moved_pointer_is_reviewed_by_its_files_or_else_named(world, codex):
    sh(world, f"{KINDS['submodule']}; git switch -qc topic")
    world.write("lib/app.py", BUGGY)
    sh(world, "git -C lib commit -qam mean; git commit -qam moved")
    for args in ((), ("main..HEAD",), ("--commit", "HEAD")):
        assert review(world, 1, *args)["complete"]
    sh(world, "git clone -q -b main . ../other; cd ../other; git switch -q topic")
    done = world.ro("review", "--json", "main", cwd=world.base / "other").expect(3).json
    assert gaps(done) == ["lib"] and "not checked out" in done["error"]


def test_a_submodule_that_is_not_checked_out_counts_only_with_files_in_it(world, codex):
    sh(
        world,
        f"{KINDS['submodule']}; git submodule -q deinit lib; rm -rf .git/modules; echo 1 > a.py",
    )
    assert review(world, 0)["outcome"] == "clean"
    assert "lib" in let_go(Chat(world).say().edit("lib/new.py", "x = 1\n").stop())
    assert gaps(review(world, 3)) == ["lib"]


@pytest.mark.parametrize("kind", KINDS)
def test_the_gate_holds_edits_by_a_tool_and_by_the_shell(world, codex, kind):
    sh(world, KINDS[kind])
    assert Chat(world).say().edit("lib/app.py").stop()["decision"] == "block"
    chat = Chat(world, "two").say().shell("echo more >> lib/app.py; git -C lib commit -qam more")
    held = chat.stop(cwd=str(world.project / "lib"))
    assert "+more" in codex.calls[1]["prompt"] and "not reviewed" not in held["systemMessage"]


def test_what_a_turn_cloned_is_not_its_work_and_what_it_committed_is(world, codex):
    chat = Chat(world)
    assert chat.say().shell(KINDS["clone"]).stop() == {} and not codex.calls
    chat.say().shell(
        "git init -q new; echo own > new/a.py; git -C new add .; git -C new commit -qm one"
    ).stop()
    assert "+own" in codex.calls[0]["prompt"]


def test_a_repository_without_a_remote_is_all_new(world, codex):
    world.write("lib/app.py", BUGGY)
    sh(world, "cd lib; git init -q; git add .; git commit -qm one")
    for args in ((), ("lib",)):
        assert review(world, 1, *args)["findings"][0]["file"] == "lib/app.py"


@pytest.mark.parametrize("how", ["", "--depth 1 -b v1"])
def test_the_gate_takes_from_a_new_clone_only_what_the_turn_committed(world, codex, how):
    sh(world, "git -C ../lib tag v1; git clone -q --bare ../lib ../remote")
    clone, chat = f"git clone -q {how} file://{world.base}/remote", Chat(world)
    assert chat.say().shell(f"{clone} plain").stop() == {} and review(world, 0)["round"] == 0
    push = "git add .; git commit -qm own; git push -q origin HEAD:refs/heads/main"
    chat.say().shell(f"{clone} dep; cd dep; echo own > a.py; {push}").stop()
    [call] = codex.calls
    assert "+own" in call["prompt"] and "untouched" not in call["prompt"]


def test_the_gate_names_an_ignored_repository_that_a_tool_wrote_in(world, codex):
    sh(world, "echo /repos/ > .gitignore; git clone -q ../lib repos/lib")
    told = let_go(Chat(world).say().edit("repos/lib/app.py").stop())
    assert "not reviewed" in told and "repos/lib" in told
    assert Chat(world, "two").say().edit("repos/notes.txt").stop() == {}


def test_a_turn_that_began_in_a_submodule_names_its_edits_outside(world, codex):
    sh(world, KINDS["submodule"])
    told = let_go(Chat(world, cwd=world.project / "lib").say().edit().stop())
    assert f"Changes in {world.project} were not reviewed" in told


def test_a_repository_that_cannot_be_read_is_never_clean(world, codex):
    sh(world, f"{KINDS['clone']}; git -C lib config filter.own.clean cat; echo 1 > a.py")
    assert gaps(review(world, 3)) == gaps(review(world, 3, "lib/app.py")) == ["lib"]
    chat = Chat(world)
    assert chat.say().shell().stop() == {}
    told = let_go(chat.say().shell("echo 1 >> lib/app.py").stop())
    assert "not reviewed" in told and "lib" in told
    world.configure("review:\n  exclude: [lib/]\n")
    review(world, 0)


def test_a_worktree_inside_the_project_is_no_gap(world, codex):
    sh(world, "git worktree add -q side")
    assert review(world, 0)["round"] == 0
    sh(world, "echo 1 > side/a.py")
    assert review(world, 3)["outcome"] == "incomplete"
    sh(world, "echo 1 > a.py")
    assert review(world, 0)["left_out"] == [{"file": "side", "reason": "another worktree"}]
