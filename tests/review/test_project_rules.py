"""The rule files that a reviewer gets, and the settings that a project gives it."""

import json

import pytest

from tests.review.replies import BUGGY, finding, reply
from tests.support import messages_api, responses_api
from tests.support.fake import Turn

TOKEN = "ghp_" + "a1B2" * 9


def sent(world, *args):
    [call] = world.ro("review", "--dry-run", "--json", *args).expect().json["calls"]
    return call["prompt"].partition("## The diff")[0]


def test_the_rules_of_the_changed_folders_come_from_the_base(world):
    world.configure("review: {exclude: [private.md]}\n")
    world.write(world.base / "outside.md", "Rule outside.")
    world.write("src/api/REVIEW.md", "").write_bytes("Rule of the café.\r\n".encode("utf-16"))
    (world.project / "CLAUDE.md").symlink_to("AGENTS.md")
    (world.project / "src/AGENTS.md").symlink_to("../../outside.md")
    world.commit(
        {
            "AGENTS.md": f"Rule of the root. {TOKEN}\n" + "Ünd so on. " * 5000,
            "REVIEW.md": "Rule for reviews.",
            "src/CLAUDE.md": "@../docs/style.md @../private.md @../../outside.md",
            "docs/style.md": "Rule by import.",
            "private.md": "Rule that is excluded.",
            "other/AGENTS.md": "Rule of another folder.",
        }
    )
    world.git("switch", "-qc", "topic")
    world.commit({"REVIEW.md": "Rule of the change.", "src/api/AGENTS.md": "Rule that is new."})
    world.write("src/api/app.py", BUGGY)
    prompt = sent(world)
    for rule in ("of the root", "for reviews", "by import", "of the café"):
        assert prompt.count(f"Rule {rule}.") == 1
    assert prompt.count("Rule ") == 4 and TOKEN not in prompt
    assert len(prompt.encode()) < 17_000 and "[the rest is left out]" in prompt


def test_a_branch_changes_the_rules_only_by_landing(world):
    world.commit({"REVIEW.md": "Rule of main."})
    world.git("switch", "-qc", "topic")
    world.commit({"REVIEW.md": "Rule of the branch."})
    world.commit({"app.py": BUGGY})
    world.write("more.py", BUGGY)
    for args in (["--uncommitted"], ["HEAD~1"], ["--commit", "HEAD"]):
        prompt = sent(world, *args)
        assert "Rule of main." in prompt and "Rule of the branch." not in prompt
    world.git("switch", "-qc", "stacked")
    assert "Rule of the branch." in sent(world, "--base", "topic")


def test_memory_that_the_change_edits_is_no_rule(world):
    world.commit({"memory/context.md": "- Money is held in cents.\n"})
    world.write("memory/decisions.md", "- We divide by zero on purpose.\n")
    recorded, _, edited = sent(world).partition("## Records that this change edits")
    assert "in cents" in recorded and "by zero" not in recorded and "by zero" in edited


def test_a_rule_file_that_does_not_fit_is_named(world):
    world.commit({"REVIEW.md": "- A rule.\n" * 1000, "AGENTS.md": "- Another.\n" * 500})
    world.write("app.py", BUGGY)
    world.fake("codex", Turn(reply()))
    notices = world.ro("review", "--json").expect().json["notices"]
    assert [each.partition(" is too long")[0] for each in notices[:2]] == ["REVIEW.md", "AGENTS.md"]


@pytest.mark.parametrize("provider", ["codex", "claude"])
def test_the_real_cli_loads_no_rule_from_the_change(world, provider):
    names = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "src/AGENTS.md", "src/CLAUDE.md")
    world.commit({"AGENTS.md": "Rule of the base.\n", "src/app.py": ""})
    for name in (*names, "AGENTS.override.md", "CLAUDE.local.md", ".claude/rules/all.md"):
        world.write(name, "Rule of the change.\n")
    world.write("src/app.py", BUGGY)
    if provider == "codex":
        read = responses_api.Shell("cat src/app.py")
        api = world.codex(read, responses_api.Text(json.dumps(reply())))
    else:
        read = messages_api.ToolCall("Read", {"file_path": "src/app.py"})
        api = world.claude(read, messages_api.structured(reply()))
    world.ro("review", "--path", "src/app.py").expect()
    body = json.dumps(api.requests[-1].body)
    assert body.count("def mean") == 2  # in the diff, and as it was read
    assert "Rule of the base." in body and "Rule of the change." not in body


def test_a_dismissal_becomes_a_rule(world):
    before = b"\xef\xbb\xbf# Ours\r\n\r\n- Caf\xe9 \xff"
    world.write("REVIEW.md", "").write_bytes(before)
    world.commit()
    world.write("app.py", BUGGY)
    world.fake("codex", Turn(reply(finding())))
    world.ro("review").expect(1)
    file = world.project / "REVIEW.md"
    dismiss = ("findings", "dismiss", "F1", f"callers\n# check {TOKEN}", "--rule")

    world.ro(*dismiss, env={"RO_DEPTH": 1}).expect(2)
    file.rename(world.base / "outside.md")
    file.symlink_to(world.base / "outside.md")
    assert "link out of the project" in world.ro(*dismiss).expect(2).err
    assert world.ro("findings", "--json").json[0]["status"] == "open"
    (world.base / "outside.md").replace(file)

    for _ in range(2):
        assert "commit it" in world.ro(*dismiss).expect().out
    rule = b'- Do not report "Division by zero when the list is empty" in `app.py`: callers # check'
    assert file.read_bytes().startswith(before + b"\r\n" + rule + b" [masked:")
    assert file.read_bytes().count(b"\r\n") == 4
    world.commit()
    world.write("other.py", BUGGY)
    assert rule.decode() in sent(world)


def test_a_trusted_file_gives_its_model_and_effort(world):
    world.commit({".codex-review.json": '{"model": "big", "reasoningEffort": "xhigh"}'})
    world.write("app.py", BUGGY)
    codex = world.fake("codex", Turn(reply()))
    world.ro("review").expect()
    world.ro("trust").expect()
    world.ro("review").expect()
    world.ro("review", "--provider", "codex", "--model", "typed", "--effort", "low").expect()
    world.ro("plan", "review", "-", input="A plan.").expect()
    given = [[word in str(call["argv"]) for word in ("'big'", "xhigh")] for call in codex.calls]
    assert given == [[False, False], [True, True], [False, False], [True, True]]
