"""The change that `ro review` takes by default, and those that its words name."""

import pytest

from tests.review.replies import BUGGY, finding, reply
from tests.support.fake import Turn

MARKS = ("on_main", "in_first", "in_second", "in_index", "in_tree")
UNCOMMITTED = {"in_index", "in_tree"}
COMMITS = {"in_first", "in_second"}


@pytest.fixture
def branch(world):
    world.commit({"base.py": "on_main\n", "tests/a.txt": ""})
    world.git("switch", "-qc", "topic")
    world.commit({"first.py": "in_first\n"})
    world.commit({"second.py": "in_second\n"})
    world.write("staged.py", "in_index\n")
    world.git("add", "staged.py")
    world.write("sub/new.py", "in_tree\n")


def taken(done):
    """The marks in the diff, and the focus."""
    prompt = "".join(call["prompt"] for call in done.expect().json["calls"])
    focus = prompt.partition("grave elsewhere:\n\n```\n")[2].partition("\n```")[0]
    return {mark for mark in MARKS if f"+{mark}" in prompt}, focus


def preview(world, *args, **options):
    return taken(world.ro("review", "--dry-run", "--json", *args, **options))


@pytest.mark.slow
def test_words_name_the_change(world, branch):
    first = world.git("rev-parse", "--short", "HEAD~1").strip()
    expected = {
        (): COMMITS | UNCOMMITTED,
        ("main",): COMMITS | UNCOMMITTED,
        ("topic",): COMMITS | UNCOMMITTED,
        ("HEAD~1",): {"in_second"} | UNCOMMITTED,
        ("main..HEAD",): COMMITS,
        ("main...HEAD",): COMMITS,
        ("main..",): COMMITS,
        ("main..HEAD~1",): {"in_first"},
        (first,): {"in_first"},
        ("sub",): {"in_tree"},
        ("first.py", "./sub/new.py"): {"in_first", "in_tree"},
        ("main..HEAD", "second.py"): {"in_second"},
        ("--staged",): {"in_index"},
        ("--staged", "main"): COMMITS | {"in_index"},
        ("--uncommitted",): UNCOMMITTED,
        ("--scope", "working-tree"): UNCOMMITTED,
    }
    for args, marks in expected.items():
        assert preview(world, *args) == (marks, ""), args
    assert preview(world, "../first.py", cwd=world.project / "sub") == ({"in_first"}, "")


@pytest.mark.slow
def test_a_focus_stays_a_focus(world, branch):
    for args in (
        "main loop",
        "tests are flaky",
        "the main loop",
        "I/O",
        "wait... why",
        "security",
        "tests",
    ):
        assert preview(world, *args.split()) == (COMMITS | UNCOMMITTED, args)
    for args in ("base.py says 3.8 so check", "first.py and second.py", ". check the locking"):
        assert preview(world, *args.split()) == (COMMITS | UNCOMMITTED, args)
    assert preview(world, "main..HEAD", "first.py", "is", "slow") == (COMMITS, "first.py is slow")
    assert preview(world, "first.py is slow") == (COMMITS | UNCOMMITTED, "first.py is slow")
    assert preview(world, "--focus", "sub") == (COMMITS | UNCOMMITTED, "sub")
    assert preview(world, "sub", "the retry logic") == ({"in_tree"}, "the retry logic")
    assert preview(world, "main..HEAD", "the", "locks") == (COMMITS, "the locks")


