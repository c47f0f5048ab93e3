"""docs/limits.md gives the figures that the code enforces."""

import re

import pytest

from tests.manual import limits


def test_the_page_is_up_to_date():
    assert limits.PAGE.read_text() == limits.render(), "run: python -m tests.manual.limits"


def test_each_row_has_one_figure_and_takes_it_from_the_code():
    rows = re.findall(r"(?m)^\| (?!What \|)(.*) \|$", limits.TEMPLATE.read_text())
    assert len(rows) > 100
    for row in rows:
        what, limit, effect = row.split(" | ")
        assert limits.FIGURE.fullmatch(limit), row
        assert not re.search(r"(?<!exits )\d", what + effect), row


@pytest.mark.parametrize(
    ("unit", "value", "text"),
    [
        ("size", 64_000, "64 KB"),
        ("size", 2**17, "128 KiB"),
        ("size", 1500, "1,500 bytes"),
        ("megabytes", 4096, "4 GiB"),
        ("time", 3600.0, "1 hour"),
        ("time", 90, "90 seconds"),
        ("time", 2.5, "2.5 seconds"),
        ("share", 0.125, "12.5 percent"),
        ("lines", 20_000, "20,000 lines"),
    ],
)
def test_a_figure_is_never_rounded(unit, value, text):
    assert limits.format_figure(unit, value) == text
