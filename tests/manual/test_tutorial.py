"""docs/tutorial.md, from top to bottom: its own commands, the real CLIs and scripted models."""

import json
import re

from tests.review import replies
from tests.support import installers
from tests.support import messages_api as claude
from tests.support import responses_api as codex
from tests.support.app_server import trust_hooks
from tests.support.world import REPO
from tests.switching.windows import Model, Window, set_up_both

checkout = installers.checkout
PAGE = REPO / "docs/tutorial.md"

TIP = "def tip(cents, percent):\n    return cents * percent // 100\n"
FIXED = f'''{TIP}

def split(cents, people):
    """Return what each person is charged. The shares must add up to the bill exactly."""
    share, rest = divmod(cents, people)
    return [share + 1] * rest + [share] * (people - rest)
'''
PROOF = """import unittest

import bill


class SplitTest(unittest.TestCase):
    def test_shares_add_up(self):
        self.assertEqual(sum(bill.split(100, 3)), 100)
"""
LOST_CENT = replies.finding(
    "split() loses the remainder",
    "return [cents // people] * people",
    body="Splitting 100 cents among 3 people charges only 99.",
    recommendation="Give the remaining cents to the first people.",
    file="bill.py",
    line_start=7,
    line_end=7,
)
SUGGESTION = "I suggest format_receipt(shares), with a line for each person."


def without_variation(output):
    """Blank out the ids and durations, which differ from run to run."""
    output = re.sub(r"\b[0-9a-f]{8}\b", "ID", output)
    return re.sub(r"\b(\d+ min )?[\d.]+ s\b", "TIME", output)


class Reader:
    """Takes the page's blocks in order, and keeps the folder and PATH as one shell would."""

    def __init__(self, world, folder):
        self._world = world
        self._folder = folder
        self.page = PAGE.read_text()  # with the output that the commands really gave
        self.blocks = re.findall(r"(?ms)^```\w*\n(.*?)^```", self.page)

    def paste(self):
        script = f'{self.blocks.pop(0)}\npwd\necho "$PATH"'
        done = self._world.run("sh", "-ec", script, cwd=self._folder).expect()
        self._folder, self._world.env["PATH"] = done.out.splitlines()[-2:]

    def run(self, code=0):
        block = self.blocks.pop(0)
        command = block.removeprefix("$ ").partition("\n")[0]
        done = self._world.run("sh", "-c", f"{command} 2>&1", cwd=self._folder).expect(code)
        printed = done.out.replace(str(self._world.home), "/home/you")
        self.page = self.page.replace(block, f"$ {command}\n{printed}")

    def open_chat(self):
        return Window(self._world, "/bin/sh", "-c", self.blocks.pop(0))


def set_up_models(world):
    claudes, _ = set_up_both(world, install=False)
    codexs = Model(codex.Text, is_for_a_title)
    world.codex(codexs, settings=f'projects."{world.project}".trust_level = "trusted"')
    return claudes, codexs


def is_for_a_title(request):
    schema = json.dumps(request.body.get("text", {}).get("format", ""))
    return "title" in schema and "findings" not in schema


def verdict(*findings, **fields):
    return codex.Text(json.dumps(replies.reply(*findings, **fields)))


def write(path, text):
    return claude.ToolCall("Write", {"file_path": path, "content": text})


def test_the_tutorial_from_top_to_bottom(world, checkout, tmp_path):
    installers.use(world, "uv")
    world.project = world.home / "ro-tutorial"
    claudes, codexs = set_up_models(world)
    reader = Reader(world, checkout)
    reader.paste()  # installs
    reader.paste()  # makes the project

    answer = "`tip` did not divide by 100. It does now."
    codexs.replies = [codex.Patch("bill.py", TIP.rstrip()), codex.Text(answer)]
    reader.run()
    reader.paste()  # commits
    reader.paste()  # adds the bug

    codexs.replies = [verdict(LOST_CENT, summary="The new function can lose money.")]
    read = claude.ToolCall("Read", {"file_path": "bill.py"})
    proof = [read, write("test_split.py", PROOF), write("bill.py", FIXED)]
    claudes.replies = [*proof, claude.Text("I wrote a test and a trial fix.")]
    reader.run(code=1)

    codexs.replies = [verdict(F1="fixed", summary="The shares now add up.")]
    claudes.replies = [read, write("bill.py", FIXED), claude.Text("The first people pay the rest.")]
    reader.run()
    reader.run()

    claudes.replies = [claude.Text(SUGGESTION)]
    assert reader.open_chat().shows(SUGGESTION).type("/exit").finish() == 0
    receipt = codex.Patch("receipt.py", "def format_receipt(shares): ...")
    codexs.replies = [receipt, codex.Text("I wrote the receipt.")]
    trust_hooks(world)  # as the reader does in Codex's dialog
    assert reader.open_chat().shows("I wrote the receipt.").type("/quit").finish() == 0
    assert SUGGESTION in codexs.requests[-1] and (world.project / "receipt.py").exists()

    reader.run()
    reader.run()
    assert world.read("bill.py") == FIXED and not reader.blocks
    assert "review --fix" in world.run("sh", "-c", "ro undo --dry-run").expect().out
    actual = world.write(tmp_path / PAGE.name, reader.page)
    advice = f"if the new output is right: cp {actual} {PAGE}"
    assert without_variation(reader.page) == without_variation(PAGE.read_text()), advice