@pytest.mark.slow
def test_a_chat_command_takes_the_same_words(world, branch):
    expected = {
        "HEAD~1": ({"in_second"} | UNCOMMITTED, ""),
        "main..HEAD the  retry - logic": (COMMITS, "the  retry - logic"),
        'first.py "sub/new.py"': ({"in_first", "in_tree"}, ""),
        "first.py sub/new.py": ({"in_first", "in_tree"}, ""),
        "first.py sub/new.py it's slow": (COMMITS | UNCOMMITTED, "first.py sub/new.py it's slow"),
        "first.py and second.py": (COMMITS | UNCOMMITTED, "first.py and second.py"),
        "base.py says 3.8 so check": (COMMITS | UNCOMMITTED, "base.py says 3.8 so check"),
        "tests": (COMMITS | UNCOMMITTED, "tests"),
        'sub "the locks"': ({"in_tree"}, "the locks"),
        "tests are flaky": (COMMITS | UNCOMMITTED, "tests are flaky"),
        '"first.py is slow"': (COMMITS | UNCOMMITTED, "first.py is slow"),
        "-- sub": (COMMITS | UNCOMMITTED, "sub"),
        "--staged --focus sub": ({"in_index"}, "sub"),
    }
    for text, wanted in expected.items():
        assert taken(world.ro("chat", "review", input=f"--dry-run --json {text}")) == wanted, text


@pytest.mark.slow
def test_words_that_could_mean_two_things_cost_nothing(world, branch):
    codex = world.fake("codex", Turn(reply()))
    world.git("branch", "tests")
    world.git("branch", "develop", "HEAD~1")
    causes = {
        ("tests",): "both a revision and a path",
        ("develop", "locks"): "could also begin the focus",
        ("HEAD",): "--commit HEAD",
        ("main", "HEAD~1"): "a range such as main..HEAD~1",
        ("master",): "no commit, branch, file or folder",
        ("HEAD~9",): "no commit, branch, file or folder",
        ("sub/nwe.py",): "sub/nwe.py: there is no such file",
        ("first.py", "typo.py", "second.py"): "typo.py: there is no such file",
        ("typo.py", "second.py", "the locks"): "typo.py: there is no such file",
        ("base.py",): "Nothing has changed in topic against main",
        ("feature/login",): "no commit, branch, file or folder",
        ("origin/mian", "error", "handling"): "no commit, branch, file or folder",
        ("HEAD~9", "error handling"): "no commit, branch, file or folder",
        ("HEAD~1 error handling",): "outside the quotes",
        ("408",): "--pr 408",
        ("https://example.invalid/o/r/pull/408/files",): "--pr 408",
        ("mian..HEAD",): "no commit or branch named 'mian'",
        ("HEAD~1", "--base", "main"): "name different changes",
        ("main..HEAD", "--staged"): "name different changes",
        ("--staged", "--uncommitted"): "name different changes",
    }
    for args, cause in causes.items():
        assert cause in world.ro("review", *args).expect(2).err, args
    assert not codex.calls


def test_a_branch_that_only_the_remote_has_can_be_named(world, branch):
    world.git("update-ref", "refs/remotes/origin/stable", "HEAD~1")
    assert preview(world, "stable") == ({"in_second"} | UNCOMMITTED, "")
    assert preview(world, "main..stable") == ({"in_first"}, "")


def test_a_focus_on_nothing_is_no_success(world):
    world.commit({"base.py": "on_main\n"})
    for word in ("my-feat", "last commit"):
        assert f"`{word}` was taken as the focus" in world.ro("review", word).expect(2).err
    assert "was taken as the focus" in world.ro("chat", "review", input="my-feat").expect(2).err
    world.ro("review", "--scope", "branch", "security").expect()


def test_deleted_files_can_be_named(world, branch):
    def files(*args):
        [call] = world.ro("review", *args, "--dry-run", "--json").expect().json["calls"]
        return call["files"]

    world.git("rm", "-q", "base.py")
    assert files("base.py") == ["base.py"]
    world.git("rm", "-qr", "tests", "first.py")
    world.commit()
    assert files("base.py") == ["base.py"]
    listed = world.git("diff", "--name-only", "main").split()
    assert files(*listed) == listed and "tests/a.txt" in listed
    assert files("HEAD~1", "first.py", "staged.py") == ["first.py", "staged.py"]


