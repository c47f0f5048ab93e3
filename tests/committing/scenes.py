"""A file that the user and an agent both edit, and an agent that also writes a message."""

from tests.support.fake import Turn

MESSAGE = "Count in words\n\n#12 asked for it: $(it's) `plain` text."


def edited(**words):
    """Twenty numbered lines, with each of these words in place of the line of that number."""
    by_line = {number: word for word, number in words.items()}
    return "".join(f"{by_line.get(number, number)}\n" for number in range(20))


LINES = edited()


def agent(world, *messages, **work):
    turns = [Turn(text, when="Write the commit message") for text in messages or [MESSAGE]]
    return world.fake("codex", *turns, Turn(when="# Mode", **work))


def show(world, name):
    return world.git("show", name)


def state(world):
    """HEAD and the index."""
    return world.git("rev-parse", "HEAD"), world.git("ls-files", "--stage", "-v")
