"""`ro undo` and `ro result --diff`. tests/snapshots/ has the cases about bytes and git states."""

import pytest

from tests.support.fake import Turn
from tests.support.state import sql
from tests.support.terminal import terminal
from tests.support.world import wait_for

LINES = "".join(f"line {number}\n" for number in range(20))


def tree(world):
    paths = [
        path for path in world.project.rglob("*") if ".git" not in path.parts and path.is_file()
    ]
    return {
        str(path.relative_to(world.project)): (path.read_bytes(), path.stat().st_mode)
        for path in paths
    }


def run(world, *turns):
    world.write("AGENTS.md", "")
    world.fake("codex", *turns)
    return world.ro("auto", "task", "--json").expect().json["id"]


def test_undo_takes_back_every_kind_of_change_and_can_be_undone(world):
    world.commit({"AGENTS.md": "", "edited": LINES, "gone": "g", "moved": "m", "tool.sh": "t"})
    world.write("edited", LINES + "staged\n")
    world.git("add", "edited")
    world.write("untracked", "mine")
    before, index = tree(world), (world.project / ".git/index").read_bytes()
    run_id = run(
        world,
        Turn(
            write={"edited": "new", "dir/new": "n"},
            shell="rm gone untracked; mv moved to; chmod +x *.sh",
        ),
    )
    after = tree(world)
    assert "--yes" in world.ro("undo").expect(2).err and tree(world) == after
    done = world.ro("undo", "--yes", "--json").expect()
    named, apart = done.err.split("not by its edit tools")
    assert (
        "dir/new" in named
        and "tool.sh" in apart
        and tree(world) == before
        and not (world.project / "dir").exists()
    )
    assert (world.project / ".git/index").read_bytes() == index
    assert "already undone" in world.ro("undo", run_id, "--yes").expect(1).err
    world.ro("undo", done.json["id"], "--yes").expect()
    assert tree(world) == after
    world.ro("undo", "--yes").expect()
    assert tree(world) == before


@pytest.mark.slow
def test_undo_steps_back_past_runs_that_changed_nothing(world):
    for turn in (Turn(write={"one": "1"}), Turn(write={"two": "2"}), Turn()):
        run(world, turn)
    for left in ({"AGENTS.md", "one"}, {"AGENTS.md"}):
        world.ro("undo", "--yes").expect()
        assert set(tree(world)) == left
    assert "no run left to undo" in world.ro("undo", "--yes").expect(2).err


def test_later_edits_stay_and_a_collision_changes_nothing(world):
    world.commit({"AGENTS.md": "", "f": LINES})
    run(world, Turn(write={"f": LINES.replace("line 2\n", "agent\n"), "g": "g"}))
    world.write("f", LINES.replace("line 2\n", "mine\n"))
    before = tree(world)
    assert "collide with what" in world.ro("undo", "--yes").expect(1).err and tree(world) == before
    world.write("f", LINES.replace("line 2\n", "agent\n") + "mine\n")
    world.ro("undo", "--yes").expect()
    assert world.read("f") == LINES + "mine\n"


def test_after_a_commit_only_files_are_restored(world):
    run(world, Turn(write={"a": "x"}, shell="git add a; git commit -m agent"))
    head = world.git("rev-parse", "HEAD")
    assert "HEAD has moved" in world.ro("undo", "--yes").expect().err
    assert world.git("rev-parse", "HEAD") == head and "a" not in tree(world)


def test_the_diff_is_a_patch_that_git_applies(world):
    world.commit({"AGENTS.md": "", "f": "old\r\n"})
    run(world, Turn(shell=r"printf 'new\r\n' > f; printf '\0\1' > blob"))
    after = tree(world)
    world.run(
        "sh", "-c", "ro result --diff > ../patch && ro undo --yes && git apply ../patch"
    ).expect()
    assert tree(world) == after


def test_overlapping_runs_keep_their_changes_apart(world):
    world.commit({"AGENTS.md": ""})
    waiting = f"touch {world.base}/started; while [ ! -e {world.base}/go ]; do sleep 0.05; done"
    slow = Turn(when="slowly", write={"slow": "s", "both": "s"}, shell=waiting)
    world.fake("codex", slow, Turn(write={"quick": "q", "both": "q"}, shell="echo ? > unknown"))
    first = world.ro("auto", "slowly", "--background").out.strip()
    wait_for((world.base / "started").exists)
    assert "still going" in world.ro("undo", first, "--yes").expect(2).err
    world.ro("auto", "quickly").expect()
    world.write(world.base / "go", "")
    assert "quick" not in world.ro("status", first, "--wait", "--json").json["changed_files"]
    assert set(world.ro("undo", first, "--yes", "--json").expect().json["left"]) == {
        "quick",
        "both",
        "unknown",
    }
    assert set(tree(world)) == {"AGENTS.md", "quick", "both", "unknown"}


def test_after_a_power_cut_only_named_files_are_undone(world):
    run(world, Turn(write={"named": "x"}))
    sql(world, "UPDATE runs SET after = NULL, changed = '[]', ended = NULL")
    world.write("mine", "written days later")
    world.ro("undo", "--yes").expect()
    assert set(tree(world)) == {"AGENTS.md", "mine"}


def test_undo_asks_on_a_terminal(world):
    run(world, Turn(write={"a": "x"}))
    for answer, code in (("", 1), ("y", 0)):
        with terminal(world, "ro", "undo") as shown:
            shown.expect("(?s)remove +a.*Go ahead")
            shown.sendline(answer)
            assert (shown.finish(), "a" in tree(world)) == (code, bool(code))


def test_undo_restores_files_after_the_agent_destroyed_the_repository(world):
    world.commit({"AGENTS.md": "", "a": "precious"})
    kept = f"until [ -n \"$(find {world.state_dir} -name '*.pack')\" ]; do sleep 0.1; done; sleep 1"
    run(world, Turn(shell=f"{kept}; rm -rf .git a"))
    world.ro("undo", "--yes").expect()
    assert world.read("a") == "precious"


def test_a_run_that_broke_the_config_can_be_undone(world):
    world.commit({".ro/config.yaml": "retries: 1\n"})
    world.fake("codex", Turn(write={".ro/config.yaml": "retries: [\n"}))
    world.ro("auto", "task").expect()
    world.ro("undo", "--yes").expect()
    assert world.read(".ro/config.yaml") == "retries: 1\n"


def test_a_diff_without_a_closing_snapshot_is_not_called_empty(world):
    world.fake("codex", Turn(write={"a": "x"}))
    world.ro("auto", "task").expect()
    sql(world, "UPDATE runs SET after = NULL, changed = '[]'")
    assert "not known" in world.ro("result", "--diff").expect(1).err


def test_a_run_in_the_home_folder_leaves_other_programs_files_out(world):
    shell = (
        "mkdir -p .codex .ssh; echo x | tee .codex/auth.json "
        ".ssh/known_hosts .claude.json .bashrc notes.txt"
    )
    world.fake("codex", Turn(shell=shell))
    done = world.ro("auto", "task", "--json", cwd=world.home).expect().json
    assert (
        done["changed_files"] == [".bashrc", "notes.txt"] and ".ssh" in done["not_covered_by_undo"]
    )
