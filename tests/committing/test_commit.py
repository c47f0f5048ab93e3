"""`--commit`: what the commit holds, and what becomes of the user's own work."""

import os

import pytest

from tests.committing import held_ro
from tests.committing.scenes import LINES, MESSAGE, agent, edited, show, state
from tests.support import messages_api as claude
from tests.support import responses_api as codex
from tests.support.fake import Turn
from tests.support.world import wait_for
from tests.workflows.sample import step


@pytest.mark.slow
@pytest.mark.parametrize("name", ["codex", "claude"])
def test_the_real_agents_change_is_committed_and_the_users_work_stays(world, name):
    world.commit({"a.txt": LINES, "gone.txt": "x\n", "mine.txt": "x\n"}, "Begin the ZEBRA")
    world.write("a.txt", edited(staged=0))
    world.write("staged.txt", "s\n")
    world.git("add", "a.txt", "staged.txt")
    world.write("a.txt", edited(staged=0, unstaged=19))
    world.write("mine.txt", "PRIVATE\n")
    world.write("notes.txt", "PRIVATE\n")
    command = "sed -i 's/^10$/agent/' a.txt; rm gone.txt; echo n > 'né w'; chmod +x 'né w'"
    if name == "codex":
        api = world.codex(codex.Shell(command), codex.Text("Done."), codex.Text(MESSAGE))
    else:
        shell = claude.ToolCall("Bash", {"command": command})
        api = world.claude(shell, claude.Text("Done."), claude.Text(f"```\n{MESSAGE}\n```"))
    check = "grep -q agent a.txt && echo 100 > coverage.txt"
    done = world.ro("--commit", "--verify", check, "change it").expect()

    assert world.git("log", "-1", "--format=%an%n%B").strip() == f"test\n{MESSAGE}"
    assert world.git("ls-tree", "-z", "--name-only", "HEAD") == "a.txt\0mine.txt\0né w\0"
    assert world.git("ls-tree", "HEAD", "né w").startswith("100755")
    assert show(world, "HEAD:a.txt") == edited(agent=10)
    assert show(world, ":a.txt") == edited(staged=0, agent=10)
    assert world.read("a.txt") == edited(staged=0, agent=10, unstaged=19)
    status = world.git("status", "--short", "--untracked-files=no")
    assert status == "MM a.txt\n M mine.txt\nA  staged.txt\n"
    assert "on main: Count in words" in done.err and "Done." in done.out
    asked = str(api.requests[-1].body)
    assert "+agent" in asked and "Begin the ZEBRA" in asked and "PRIVATE" not in asked
    world.git("fsck", "--strict")

    assert "commits and branches stay" in world.ro("undo", "--yes").expect().err
    assert world.read("a.txt") == edited(staged=0, unstaged=19)
    assert show(world, "HEAD:a.txt") == edited(agent=10)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["codex", "claude"])
def test_what_the_user_saves_or_deletes_while_the_model_thinks_stays_out(world, name):
    api = codex if name == "codex" else claude

    def think(request):
        wait_for((world.home / held_ro.SILENT).exists)
        world.write("mine.txt", "half done\n")
        world.write("both.txt", "agent\nuser\n")
        os.remove(world.project / "old/gone.txt")
        world.write(world.home / held_ro.SAVED, "")
        return api.Text("Done.")

    world.commit({"mine.txt": "", "both.txt": "", "old/gone.txt": ""})
    # The sleeps put late.txt in the middle of a silence, which is the command's.
    command = (
        f"until [ -e {world.home / held_ro.BUSY} ]; do sleep 0.05; done; "
        "echo x > early.txt; echo agent > both.txt; sleep 1; echo x > late.txt; sleep 1.5"
    )
    shell = (
        codex.Shell(command) if name == "codex" else claude.ToolCall("Bash", {"command": command})
    )
    getattr(world, name)(shell, think, api.Text(MESSAGE))
    done = world.run("python", "-P", held_ro.__file__, "--commit", "--json", "do it")
    made = done.expect(3).json["commit"]
    assert (made["files"], list(made["left_out"])) == (["early.txt", "late.txt"], ["both.txt"])
    assert made["set_aside"] == ["mine.txt", "old/gone.txt"]
    status = world.git("status", "--short", "--untracked-files=no")
    assert status == " M both.txt\n M mine.txt\n D old/gone.txt\n"


def test_without_the_option_the_agent_is_told_to_leave_it(world):
    world.commit()
    fake = agent(world, write={"a.txt": "x"})
    assert "With --commit" in world.ro("add a.txt and commit it").expect().err
    assert "--commit" in fake.calls[0]["prompt"] and len(fake.calls) == 1
    assert "With --commit" not in world.ro("explain the last commit").expect().err


