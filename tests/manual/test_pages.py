"""The manual is true: the README's commands run, and what the pages name exists."""

import re
import shlex

import pytest

from ro.cli import arguments, main
from tests.manual import reference
from tests.support.world import REPO

PAGES = [REPO / "README.md", REPO / "CHANGELOG.md", *sorted((REPO / "docs").glob("*.md"))]


def blocks(page, language):
    return [
        block.splitlines()
        for block in re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())
    ]


def test_the_reference_is_up_to_date():
    assert reference.PAGE.read_text() == reference.render(), "run: python -m tests.manual.reference"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_to_a_page_and_heading(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        text = (page.parent / target if target else page).read_text(errors="replace")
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
