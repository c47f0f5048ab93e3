"""Each message that docs/troubleshooting.md quotes is one that ro can still print."""

import ast
import re
from functools import cache

import pytest

from ro.providers.protocol import Outcome
from tests.support.world import REPO

PAGE = REPO / "docs/troubleshooting.md"
VARIES = "…"


def strings_in(node):
    """Yield the strings in code, without docstrings, and with a mark for each f-string's field."""
    match node:
        case ast.Expr(value=ast.Constant()):
            return
        case ast.Constant(value=str(text)):
            yield text
        case ast.JoinedStr(values=parts):
            yield "".join(part.value if type(part) is ast.Constant else VARIES for part in parts)
        case _:
            for child in ast.iter_child_nodes(node):
                yield from strings_in(child)


@cache
def messages():
    trees = [ast.parse(path.read_text()) for path in (REPO / "ro").rglob("*.py")]
    script = (REPO / "installers/install.sh").read_text().replace("\\`", "`")
    return [text for tree in trees for text in strings_in(tree)] + script.splitlines()


def is_printed(quote):
    pattern = re.compile(".+".join(map(re.escape, quote.split(VARIES))))
    return any(map(pattern.search, messages()))


@pytest.mark.slow
def test_each_quoted_message_is_in_the_source():
    quotes = re.findall(r"(?m)^> (.*)", PAGE.read_text())
    assert len(quotes) > 30
    assert [quote for quote in quotes if not is_printed(quote)] == []
    assert not is_printed("No provider … was willing.")


def test_each_way_in_which_a_provider_fails_is_explained():
    first_cells = " ".join(re.findall(r"(?m)^\| (`.*?) \|", PAGE.read_text()))
    failures = set(Outcome) - {Outcome.OK, Outcome.COST, Outcome.CANCELLED}
    assert set(re.findall(r"\w+", first_cells)) == failures