def test_from_a_base_another_branch_is_the_work(world, branch):
    world.commit()
    world.git("switch", "-q", "main")
    world.commit({"later.py": "on_main\n"})
    assert preview(world, "topic") == preview(world, "main..topic") == (COMMITS | UNCOMMITTED, "")
    world.git("switch", "-q", "--detach")
    assert preview(world, "topic")[0] == COMMITS | UNCOMMITTED
    world.git("switch", "-qc", "develop")
    world.commit({"more.py": "on_main\n"})
    assert preview(world, "topic")[0] == COMMITS | UNCOMMITTED
    world.git("switch", "-qc", "parent", "topic~1")
    assert preview(world, "topic")[0] == UNCOMMITTED
    assert preview(world, "develop")[0] == COMMITS
    world.write("stray.txt", "")
    assert (
        "(HEAD..topic) or the work here (--base topic)" in world.ro("review", "topic").expect(2).err
    )


@pytest.mark.slow
def test_the_base_is_the_nearest_that_any_remote_has(world):
    def sh(script):
        world.run("sh", "-ec", script).expect()

    world.commit({"base.py": ""})
    sh(
        "git clone -q --bare . ../fork; git init -q ../other; "
        "git -C ../other commit -q --allow-empty -m other"
    )
    world.commit({"theirs.py": "on_main\n"})
    sh("git clone -q --bare . ../source; git remote add other ../other; git fetch -q other")
    sh("git switch -qc topic")
    world.commit({"first.py": "in_first\n"})
    assert preview(world)[0] == {"in_first"}  # `other` holds another project
    sh(
        "git remote add upstream ../source; git fetch -q upstream; "
        "git switch -q main; git merge -q topic"
    )
    assert preview(world)[0] == {"in_first"}
    sh(
        "git remote add origin ../fork; git fetch -q origin; "
        "git reset -q --hard origin/main; git switch -q topic"
    )
    assert preview(world)[0] == {"in_first"}
    assert "theirs.py" not in world.ro("consult", "why so", "--dry-run").expect().out
    sh(
        "git init -q --bare ../deploy; git remote add deploy ../deploy; "
        "git push -q deploy topic:main"
    )
    assert preview(world)[0] == {"in_first"}
    sh("git branch -qu upstream/main main")
    for args in (["main"], ["--base", "main"], ["--scope", "branch", "main"]):
        assert preview(world, *args)[0] == {"in_first"}, args
    assert preview(world, "main..HEAD")[0] == {"on_main", "in_first"}


def test_a_stray_file_hides_no_commit_and_only_it_is_paid_for(world):
    codex = world.fake("codex", Turn(reply(finding()), "+def mean"), Turn(reply()))
    world.commit()
    world.git("switch", "-qc", "topic")
    world.commit({"app.py": BUGGY})
    world.write("notes.txt", "stray\n")
    assert "topic against main, with the uncommitted work" in world.ro("review").expect(1).out
    world.commit()
    world.ro("review").expect(1)
    world.write("more.txt", "later\n")
    world.ro("review").expect(1)
    assert len(codex.calls) == 2 and "+later" in codex.calls[1]["prompt"]
    assert "+def mean" not in codex.calls[1]["prompt"] and "+stray" not in codex.calls[1]["prompt"]


def test_what_is_new_on_a_branch_goes_to_the_family_that_did_not_write_it(world):
    world.commit({"AGENTS.md": ""})
    world.git("switch", "-qc", "topic")
    world.fake(
        "codex", Turn(reply(), "As the reviewer"), Turn(write={"a.py": "1\n", "b.py": "2\n"})
    )
    world.fake("claude", Turn(reply(), "As the reviewer"), Turn(write={"c.py": "3\n"}))
    for author, reviewer in (("codex", "claude"), ("claude", "codex")):
        world.ro("build", "go", "--provider", author).expect()
        assert world.ro("review", "--json").expect().json["reviewers"] == [reviewer]
        world.commit()


