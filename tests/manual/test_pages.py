"""The manual is true: the README's commands run, and what the pages name exists."""

import json
import re
import shlex

import pytest

from ro.cli import arguments, main
from tests.manual import reference
from tests.review import replies
from tests.support import installers
from tests.support import messages_api as claude
from tests.support import responses_api as codex
from tests.support.state import sql
from tests.support.world import REPO

checkout = installers.checkout
PAGES = [REPO / "README.md", REPO / "CHANGELOG.md", *sorted((REPO / "docs").glob("*.md"))]


def blocks(page, language):
    return [
        block.splitlines()
        for block in re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())
    ]


def test_the_readme_from_top_to_bottom(world, checkout):
    (install, test_command), everyday = blocks(PAGES[0], "sh")
    ((task, *shown),) = blocks(PAGES[0], "console")
    assert test_command.startswith("tests/run ")  # which is running now
    test = "from stats import mean\n\n\ndef test_empty():\n    assert mean([]) == 0\n"
    world.write("AGENTS.md", "")
    world.commit({".gitignore": "__pycache__\n", "stats.py": replies.BUGGY, "test_stats.py": test})
    installers.use(world, "uv")
    world.env["PATH"] += f":{world.home}/.local/bin"
    world.codex(
        codex.Text("It computes means."), codex.NO_QUOTA, codex.Text(json.dumps(replies.reply()))
    )
    path = str(world.project / "stats.py")
    edit = (
        claude.ToolCall("Read", {"file_path": path}),
        claude.ToolCall("Write", {"file_path": path, "content": replies.MENDED}),
    )
    world.claude(*edit, claude.Text("`mean([])` divided by zero. It now returns 0."))

    assert world.run("sh", "-c", f"'{checkout}'/{install}").expect().out == "It computes means.\n"
    printed = world.run("sh", "-c", f"{task.removeprefix('$ ')} 2>&1").expect().out.splitlines()
    assert printed[:-1] == shown[:-1] and printed[-1].split("|")[3:] == shown[-1].split("|")[3:]
    sql(world, "DELETE FROM cooldowns")
    for line in everyday:
        world.run("sh", "-c", line).expect()
    assert world.read("stats.py") == replies.BUGGY and "cents" in world.read("memory/decisions.md")


def test_the_reference_is_up_to_date():
    assert reference.PAGE.read_text() == reference.render(), "run: python -m tests.manual.reference"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_to_a_page_and_heading(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        text = (page.parent / target if target else page).read_text()
        headings = [
            re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            for title in re.findall(r"(?m)^#+ (.*)", text)
        ]
        assert not anchor or anchor in headings, f"{target}#{anchor}"


def test_each_example_uses_options_that_exist():
    lines = [line for page in PAGES for block in blocks(page, "sh") for line in block]
    examples = [
        found[1] for line in lines if (found := re.search(r"(?:^|[|&] )ro ([^|&>]*)", line))
    ]
    assert len(examples) > 50
    for example in examples:
        line = shlex.split(example, comments=True)
        _, command, args = main.new_root_group().find_or_default(line)
        known = set(arguments.options_of(command))
        assert {arg for arg in args if re.fullmatch(r"--[\w-]+", arg)} <= known, example
