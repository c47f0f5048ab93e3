"""A quick scripted provider that prints the events recorded from the real CLIs.

    codex = world.fake("codex", Turn(write={"a.txt": "x"}, answer="done"), Turn(fail="limit"))
    codex.calls[0]["prompt"]

Each call takes the first unused turn whose `when` is in its prompt; the last such turn repeats.
"""

import json
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Turn:
    answer: object = "done"  # anything but a string is sent as structured output
    when: str = ""
    write: dict = field(default_factory=dict)  # by an edit tool, so the events name these files
    shell: str = ""  # run after the writes
    sleep: float = 0  # silence before the end
    fail: str = ""  # limit, quota, login, outage or context
    raw: list | None = None  # print these lines or events instead of the usual ending
    stderr: str = ""
    exit: int | None = None


class Fake:
    def __init__(self, folder, name, turns):
        folder.mkdir(exist_ok=True)
        (folder / "turns.json").write_text(json.dumps([asdict(turn) for turn in turns or [Turn()]]))
        self._log = folder / "calls.jsonl"
        self._log.write_text("")
        script = Path(__file__).with_name("fake_cli.py")
        self.launcher = f'exec "{sys.executable}" -IS "{script}" {name} "{folder}" "$@"'

    @property
    def calls(self):
        """Each call so far: `argv`, `prompt`, `cwd`, `files` (in cwd), `env`, `session`
        and `at`.
        """
        return [json.loads(line) for line in self._log.read_text().split("\n")[:-1]]
