"""The manual is true: the README's commands run, and what the pages name exists."""

import re
import shlex

import pytest

from ro.cli import arguments, main
from tests.manual import reference
from tests.support.world import REPO

PAGES = [REPO / "README.md", REPO / "CHANGELOG.md", *sorted((REPO / "docs").glob("*.md"))]


# What ro sets for its own child processes, and a here-document's marker.
INTERNAL = r"RO_(DEPTH|OPENED_AT|TREE_|TEXT|EMPTY_PROGRAM|USERS_UV_CACHE|(GRADLE|NODE|PYTHON)_\w+)"


def blocks(page, language):
    return [
        block.splitlines()
        for block in re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())
    ]


def test_the_reference_is_up_to_date():
    assert reference.PAGE.read_text() == reference.render(), "run: python -m tests.manual.reference"


def test_the_reference_opens_with_the_real_help(world):
    (example,) = blocks(reference.PAGE, "console")
    command, *output = example
    assert world.run(*command.split()[1:]).expect().out.splitlines() == output


def test_the_reference_lists_each_variable_that_is_not_internal():
    sources = [*(REPO / "ro").rglob("*.py"), *(REPO / "installers").rglob("*.sh")]
    code = "\n".join(path.read_text() for path in sources)
    used = set(re.findall(r"\bRO_[A-Z_]+", code))
    used |= {f"RO_{kind.upper()}_DIR" for kind in re.findall(r'_user_dir\("(\w+)"\)', code)}
    listed = set(re.findall(r"`(RO_[A-Z_]+)`", reference.PAGE.read_text()))
    assert {"RO_POST_SECRET", "RO_CACHE_DIR"} <= used
    assert [name for name in used - listed if not re.fullmatch(INTERNAL, name)] == []


def test_each_page_for_users_has_an_example():
    without = {page.name for page in PAGES if "```console\n$ " not in page.read_text()}
    assert without <= {"CHANGELOG.md", "architecture.md", "benchmarks.md"}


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
