"""Makes the README's picture of a report: tests/sandbox tests/manual/picture.py

The models' replies are scripted. The review, the test runs and the page are real.
"""

from tests.report.browser import chromium
from tests.report.reading import report
from tests.review.replies import finding, reply
from tests.support.fake import Turn
from tests.support.world import REPO, World
from tests.workflows import sample

PICTURE = REPO / "docs/report.png"
WIDTH = 1000
MAX_BYTES = 150_000

BEFORE = '''"""Prices, in cents."""


def total(prices):
    return sum(prices)
'''
AFTER = f"""{BEFORE}

def split(prices, people):
    share = total(prices) // people
    return [share] * people
"""
TEST = "from bill import total\n\n\ndef test_total():\n    assert total([250, 750]) == 1000\n"
PROOF = """from bill import split


def test_shares_add_up():
    assert sum(split([1000], 3)) == 1000
"""
LOST_CENTS = finding(
    "Splitting a bill loses the remainder",
    "share = total(prices) // people",
    file="bill.py",
    line_start=9,
    line_end=9,
    body="Each share is rounded down, so three people pay 999 cents of a bill of 1,000.",
    recommendation="Use `divmod`, and add a cent to each of the first shares.",
)
SUMMARY = "The new function is right only when the total divides evenly."


def review_with_proof(world):
    """Have Claude write a faulty change and Codex review it. Return the review's page."""
    world.project = world.project.rename(world.base / "shop")
    config = '[tool.pytest.ini_options]\npythonpath = ["."]\n'
    world.env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "TZ": "UTC"}
    world.commit(
        {"bill.py": BEFORE, "tests/test_bill.py": TEST, "pyproject.toml": config, "AGENTS.md": ""}
    )
    world.fake(
        "claude",
        Turn(when="DISPUTE F1: <evidence>", write={"tests/test_split.py": PROOF}),
        Turn(write={"bill.py": AFTER}),
    )
    world.fake("codex", Turn(reply(LOST_CENTS, summary=SUMMARY)))
    world.ro("Add a way to split the bill", "--provider", "claude").expect()
    world.ro("review", "--prove", *sample.PYTEST).expect(1)
    return report(world)


def take(world):
    """Return the page down to the end of its finding, as a PNG."""
    page = review_with_proof(world)
    assert "confirmed by a test" in page.text("findings") and str(world.base) not in page.html
    with chromium(world) as tab:
        tab.visit(world.write(world.base / "page.html", page.html).as_uri(), WIDTH)
        bottom = tab.value("document.getElementById('findings').getBoundingClientRect().bottom")
        return tab.screenshot(height=round(bottom) + 24)


if __name__ == "__main__":
    with World() as scratch:
        png = take(scratch)
    assert len(png) < MAX_BYTES, f"{len(png):,} bytes is too large"
    PICTURE.write_bytes(png)
