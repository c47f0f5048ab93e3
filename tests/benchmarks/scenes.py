"""The commands and hooks that need a scene of their own, at the usual size and at ten times it.

Each scene furnishes a world, and yields named contenders. Providers are fakes that answer at once.
"""

import itertools
import json
import time
from functools import partial

from tests.benchmarks.commands import furnish, module
from tests.benchmarks.measuring import Row, side_by_side, timed
from tests.benchmarks.switch import write_long_chat
from tests.chat.hosts import Chat, gated
from tests.github.stand_in import GitHub
from tests.install.homes import described
from tests.review import replies
from tests.support.fake import Turn
from tests.support.world import World
from tests.switching.transcripts import ClaudeChat
from tests.workflows import sample

USUAL_TRANSCRIPT_BYTES = 2 * 10**6
USUAL_OWN_FILES = 20  # of agents, of skills and of commands
USUAL_SERVERS = 3


def command(world, *args, code=0, before=lambda: None):
    """Return a contender that times the command, but not what comes `before` it."""

    def contender():
        before()
        return timed(lambda: world.ro(*args).expect(code))()

    return contender


def editor(world, paths):
    """Return a function that adds a new line to each of these files."""
    numbers = itertools.count()

    def edit():
        for path in paths:
            world.write(path, f"{world.read(path)}edit = {next(numbers)}\n")

    return edit


def faults(size, changed):
    return [
        replies.finding(f"Fault {number}", f"def step_{number}_3(value):", file=changed[number])
        for number in range(size["findings"])
    ]


def daily_work(world, scale):
    size, changed = furnish(world, scale)
    append = f"for f in {' '.join(changed)}; do date +x=%N >> $f; done"
    sample.both(
        world,
        Turn(when="edit the modules", shell=append),
        Turn("Edit the modules", when="Write the commit message"),
        Turn(replies.reply(*faults(size, changed)), when=sample.REVIEW),
        Turn(when="fix F1"),
    )
    yield "A task with `--commit`", command(world, "edit the modules", "--commit")
    editor(world, changed)()
    world.ro("review").expect(1)
    yield "A task that names a finding", command(world, "fix F1")
    dismiss = ("findings", "dismiss", "F1", "It is meant.", "--rule")
    yield "`ro findings dismiss --rule`", command(world, *dismiss)
    add = partial(world.ro, "memory", "add", "Totals are in cents.")
    yield "`ro memory remove`", command(world, "memory", "remove", "Totals are in", before=add)
    yield "`ro usage`", command(world, "usage")


def proofs(world, scale):
    _, changed = furnish(world, scale)
    world.configure("tests: {sandbox: false}")  # the fake Codex has none
    edit = editor(world, changed)

    def make_fault():
        edit()
        world.write("calc.py", sample.FLOORED)
        proof = Turn(when="DISPUTE F", write={"tests/test_proof.py": sample.TEST_ODD})
        found = sample.review(sample.finding("return n // 2"))
        mended = sample.review(**{f"F{number}": "fixed" for number in range(1, 20)})
        sample.both(world, sample.step("fix", {"calc.py": sample.RIGHT}), proof, found, mended)

    review = partial(command, world, "review", "--fresh", *sample.PYTEST, before=make_fault)
    yield "`ro review --prove`", review("--prove", code=1)
    yield "`ro review --fix`", review("--fix")


def pull_request(world, scale):
    size, changed = furnish(world, scale)
    world.git("switch", "--quiet", "--create", "feature")
    github = GitHub(world)
    edit = editor(world, changed)
    sample.both(world, Turn(replies.reply(*faults(size, changed))))

    def push():
        edit()
        github.push({path: world.read(path) for path in changed})

    post = ("review", "--pr", "7", "--post")
    yield "`ro review --pr --post`, after a push", command(world, *post, code=1, before=push)


def adoption(world, scale):
    sample.both(world)
    for number in range(USUAL_OWN_FILES * scale):
        for path in ("agents/a{}.md", "skills/s{}/SKILL.md", "commands/c{}.md"):
            name = path.split("/")[1].format(number).removesuffix(".md")
            text = described(name, module(number))
            world.write(world.home / ".claude" / path.format(number), text)
    servers = {f"m{number}": {"command": "server"} for number in range(USUAL_SERVERS * scale)}
    world.write(world.home / ".claude.json", json.dumps({"mcpServers": servers}))
    uninstall = partial(world.ro, "uninstall")
    yield "`ro adopt`", command(world, "adopt", "--yes", before=uninstall)
    yield "`ro install`, after it", command(world, "install")


def chats(world, scale):
    _, changed = furnish(world, scale)
    gated(world, Turn(replies.reply()))
    written = write_long_chat(world, ClaudeChat, USUAL_TRANSCRIPT_BYTES * scale)
    chat = Chat(world, written.session)
    send = partial(chat.send, transcript_path=str(written.path))
    message = partial(send, "UserPromptSubmit", prompt="Go on.")
    yield "`ro switch --dry-run`", command(world, "switch", "--dry-run")
    yield "The hook on a message, at a limit", timed(message)
    edit = editor(world, changed)

    def stop():
        message()
        chat.shell()
        edit()
        return timed(partial(send, "Stop", stop_hook_active=False))()

    yield "The hook on a stop, with its review", stop


def measure():
    for scene in (daily_work, proofs, pull_request, adoption, chats):
        with World() as large, World() as usual:
            for (name, ours), (_, baseline) in zip(scene(large, 10), scene(usual, 1), strict=True):
                time.sleep(1)  # git and the indexes trust only files that have been still
                times = side_by_side(ours, baseline, rounds=3)
                yield Row(f"{name}, 10× against usual", *times, 10)