def test_a_first_commit_leaves_out_secrets_caches_and_ignored_files(world):
    world.write(".gitignore", "*.log\n")
    world.git("add", ".gitignore")
    files = {"a.py": "x\n", ".env": "DB_PASSWORD=correct-horse-7731\n", "a.log": "x"}
    fake = agent(world, write=files, shell="mkdir __pycache__; echo x > __pycache__/a.pyc")
    done = world.ro("--commit", "--json", "begin it").expect(3).json
    assert done["status"] == "failed" and list(done["commit"]["left_out"]) == [".env"]
    assert done["commit"]["id"] == world.git("rev-parse", "HEAD").strip()
    assert world.git("ls-tree", "-r", "--name-only", "HEAD") == "a.py\n"
    assert world.git("diff", "--cached", "--name-only") == ".gitignore\n"
    assert "horse" not in fake.calls[-1]["prompt"]


@pytest.mark.slow
def test_a_secret_in_a_files_name_is_masked_and_the_file_is_still_found(world):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    known = "correct-horse-7731"
    world.commit({".gitignore": "/.env\n"})
    world.write(".env", f"DB_PASSWORD={known}\n")
    files = {f"dump-{token}": "x", f"{known}.txt": "x", f"{token}/.env": "A_KEY=b7Gq2Lx9Vz\n"}
    fake = agent(world, write=files)
    done = world.ro("--commit", "--verify", "touch by-check-$(ls -d dump*)", "do it").expect(3)
    committed = world.git("show", "--name-only", "--format=").split()
    assert committed == [f"{known}.txt", f"dump-{token}"]
    assert "Not in it, as your own or the check's: by-check-dump-[masked:" in done.err

    shown = [done.err, *(call["prompt"] for call in fake.calls)]
    page = world.home / "page.html"
    for line in (
        *("status", "result", "result --json", "history --json", f"report --output {page}"),
        *("review --dry-run", "review --dry-run --json", "consult --dry-run why so"),
        *("undo --dry-run --json", "undo --yes"),
    ):
        done = world.ro(*line.split())
        shown.append(f"{line}\n{done.out}{done.err}")
        assert "[masked:" in shown[-1] or line.startswith("report")
    shown.append(world.read(page))
    assert [text for text in shown if token in text or known in text] == []
    assert sorted(os.listdir(world.project)) == [".env", ".git", ".gitignore"]


def test_line_ends_filters_modes_and_kinds_are_gits_own(world):
    world.git("config", "filter.rot.clean", "tr a-z n-za-m")
    world.git("config", "filter.rot.smudge", "tr a-z n-za-m")
    attributes = "*.txt text eol=crlf\n*.rot filter=rot\n"
    files = {"a.txt": LINES.replace("\n", "\r\n"), "b.rot": "abc\n", "c": "", "d/e": ""}
    world.commit(files | {".gitattributes": attributes})
    world.write("a.txt", edited(mine=0).replace("\n", "\r\n")).chmod(0o755)
    swap = "rm -r c d; mkdir c; echo x > c/f; ln -s a.txt d"
    agent(world, shell=f"sed -i 's/^10/agent/' a.txt; echo def >> b.rot; {swap}")
    world.ro("--commit", "change it").expect()
    assert show(world, "HEAD:a.txt") == edited(agent=10)
    assert show(world, "HEAD:b.rot") == "nop\nqrs\n"
    listed = world.git("ls-tree", "-r", "--format=%(objectmode) %(path)", "HEAD").split("\n")
    assert {"100644 a.txt", "100644 c/f", "120000 d"} < set(listed) and len(listed) == 6
    assert world.git("status", "--short", "--untracked-files=no") == " M a.txt\n"


@pytest.mark.parametrize(
    ("work", "options", "said"),
    [
        ("echo x > b.txt", ["--verify=false", "--retries=0"], "still fails"),
        ("true", [], "changed nothing"),
        ("sed -i s/mine/both/ a.txt; echo x > b.txt", [], "uncommitted work in: a.txt"),
        ("echo more >> notes.txt", [], "uncommitted work in: notes.txt"),
        ("sed -i s/^10$/agent/ a.txt", [], "have staged in: a.txt"),
        ("echo x >> hidden.txt", [], "told to overlook"),
    ],
)
def test_a_commit_that_is_not_made_is_a_failure_and_changes_nothing(world, work, options, said):
    world.commit({"a.txt": LINES, "hidden.txt": ""})
    world.git("update-index", "--assume-unchanged", "hidden.txt")
    world.write("a.txt", edited(staged=10))
    world.git("add", "a.txt")
    world.write("a.txt", edited(mine=0))
    world.write("notes.txt", "mine\n")
    before = state(world)
    agent(world, shell=work)
    done = world.ro("--commit", *options, "change it").expect(1)
    assert said in done.err and "Nothing was committed" in done.err
    assert state(world) == before


