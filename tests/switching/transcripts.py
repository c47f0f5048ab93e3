"""Writes chats as the pinned releases do, with only the rows and fields that matter here."""

import json
import uuid
from datetime import UTC, datetime

from ro.hosts.claude_transcripts import name_folder


class WrittenChat:
    def append(self, row):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        row["timestamp"] = datetime.now(UTC).isoformat()
        with self.path.open("a") as file:
            file.write(json.dumps(row, separators=(",", ":")) + "\n")
        return self


class ClaudeChat(WrittenChat):
    def __init__(self, world, home=None, folder=None):
        self.session = str(uuid.uuid4())
        self.folder = folder or world.project
        home = home or world.home / ".claude"
        self.path = home / "projects" / name_folder(self.folder) / f"{self.session}.jsonl"
        self.last = None

    def row(self, kind, content, **fields):
        row = {"parentUuid": self.last, "isSidechain": False, "type": kind}
        row |= {"message": {"role": kind, "content": content}, "uuid": str(uuid.uuid4())}
        self.last = row["uuid"]
        return self.append(row | {"cwd": str(self.folder), "sessionId": self.session} | fields)

    def ask(self, text, **fields):
        return self.row("user", text, **fields)

    def say(self, text, **fields):
        return self.row("assistant", [{"type": "text", "text": text}], **fields)

    def call(self, name, output, is_error=False, **arguments):
        call = {"type": "tool_use", "id": uuid.uuid4().hex, "name": name, "input": arguments}
        self.row("assistant", [call])
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": output}
        return self.ask([result | {"is_error": is_error}])

    def run(self, command, output):
        return self.call("Bash", output, command=command)

    def compact(self, summary):
        self.row("system", "", parentUuid=None, logicalParentUuid=self.last)
        return self.ask(summary, isCompactSummary=True)

    def hit_limit(self, resets_at):
        limits = {"status": "rejected", "resetsAt": int(resets_at), "rateLimitType": "five_hour"}
        return self.say("You've hit your limit", isApiErrorMessage=True, quotaLimits=limits)


class CodexChat(WrittenChat):
    def __init__(self, world, home=None, session=None, **meta):
        self.session = session or str(uuid.uuid4())
        day = (home or world.home / ".codex") / "sessions/2027/01/04"
        self.path = day / f"rollout-2027-01-04T10-00-00-{self.session}.jsonl"
        payload = {"id": self.session, "cwd": str(world.project), "source": "vscode"} | meta
        self.append({"type": "session_meta", "payload": payload})

    def item(self, kind, **fields):
        payload = {"type": "item_completed", "item": {"type": kind, **fields}}
        return self.append({"type": "event_msg", "payload": payload})

    def ask(self, text):
        return self.item("UserMessage", content=[{"type": "text", "text": text}])

    def say(self, text):
        return self.item("AgentMessage", content=[{"type": "Text", "text": text}])

    def run(self, command, output):
        argv = ["/bin/bash", "-lc", command]
        return self.item("CommandExecution", command=argv, aggregated_output=output)
