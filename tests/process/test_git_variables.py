"""Called from a git hook, ro's children are not tied to the hook's repository."""

from ro.process.git_variables import OF_ONE_REPOSITORY
from tests.support.fake import Turn


def test_a_provider_and_a_check_in_a_worktrees_hook_use_git_elsewhere_unharmed(world):
    world.commit({"app.py": ""})
    side = world.base / "side"
    world.git("worktree", "add", "--quiet", side)
    codex = world.fake("codex", Turn(shell=f"git init -q {world.base}/cache"))
    check = (
        f"git init -q {world.base}/other && touch {world.base}/other/f "
        f"&& git -C {world.base}/other add f"
    )
    world.write(".git/hooks/pre-commit", f"#!/bin/sh\nro auto task --verify '{check}'\n").chmod(
        0o755
    )
    own = {"GIT_SSH_COMMAND": "ssh -4", "GIT_AUTHOR_NAME": "Own Name", "GIT_CONFIG_COUNT": "0"}
    world.git(
        "--literal-pathspecs", "commit", "--allow-empty", "--message", "empty", cwd=side, env=own
    )
    given = codex.calls[0]["env"]
    assert not given.keys() & {"GIT_DIR", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_LITERAL_PATHSPECS"}
    assert own.items() <= given.items()
    assert (
        world.git("config", "core.bare") == "false\n"
        and world.git("ls-files", cwd=side) == "app.py\n"
    )
    assert world.git("ls-files", cwd=world.base / "other") == "f\n"


def test_the_list_holds_all_that_git_calls_local_but_the_settings(world):
    local = set(world.git("rev-parse", "--local-env-vars").split())
    assert local - set(OF_ONE_REPOSITORY) == {"GIT_CONFIG_PARAMETERS", "GIT_CONFIG_COUNT"}
