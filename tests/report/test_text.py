"""Foreign text stays text, and private text stays out."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ro.report import diff_lines, diffs, markup, redaction
from tests.report import scenes
from tests.report.reading import Page, report
from tests.support.fake import Turn

TOKEN = "ghp_" + "a1B2" * 9
KEY_LINES = [f"MIIEvQ{number:02}" + "q7Rw" * 14 for number in range(20)]
KEY = "\n".join(
    ['KEY = """-----BEGIN PRIVATE KEY-----', *KEY_LINES, '-----END PRIVATE KEY-----"""\n']
)


def changes(world, before, after, shell=""):
    world.commit(before)
    for path, content in after.items():
        world.write(world.base / "after" / path, content)
    world.fake("codex", Turn(shell=f"cp -r ../after/. .; {shell or 'true'}"))
    world.ro("auto", "task").expect()
    return report(world)


def test_markup_from_anywhere_is_shown_as_text(world):
    for args in scenes.hostile(world, "http://127.0.0.1:9"):
        assert "<script>" in report(world, *args).text()


def test_no_secret_gets_into_a_diff(world):
    world.configure("review:\n  exclude: [customers/]\n")
    before = {
        "a.py": f"t = '{TOKEN}'\n",
        "key.py": KEY,
        ".env": "A=UNSEEN\n",
        "old.pem": "UNSEEN\n" * 9,
    }
    after = {
        "a.py": "t = None\n",
        "key.py": KEY.replace("MIIEvQ10", "MIIEvQ99"),
        "customers/list.txt": "UNSEEN\n",
        "data.db": "UNSEEN\n",
        f"{TOKEN}.txt": f"{world.home}/notes\n",
    }
    page = changes(world, before, after, "rm .env; mv old.pem new.txt; echo more >> new.txt")
    assert not re.search(f"UNSEEN|{TOKEN}|q7Rw|{world.home}", page.html)
    shown = page.text("changes")
    assert "- t = '[masked:" in shown and "~/notes" in shown
    removed, added = re.search(r"12 - \[masked: ?(\w+) ?\] 12 \+ \[masked: ?(\w+)", shown).groups()
    assert removed != added
    assert (
        shown.count("not shown: secret file") == 3
        and "not shown: excluded by review.exclude" in shown
    )


def test_a_file_that_stays_out_of_a_commit_is_marked_and_its_name_masked(world):
    world.commit({"AGENTS.md": ""})
    world.fake("codex", Turn(write={"a.txt": "a\n", f"{TOKEN}.pem": "UNSEEN\n"}))
    world.ro("auto", "task", "--commit").expect(3)
    page = report(world)
    assert TOKEN not in page.html and "not committed" in page.text("changes")
    assert "Not in the commit: [masked:" in page.text("opening")


def test_without_readable_settings_no_diff_is_risked(world):
    page = changes(world, {}, {".ro/config.yaml": "review: [\n", "a.txt": "UNSEEN\n"})
    assert (
        "UNSEEN" not in page.html
        and "config.yaml" in page.text("changes")
        and "done" in page.text("answer")
    )


def test_odd_files_under_odd_git_settings(world):
    for setting in (
        "diff.external=false",
        "diff.orderFile=missing",
        "diff.context=0",
        "color.diff=always",
    ):
        world.git("config", "--global", *setting.split("="))
    before = {
        "ends.txt": "a\n",
        "dos.txt": "a\r\nb\r\n",
        "last.txt": "a\n",
        "link": "a\n",
        "run.sh": "a\n",
    }
    after = {
        "ends.txt": "a\r\n",
        "dos.txt": "a\r\nc\r\n",
        "last.txt": "a",
        "tab\tand\nline\udcff": "++ b\n@@ -1 +1 @@\nok \u202e\x1b[0m\n",
        "image.png": b"\x89PNG\0",
    }
    shown = changes(world, before, after, "ln -sf last.txt link; chmod +x run.sh").text("changes")
    for expected in (
        "1 - a 1 + aU+000D",
        "1 1 a 2 - b 2 + c ",
        "1 + a No newline at the end",
        "lineU+DCFF added +3 −0 1 + ++ b 2 + @@ -1 +1 @@ 3 + ok U+202EU+001B[0m",
        "image.png added not shown: binary",
        "link file → link",
        "run.sh file → executable",
    ):
        assert expected in shown


def test_what_is_cut_is_said(world):
    after = {
        "a-huge.txt": "x\n" * diffs.MAX_FILE_BYTES,
        "a-long.txt": "x\n" * (diffs.MAX_FILE_LINES + 7),
        "a-wide.txt": "x" * (diff_lines.MAX_WIDTH + 5),
        **{f"b{number}.txt": f"{'<' * 999}\n" * 500 for number in range(3)},
        **{f"c{number}.txt": f"{number}\n" for number in range(diffs.MAX_FILES)},
    }
    page = changes(world, {"AGENTS.md": ""}, after)
    shown = page.text("changes")
    for said in (
        "larger than 1 MB",
        "7 more changed lines",
        "[5 more characters]",
        "page is full",
        "6 more files",
    ):
        assert said in shown
    assert len(page.html) < 1.2 * diffs.MAX_PAGE_CHARS


def test_a_long_text_is_masked_before_it_is_cut():
    shown = redaction.redact_and_cut(" " * (redaction.MAX_TEXT - 10) + TOKEN + " " * 974)
    assert "ghp_" not in shown and shown.endswith("more characters are not shown.]")


def test_only_the_home_folder_becomes_a_tilde(monkeypatch):
    monkeypatch.setenv("HOME", "/root")
    others = "</root> /rooted /srv/root/a /root.txt https://example.invalid/root"
    assert (
        redaction.redact(f"/root '/root/a' file:///root/a \\n/root. {others}")
        == f"~ '~/a' file://~/a \\n~. {others}"
    )


@pytest.mark.parametrize(
    ("answer", "kind", "reads"),
    [
        (
            "2 * 3 * 4 in __init__.py\nis Vec<T> &amp;",
            "text",
            "2 * 3 * 4 in __init__.py is Vec<T> &amp;",
        ),
        ("42", "text", "42"),
        ("# Title\n\n- __init__.py\n  - **b**\n  - c", "markdown", "Title __init__.py b c"),
        (
            "[a.py](~/p/a.py:3) ![x](https://e.invalid/i)",
            "markdown",
            "a.py (~/p/a.py:3) [Image: x] (https://e.invalid/i)",
        ),
        ("```rust\nfn f() {}\n```", "code", "Code · rustfn f() {}"),
        ("# doubles\ndef f(x):\n    return x*2*1", "code", "Code# doubles def f(x): return x*2*1"),
        ("diff --git a/a b/a\n- a\n+ b", "code", "Code · diffdiff --git a/a b/a - a + b"),
        ('{"a":[1]}', "json", 'JSON{ "a": [ 1 ] }'),
        ('{"a":1.10,"a":2}', "json", 'JSON{"a":1.10,"a":2}'),
        ("| a |\n|--:|\n| 1 |", "table", "Table a 1"),
    ],
)
def test_an_answer_is_rendered_by_its_type(answer, kind, reads):
    found = markup.render_answer(answer)
    assert (found.kind, Page(found.html).text()) == (kind, reads)


PIECES = (
    *(
        "[",
        "![",
        "](http://a)",
        "](javascript:a)",
        '](//a "t")',
        "<a@b.c>",
        "<http://a>",
        "<img src=a>",
        "</p>",
        '"',
    ),
    *(
        "*",
        "**",
        "_",
        "__",
        "~~",
        "`",
        "\n```",
        "diff",
        "\n",
        "\n\n",
        "\n- ",
        "\n7. ",
        "\n> ",
        "\n# ",
        "    ",
        "\\",
    ),
    *("\n|a|b|\n|:-:|-|\n", "|", "&#60;", "a", " ", "\u202e", "\udcff", "\0", "{", "}", "+"),
)


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_answer_gives_balanced_markup_of_our_own(answer):
    for html in (markup.render_answer(answer).html, markup.render_markdown(answer)):
        assert not re.search("[\u202e\udcff\0]", Page(redaction.mark_invisible(html)).html)


def test_a_link_within_a_link_is_closed():
    assert Page(markup.render_markdown("[<a@b.c>](http://a) after")).links == ["http://a"]


def test_a_table_of_too_many_cells_stays_text():
    table = f"{'|a' * 200}\n{'|-' * 200}\n" + "b\n" * 200
    assert markup.render_answer(table).kind == "text" and "<td" not in markup.render_markdown(table)
