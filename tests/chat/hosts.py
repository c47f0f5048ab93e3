"""A chat that sends events to the installed hooks as a host does, and the real hosts."""

import json
import subprocess

from tests.review.replies import BUGGY, finding, reply
from tests.support.fake import Turn

OBJECTS = Turn(reply(finding()))
CONTENT = Turn(reply())


def gated(world, *turns, reviewer="codex"):
    """An installed ro with the gate on, and a scripted reviewer."""
    world.commit({"app.py": "", "README.md": "An app.\n"})
    world.ro("install", "--host", "codex,claude").expect()
    world.ro("gate", "on").expect()
    fake = world.fake(reviewer, *turns)
    world.program(reviewer, f'[ "$1" != app-server ] && {fake.launcher}')
    return fake


class Chat:
    def __init__(self, world, session="one", host="claude", **options):
        self.world, self.session, self.host, self.options = world, session, host, options
        self.env = {"CLAUDE_CODE_SESSION_ID" if host == "claude" else "CODEX_THREAD_ID": session}
        self.script = world.data_dir / "system/plugin/hooks/ro-gate.sh"

    def payload(self, event, **fields):
        folder = self.options.get("cwd", self.world.project)
        common = {"session_id": self.session, "cwd": str(folder), "hook_event_name": event}
        return json.dumps(common | ({"turn_id": "t"} if self.host == "codex" else {}) | fields)

    def send(self, event, **fields):
        done = self.world.run(
            "/bin/sh", self.script, input=self.payload(event, **fields), **self.options
        ).expect()
        return done.json if done.out else {}

    def begin_to_stop(self):
        hook = self.world.start("/bin/sh", self.script, stdin=subprocess.PIPE)
        with hook.stdin:
            hook.stdin.write(self.payload("Stop").encode())
        return hook

    def say(self, prompt="Write mean()."):
        assert self.send("UserPromptSubmit", prompt=prompt) == {}
        return self

    def shell(self, command="true"):
        self.send("PreToolUse", tool_name="Bash", tool_input={"command": command})
        self.world.run("sh", "-ec", command, env=self.env).expect()
        return self

    def edit(self, path="app.py", content=BUGGY):
        file = self.world.write(path, content)
        patch = {"command": f"*** Begin Patch\n*** Update File: {path}\n+x\n*** End Patch\n"}
        tool, given = (
            ("apply_patch", patch) if self.host == "codex" else ("Write", {"file_path": str(file)})
        )
        self.send("PostToolUse", tool_name=tool, tool_input=given)
        return self

    def stop(self, **fields):
        return self.send("Stop", **{"stop_hook_active": False} | fields)

    def ro(self, *args, **options):
        return self.world.ro(*args, env=self.env, **options)


def let_go(ruling):
    """What the user is told."""
    assert set(ruling) <= {"systemMessage"}, ruling
    return ruling.get("systemMessage", "")
