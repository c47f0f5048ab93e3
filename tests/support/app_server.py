"""Driving the real Codex through its app server."""

import json
import subprocess


class AppServer:
    """Codex as its own interface drives it."""

    def __init__(self, world):
        self.process = world.enter_context(
            world.start("codex", "app-server", stdin=subprocess.PIPE)
        )
        self.ask(
            "initialize",
            clientInfo={"name": "test", "version": "1"},
            capabilities={"experimentalApi": True},
        )

    def ask(self, method, **params):
        self.process.stdin.write(
            json.dumps({"id": 1, "method": method, "params": params}).encode() + b"\n"
        )
        self.process.stdin.flush()
        return self.until(lambda message: message.get("id") == 1)[-1]["result"]

    def until(self, is_last):
        seen = [json.loads(self.process.stdout.readline())]
        while not is_last(seen[-1]):
            seen.append(json.loads(self.process.stdout.readline()))
        return seen


def trust_hooks(world):
    """What /hooks writes."""
    hooks = AppServer(world).ask("hooks/list", cwds=[str(world.project)])["data"][0]["hooks"]
    tables = (
        f'\n[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n'
        for hook in hooks
    )
    with (world.home / ".codex/config.toml").open("a") as file:
        file.writelines(tables)
