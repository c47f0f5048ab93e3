"""What ro reads from GitHub and writes for it, on any input."""

import difflib
import html
import random
import re

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from ro.escaping import escape_controls
from ro.github import anchors, client, markers, reply_commands
from ro.review import result_markdown

MARKUP = st.lists(
    st.sampled_from([*"@/#1a<>![]()`*_\\&:\n\r -", "www.", "://", "<!--", "-->"])
    | st.text(max_size=2)
).map("".join)
LINES = st.lists(st.sampled_from(["a", "b", "c", "@@ -1 +99 @@", ""]), max_size=30)


@given(MARKUP)
def test_escaped_text_is_one_plain_paragraph_that_reads_as_it_was_written(text):
    escaped = result_markdown.escape(text)
    pieces = [child for block in MarkdownIt().parse(escaped) for child in block.children or ()]
    assert {piece.type for piece in pieces} <= {"text", "code_inline"}
    assert "\n" not in escaped and not markers.read_labels(escaped)
    assert not re.search(r"@\w|^/", escaped)
    plain = [piece.content for piece in pieces if piece.type == "text"]
    assert not any(re.search(r"@|://|www\.|#[0-9]", each) for each in plain)
    written = escape_controls(" ".join(text.split()), invisible_too=True)
    assert "".join(piece.content for piece in pieces) == written


@given(MARKUP)
def test_code_can_be_copied_although_no_bot_finds_a_command_in_it(text):
    code = f"@pytest.fixture\n\n  /approve </pre>\n{text}"
    block = result_markdown._fence(code)
    (token,) = MarkdownIt().parse(block)
    inner = re.fullmatch("<pre><code>([^<]*)</code></pre>", token.content)[1]
    assert html.unescape(inner) == escape_controls(code, invisible_too=True)
    assert not re.search(r"(?m)@\w|^\s*/\w", block)


@given(LINES, LINES)
def test_hunks_hold_exactly_the_lines_that_the_patch_shows(old, new):
    patch = list(difflib.unified_diff(old, new, lineterm="", n=1))[2:]
    spans = anchors.parse_patch("\n".join(patch))
    covered = [line for span in spans for line in new[span.first - 1 : span.last]]
    assert covered == [line[1:] for line in patch if line[0] in "+ "]


@given(st.integers(0, 100_000), st.sampled_from(["\n", "\r\n"]))
def test_a_ledger_is_read_only_when_all_its_parts_are_there(size, newline):
    data = random.Random(size).randbytes(size)
    bodies = [f"{part.marker}{newline}{newline}Text" for part in markers.pack(data, b"key")]

    def unpack(bodies, key=b"key"):
        return list(markers.unpack(bodies, key))

    assert unpack(bodies) == [data] and unpack(bodies, b"other") == [None]
    assert not any(unpack(bodies[1:])) and not unpack(bodies[:-1])
    assert not unpack([f"> {body}" for body in bodies])


@given(st.text())
def test_a_command_counts_only_at_the_start_of_a_comment(reason):
    assert reply_commands.parse(f"/RO Dismiss f1, F22: no {reason}") == (
        "dismiss",
        ["F1", "F22"],
        f"no {reason}".strip(),
    )
    assert reply_commands.parse(f"> {reason}\n/ro dismiss x") is None


@given(st.text())
def test_any_output_of_gh_can_be_read(text):
    answer = client.parse_answer(f"HTTP/2.0 403 Forbidden\nRetry-After: 7\r\n\r\n{text}")
    assert (answer.status, answer.headers) == (403, {"retry-after": "7"})
    assert client.parse_answer(f" {text}") is None