def test_on_the_main_branch_only_unpushed_commits_count(world):
    world.commit({"base.py": "on_main\n"})
    clone = world.base / "clone"
    world.git("clone", "-q", world.project, clone)
    world.write("new.py", "in_tree\n")
    assert preview(world)[0] == {"in_tree"}
    world.write(clone / "first.py", "in_first\n")
    world.run(
        "sh", "-ec", "git add .; git commit -qm first; echo in_tree > new.py", cwd=clone
    ).expect()
    assert (
        preview(world, cwd=clone)[0]
        == preview(world, "main", cwd=clone)[0]
        == {"in_first", "in_tree"}
    )


def test_a_detached_head_has_its_commits(world, branch):
    world.git("switch", "-q", "--detach")
    assert preview(world)[0] == COMMITS | UNCOMMITTED


@pytest.mark.parametrize(
    "how", ["renamed", "--depth=1", "--single-branch", "--depth=1 --no-single-branch"]
)
def test_commits_that_cannot_be_found_are_never_clean(world, branch, how):
    codex, folder = world.fake("codex", Turn(reply())), world.project
    if how == "renamed":
        world.git("branch", "-m", "main", "develop")
    else:
        folder = world.base / "clone"
        world.git("switch", "-q", "--detach")
        world.git("clone", "-q", "-b", "topic", *how.split(), f"file://{world.project}", folder)
        world.git("update-ref", "--no-deref", "-d", "refs/remotes/origin/HEAD", cwd=folder)
        world.write(folder / "new.py", "in_tree\n")
    world.ro("review", "--uncommitted", cwd=folder).expect()
    done = world.ro("review", "--json", cwd=folder).expect(3).json
    assert [gap["file"] for gap in done["not_reviewed"]] == ["the branch's commits"]
    assert ("--unshallow" if "no-single" in how else "--base") in done["error"]
    assert len(codex.calls) == 1 and "+in_tree" in codex.calls[0]["prompt"]


def test_the_only_branch_is_the_main_one_whatever_its_name(world):
    world.fake("codex", Turn(reply()))
    world.commit({"base.py": "on_main\n"})
    world.git("branch", "-m", "develop")
    world.write("new.py", "in_tree\n")
    assert world.ro("review", "--json").expect().json["outcome"] == "clean"


def test_a_workflow_without_a_task_takes_the_whole_change(world, branch):
    codex = world.fake("codex", Turn(reply()))
    world.ro("auto-validate").expect()
    assert {
        mark for mark in MARKS if f"+{mark}" in codex.calls[0]["prompt"]
    } == COMMITS | UNCOMMITTED


def test_a_workflow_without_a_task_answers_for_a_committed_finding(world):
    codex = world.fake("codex", Turn(reply(finding()), "+def mean"), Turn(reply()))
    world.commit()
    world.write("app.py", BUGGY)
    world.ro("review").expect(1)
    world.commit()
    world.write("notes.txt", "stray\n")
    assert world.ro("auto-validate").code == 1
    assert "Division by zero" in codex.calls[1]["prompt"]


def test_a_met_plan_lets_go_of_the_branch_and_its_work_is_not_sent_again(world):
    codex = world.fake("codex", Turn(reply()))
    world.commit()
    world.git("switch", "-qc", "topic")
    world.ro("plan", "approve", "-", input="Add mean().\n").expect()
    world.write("app.py", BUGGY)
    assert world.ro("review", "--json").expect().json["plan"] == "P1"
    world.commit()
    world.write("next.py", "later\n")
    assert world.ro("review", "--json").expect().json["plan"] is None
    assert "+later" in codex.calls[1]["prompt"] and "+def mean" not in codex.calls[1]["prompt"]


def test_a_review_looks_up_its_base_once(world, branch):
    world.fake("codex", Turn(reply()))
    world.ro("review").expect()
    world.write("later.py", "x = 1\n")
    trace = world.base / "trace"
    world.ro("review", env={"GIT_TRACE": str(trace)}).expect()
    for command in ("merge-base", "symbolic-ref"):
        assert trace.read_text().count(f"built-in: git {command} ") == 1
