"""A reviewer that had to work without the project's files is named in the verdict."""

import json

import pytest

from tests.review.replies import BUGGY, reply
from tests.support import responses_api
from tests.support.managed import managed

POLICY = (
    'default_permissions = ":workspace"\n'
    'allowed_permission_profiles = {":read-only" = true, ":workspace" = true}'
)


@pytest.mark.slow
def test_the_verdict_names_a_reviewer_without_file_access(world):
    world.codex(responses_api.Text(json.dumps(reply())))
    run = managed(world, "codex/requirements.toml", POLICY)
    world.commit({"app.py": ""})
    world.write("app.py", BUGGY)
    [notice] = run("ro", "review", "--json").expect().json["notices"]
    assert notice.startswith("codex: ") and "no file access" in notice
    assert notice in run("ro", "review").expect().out  # although no model is asked again

    def hook(name, **fields):
        event = {"hook_event_name": name, "session_id": "s1", "cwd": str(world.project), **fields}
        return run("ro", "hook", input=json.dumps(event)).expect()

    world.ro("gate", "on").expect()
    hook("UserPromptSubmit", prompt="go")
    world.write("more.py", "x = 1\n")
    hook("PostToolUse", tool_name="Edit", tool_input={"file_path": "more.py"})
    assert notice in hook("Stop").json["systemMessage"]
