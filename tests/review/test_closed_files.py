"""A file that the user's own deny rules close is not sent, and is never passed as reviewed."""

import json

import pytest

from tests.review.replies import BUGGY, finding, reply
from tests.support.fake import Turn

PROFILE = """default_permissions = "p"
[permissions.p]
extends = ":workspace"
[permissions.p.filesystem.":workspace_roots"]
vault = "deny"
"""


def close_vault(world, name):
    if name == "codex":
        world.write(world.home / ".codex/config.toml", PROFILE)
    else:
        world.write(
            world.home / ".claude/settings.json",
            json.dumps({"permissions": {"deny": ["Read(./vault/**)"]}}),
        )
    world.commit({"vault/old.csv": "CANARY\n", "vault/customers.csv": "a\n"})
    world.write("vault/customers.csv", "a\nJane CANARY\n")
    world.write("app.py", BUGGY)


@pytest.mark.parametrize("name", ["codex", "claude"])
def test_a_closed_file_makes_a_review_incomplete_until_it_is_excluded(world, name):
    reviewer = world.fake(
        name, Turn(reply(finding(file="vault/old.csv", evidence="CANARY", severity="low")))
    )
    close_vault(world, name)
    result = world.ro("review", "--json").expect(3).json
    [gap] = result["not_reviewed"]
    assert gap["file"] == "vault/customers.csv" and "deny rule" in gap["reason"]
    assert not result["findings"][0]["verified"]
    assert "CANARY" not in reviewer.calls[0]["prompt"] and reviewer.calls[0]["files"] == ["app.py"]
    world.configure("review:\n  exclude: [vault/]\n")
    world.ro("review", "--fresh").expect()


def test_a_closed_file_is_not_sent_for_an_opinion(world):
    claude = world.fake("claude")
    close_vault(world, "claude")
    assert (
        "vault/customers.csv (closed by a deny rule"
        in world.ro("consult", "Is it right?").expect().err
    )
    assert "CANARY" not in claude.calls[0]["prompt"]