def test_what_cannot_end_in_a_commit_is_refused_before_any_call(world):
    fake = agent(world)
    world.commit({"a.txt": "1\n"})
    assert "cannot change files" in world.ro("analyze", "--commit", "why?").expect(2).err
    world.git("switch", "-qc", "side")
    world.commit({"a.txt": "2\n"})
    world.git("switch", "-q", "main")
    world.commit({"a.txt": "3\n"})
    for operation in ("merge", "rebase", "cherry-pick"):
        world.run("git", operation, "side").expect(1)
        assert f"A {operation} is under way" in world.ro("--commit", "fix it").expect(2).err
        world.git(operation, "--abort")
    world.write(world.home / ".gitconfig", "[user]\nuseConfigOnly = true\n")
    assert "user.email" in world.ro("--commit", "fix it").expect(2).err
    assert "not a git" in world.ro("--commit", "fix it", cwd=world.base / "tmp").expect(2).err
    assert not fake.calls


def test_head_may_move_on_but_not_to_another_history(world):
    world.commit({"a.txt": "1\n"})
    world.git("branch", "old")
    meanwhile = "echo u > u.txt; git add u.txt; git commit -qm Meanwhile"
    world.fake(
        "codex",
        Turn(MESSAGE, when="Write the commit message"),
        Turn(when="first", write={"a.txt": "2\n"}, shell=meanwhile),
        Turn(when="second", write={"b.txt": "2\n"}, shell="git switch -q old"),
    )
    assert world.ro("--commit", "--json", "the first").expect().json["commit"]["files"] == ["a.txt"]
    assert world.git("log", "--format=%s") == "Count in words\nMeanwhile\nchange\n"
    assert "another line of history" in world.ro("--commit", "the second").expect(1).err
    assert world.git("log", "--format=%s") == "change\n"


def test_a_change_in_a_submodule_is_named_and_left(world):
    library = world.base / "library"
    world.git("init", "-q", library)
    world.write(library / "l.txt", "1\n")
    world.git("add", ".", cwd=library)
    world.git("commit", "-qm", "Begin", cwd=library)
    world.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "lib")
    world.commit()
    pointer = world.git("rev-parse", "HEAD:lib")
    agent(world, write={"a.txt": "x\n", "lib/l.txt": "2\n"})
    assert "lib/l.txt (it belongs to a submodule" in world.ro("--commit", "do it").expect(3).err
    assert world.git("show", "--format=", "--name-only") == "a.txt\n"
    assert world.git("rev-parse", "HEAD:lib", ":lib") == 2 * pointer
    agent(world, shell="rm -r lib .gitmodules")
    assert "lib/l.txt (it belongs" in world.ro("--commit", "drop it").expect(3).err


def test_a_follow_up_commits_the_conversations_work_once(world):
    world.commit({"a.txt": LINES})
    world.fake(
        "codex",
        Turn(MESSAGE, when="Write the commit message"),
        Turn(write={"b.txt": "b\n", "dropped.txt": "x"}, shell="sed -i s/^10$/one/ a.txt"),
        Turn(shell="sed -i s/one/two/ a.txt"),
        Turn(shell="sed -i s/two/three/ a.txt; echo '- So.' >> memory/decisions.md"),
    )
    world.ro("begin it").expect()
    world.write("a.txt", edited(mine=0, one=10))
    os.remove(world.project / "dropped.txt")
    done = world.ro("resume", "--commit", "--json", "go on").expect().json
    assert done["commit"]["files"] == ["a.txt", "b.txt"]
    assert show(world, "HEAD:a.txt") == edited(two=10)
    assert world.ro("resume", "--json", "and more").expect().json["commit"]["files"] == ["a.txt"]
    assert show(world, "HEAD:a.txt") == edited(three=10)
    assert world.read("a.txt") == edited(mine=0, three=10)


@pytest.mark.slow
def test_a_workflow_in_a_linked_worktree_commits_only_once_it_has_passed(world):
    world.commit({"a.txt": LINES})
    tree = world.base / "tree"
    world.git("worktree", "add", "-q", "--detach", tree)
    world.write(tree / "a.txt", edited(mine=0))
    world.write(world.config_dir / "flows/mine.yaml", "steps: [build, {verify: {retries: 0}}]\n")
    first = step("build", {"a.txt": edited(mine=0, agent=10)})
    second = step("build", {"b.txt": "b"})
    world.fake("codex", first, second, Turn(MESSAGE, when="Write the commit message"))
    options = ("--commit", "--verify=test -e b.txt")
    failed = world.ro("flow", "run", "mine", *options, "--json", "change it", cwd=tree).expect(1)
    assert "Nothing was committed" in failed.err
    done = world.ro("resume", failed.json["id"], "add b.txt", cwd=tree).expect()
    assert world.git("show", "--format=", "--name-only", cwd=tree) == "a.txt\nb.txt\n"
    assert "on a detached HEAD: Count in words" in done.err
    assert world.git("show", "HEAD:a.txt", cwd=tree) == edited(agent=10)
    assert world.git("status", "--short", cwd=tree) == " M a.txt\n"
    assert show(world, "main:a.txt") == LINES
