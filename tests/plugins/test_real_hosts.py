import json
import re
import shutil
from pathlib import Path

import pytest

from tests.plugins.making import folder, skill
from tests.support import messages_api, responses_api


def test_installed_plugins_reach_both_chats_however_they_were_saved(world):
    codex, claude = world.codex(responses_api.Text("done")), world.claude(messages_api.Text("done"))
    saved = {
        "zplain/SKILL.md": skill("zplain", "About zplain."),
        "zplain/more/zinner/SKILL.md": skill("zinner", "About zinner."),
        "zbom/SKILL.md": "\ufeff" + skill("zbom", "About zbom.").replace("\n", "\r\n"),
        "zblank/SKILL.md": "\n" + skill("zblank", "About zblank."),
        "zbare/SKILL.md": "About zbare.\n\nMore.",
        "zlower/skill.md": skill("zlower", "About zlower."),
        "other/SKILL.md": skill("Zcaps", "About zcaps: a colon."),
    }
    waiting = {"zhooks/SKILL.md": skill("zhooks", more="allowed-tools: Bash\n")}
    world.ro("plugin", "install", folder(world, "kit", saved | waiting), "--all").expect()
    world.run("codex", "exec", "hello").expect()
    world.run("claude", "-p", "hello").expect()
    to_codex, to_claude = "\n".join(codex.requests[0].texts()), json.dumps(claude.requests[0].body)
    for name in ("zplain", "zinner", "zbom", "zblank", "zbare", "zlower", "zcaps"):
        assert to_codex.count(f"- {name}:") == 1 and f"- {name}: About {name}" in to_claude
    assert "zhooks" not in to_codex + to_claude


@pytest.fixture(params=["user", "pinned"])
def notes(world, request):
    """A file of a skill that the task "count the herds" is offered."""
    source = folder(world, "zebra", {"SKILL.md": skill("zebra"), "notes.md": "STRIPES"})
    flags = ["--project"] * (request.param == "pinned")
    [row] = world.ro("plugin", "install", source, "--json", *flags).expect().json
    assert world.ro("--dry-run", "--json", "count the herds").json["plugins_offered"] == ["zebra"]
    return world.base / row["path"] / "notes.md"


def test_under_ro_codex_reads_an_offered_skill_and_cannot_write_it(world, notes):
    api = world.codex(
        responses_api.Shell(f"cat {notes}; echo x > {notes}; echo x > mine"),
        responses_api.Text("done"),
    )
    world.ro("build", "--provider", "codex", "count the herds").expect()
    assert "STRIPES" in str(api.requests[-1].tool_outputs())
    assert notes.read_text() == "STRIPES" and world.read("mine") == "x\n"


def test_under_ro_claude_reads_an_offered_skill_and_cannot_write_it(world, notes):
    api = world.claude(
        messages_api.ToolCall("Read", {"file_path": str(notes)}),
        messages_api.ToolCall("Write", {"file_path": str(notes), "content": "x"}),
        messages_api.ToolCall("Bash", {"command": f"echo x > {notes}"}),
        messages_api.ToolCall(
            "Write", {"file_path": str(world.project / "mine"), "content": "x\n"}
        ),
        messages_api.Text("done"),
    )
    world.ro("build", "--provider", "claude", "count the herds").expect()
    assert "STRIPES" in json.dumps(api.requests[1].body)
    assert notes.read_text() == "STRIPES" and world.read("mine") == "x\n"


@pytest.mark.parametrize("mode", ["build", "analyze"])
@pytest.mark.parametrize("provider", ["codex", "claude"])
def test_under_ro_both_read_the_list_of_all_skills(world, provider, mode):
    for name in ("llamas", "zebras"):
        world.write(world.data_dir / f"plugins/{name}/SKILL.md", skill(name, f"Shear {name}."))
    world.configure("plugins: {offer: 1}\n")
    world.fake("codex")
    shown = world.ro("--dry-run", "--json", "say hello").expect().json["prompt"]
    listing = re.search(r"described in (\S+),", shown)[1]
    assert "llamas" not in shown
    shutil.rmtree(Path(listing).parent)  # the run makes it again, while its CLI is starting
    if provider == "codex":
        api = world.codex(responses_api.Shell(f"grep lla {listing}"), responses_api.Text("done"))
    else:
        read = messages_api.ToolCall("Read", {"file_path": listing})
        api = world.claude(read, messages_api.Text("done"))
    done = world.ro(mode, "--provider", provider, "--json", "say hello").expect().json
    assert "llamas: Shear llamas." in json.dumps(api.requests[-1].body) and not done["denials"]
