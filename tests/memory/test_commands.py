"""ro memory add, remove, show, search and check."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ro.memory import edit, entries, removal

TOKEN = "ghp_" + "a1B2" * 9
DECISIONS = "memory/decisions.md"


def test_a_first_entry_is_added_shown_and_found_from_a_subfolder(world):
    folder = world.write("src/a.py", "").parent
    assert (
        world.ro("memory", "show", "--json").expect().json
        == world.ro("memory", "search", "a", "--json").json
        == []
    )
    added = (
        world.ro("memory", "add", "Refunds", "take", "two approvals.", "--json", cwd=folder)
        .expect()
        .json
    )
    assert (
        world.read(added["file"]).split("\n")[added["line"] - 1] == "- Refunds take two approvals."
    )
    assert (
        "## Durable Decisions\n\n- Refunds take two approvals.\n"
        in world.ro("memory", "show", cwd=folder).out
    )
    assert (
        world.ro("memory", "search", "refund").out
        == f"{DECISIONS}:{added['line']}: - Refunds take two approvals.\n"
    )
    assert world.ro("memory", "add", "refunds take  two approvals", "--json").json == added | {
        "added": False
    }


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "- New.\n"),
        ("* a\n* b", "* a\n* b\n* New.\n"),
        (
            "\ufeff# D\r\n\r\n+ a\r\n\r\n+ b\r\n",
            "\ufeff# D\r\n\r\n+ a\r\n\r\n+ b\r\n\r\n+ New.\r\n",
        ),
        ("1. a\n2. b\n   more\n", "1. a\n2. b\n   more\n3. New.\n"),
        ("1) a\n1) b\n", "1) a\n1) b\n1) New.\n"),
        (
            "## Durable Decisions\n- none yet\n\n## B\n- none yet\n",
            "## Durable Decisions\n- New.\n\n## B\n- none yet\n",
        ),
        ("## DURABLE DECISIONS\n## B\n* b\n", "## DURABLE DECISIONS\n\n* New.\n\n## B\n* b\n"),
        (
            "# D\n\n## ADR-009: A\n\nWhy.\n",
            "# D\n\n## ADR-009: A\n\nWhy.\n\n## ADR-010: New\n\nNew.\n",
        ),
        ("## A\nWhy.\n## B\nBecause.\n", "## A\nWhy.\n## B\nBecause.\n\n## New\n\nNew.\n"),
        ("## Accepted\n- a\n## Rejected\n- b\n", "## Accepted\n- a\n- New.\n## Rejected\n- b\n"),
        ("## Do\n- a\n## Never\n- b\n", "## Do\n- a\n## Never\n- b\n\n## Notes\n\n- New.\n"),
        ("- caf\udce9\n", "- caf\udce9\n- New.\n"),
    ],
)
def test_adding_keeps_the_files_style(world, before, after):
    path = world.write(DECISIONS, before.encode(errors="surrogateescape"))
    edit.add_entry(world.project, "decisions", "New.")
    assert path.read_bytes() == after.encode(errors="surrogateescape")


def test_a_file_and_section_can_be_named(world):
    world.write("memory/Context.md", "## Goals\n* a\n\n## Other\n* b\n")
    world.ro("memory", "add", "--file", "context", "--section", "goals", "two\n# lines").expect()
    world.ro("memory", "add", "--file", "context.md", "--section", "Risks", "c").expect()
    assert (
        world.read("memory/Context.md")
        == "## Goals\n* a\n* two\n  # lines\n\n## Other\n* b\n\n## Risks\n\n* c\n"
    )


def test_parallel_adds_are_all_kept(world):
    adding = [world.start("ro", "memory", "add", f"entry number {n}") for n in range(12)]
    assert [(child.communicate()[1], child.returncode) for child in adding] == [(b"", 0)] * 12
    assert sorted(map(int, re.findall(r"number (\d+)", world.read(DECISIONS)))) == list(range(12))


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([" "], "nothing to record"),
        ([f"the key is {TOKEN}"], "secret"),
        (["a \x1b[2J"], "control"),
        (["x" * 20_000], "12 KB"),
        (["--file", "../a", "x"], "plain name"),
        (["café"], "not UTF-8"),
        (["--file", "out", "x"], "leads out"),
    ],
)
def test_a_bad_entry_is_refused_and_nothing_changes(world, args, cause):
    path, outside = world.write(DECISIONS, b"- caf\xe9 one\n"), world.write("../outside.md", "")
    path.with_name("out.md").symlink_to(outside)
    assert cause in world.ro("memory", "add", *args).expect(2).err
    assert path.read_bytes() == b"- caf\xe9 one\n" and outside.read_text() == ""


def test_search_finds_any_script_symbols_and_global_memory_but_shows_no_secret(world):
    world.write(
        DECISIONS, f"- 数据库使用事务\n- Ошибки пишем в журнал\n- a -> b\n- deploy with {TOKEN}\n"
    )
    world.write(world.home / ".claude/global_memory.md", "- I prefer tabs\n")
    for words, line in (
        ("数据库", 1),
        ("务", 1),
        ("ОШИБКИ", 2),
        ("a ->", 3),
        ("deploying", 4),
        ("tab", 1),
    ):
        assert [
            entry["line"] for entry in world.ro("memory", "search", "--json", words).expect().json
        ] == [line]
    assert world.ro("memory", "search", '"kubernetes*').expect().out == ""
    for done in (world.ro("memory", "search", "deploy"), world.ro("memory", "show")):
        assert "deploy with [masked:" in done.out and f"{DECISIONS}:4: a secret" in done.err


def test_check_finds_each_kind_of_problem(world):
    world.write(
        "memory/context.md",
        "- Use tabs.\n" + "".join(f"- filler number {n}\n" for n in range(1000)),
    )
    stale = "- See `src/gone.py:12`, [the plan](docs/old%20plan.md) and lib/old.ts."
    world.write(DECISIONS, f"# Decisions\nOurs.\n* use  TABS\n{stale}\n- key {TOKEN}\n")
    problems = world.ro("memory", "check", "--json").expect(1).json
    assert [(problem["kind"], problem["line"]) for problem in problems] == [
        *(("oversize", 0), ("secret", 5), ("duplicate", 3)),
        *[("missing", 4)] * 3,
    ]
    assert f"{DECISIONS}:3: repeats memory/context.md:1." in world.ro("memory", "check").out


def test_check_does_not_take_other_words_for_files(world):
    world.write("src/app/db.py", "")
    world.write(
        DECISIONS,
        "- `db.py`, app/db.py, `src/app/`, [it](../src/app/db.py#L3) "
        "and `src/app/db.py::connect` exist.\n"
        "- Node.js and/or Vue.js, e.g. "
        "v1.2, `os.path`, `origin/main`, `text/html`, `/api/users.json`, `*.sql`,\n"
        "  `src/<name>.py`, ~/notes.md, `response.json()`, "
        "https://example.invalid/a.html, example.com/b.md\n",
    )
    assert world.ro("memory", "check").expect().out == "No problems in the memory.\n"


SHAPES = [
    "# {}",
    "## {}",
    "## 1. {}",
    "### Decision",
    "### Context",
    "- {}",
    "  - {}",
    "1. {}",
    "{}",
    "| {} |",
    "",
    "```",
    "---",
]
DOCUMENTS = st.lists(st.sampled_from(SHAPES), max_size=25).map(
    lambda shapes: [shape.format(f"word{n}x") for n, shape in enumerate(shapes)]
)


@given(DOCUMENTS, st.sampled_from([20, 10_000]))
def test_cutting_into_entries_loses_no_text_and_keeps_its_order(lines, largest):
    text = entries.render_entries(entries.parse_entries("a.md", "\n".join(lines), largest))
    body = [
        line
        for line, below in zip(lines, [*lines[1:], ""], strict=False)
        if "#" not in line and below != "---"
    ]
    wanted = re.findall(r"word\d+x", "\n".join(body))
    assert [
        word for word in dict.fromkeys(re.findall(r"word\d+x", text)) if word in wanted
    ] == wanted


@given(
    lines=DOCUMENTS,
    line_end=st.sampled_from(["\n", "\r\n"]),
    section=st.sampled_from(["", "Decision", "Other"]),
)
def test_adding_only_inserts_lines(world, lines, line_end, section):
    world.write(DECISIONS, "".join(line + line_end for line in ["top", *lines]))
    added = edit.add_entry(world.project, "decisions", "Brand new", section)
    after = world.read(DECISIONS).split(line_end)
    assert after[added.line - 1].endswith("Brand new") and "\n" not in "".join(after)
    remaining = iter(after)
    assert all(line in remaining for line in lines)


def test_a_decision_that_is_only_a_heading_reaches_the_prompt(world):
    world.write(
        DECISIONS,
        "# D\n## Never use MySQL\n\n---\n## Open questions\n\n"
        "Money is in cents\n---\nDates are UTC\n---\n",
    )
    prompt = world.ro("--dry-run", "--json", "a task").expect().json["prompt"]
    assert "# D\n\n## Never use MySQL\n\n## Money is in cents\n\n## Dates are UTC\n" in prompt
    assert world.ro("memory", "search", "mysql").out == f"{DECISIONS}:2: ## Never use MySQL\n"
    assert not edit.add_entry(world.project, "decisions", "Dates are UTC.").added


def test_remove_takes_one_entry_and_keeps_every_other_byte(world):
    lines = ["# Notes", "", "- Caf\xe9 is open.", "- Use cents.", "  - Even in tests.", ""]
    lines += ["- Use cents in reports.", f"- The token is {TOKEN}", ""]
    file = world.write(DECISIONS, b"\xef\xbb\xbf" + "\r\n".join(lines).encode("latin-1"))
    before = file.read_bytes()
    several = world.ro("memory", "remove", "use", "cents").expect(2).err
    assert f"{DECISIONS}:4: - Use cents." in several and f"{DECISIONS}:7:" in several
    for nothing in ("llamas", "", f"{DECISIONS}:5", "../decisions.md:4"):
        assert "No entry" in world.ro("memory", "remove", nothing).expect(2).err
    assert file.read_bytes() == before
    secret = world.ro("memory", "remove", f"{DECISIONS}:8").expect().out
    assert "The token is" in secret and TOKEN not in secret
    removed = world.ro("memory", "remove", f"{DECISIONS}:4", "--json").expect().json
    assert removed == {"file": DECISIONS, "line": 4, "text": "- Use cents.\n  - Even in tests."}
    kept = b"# Notes\r\n\r\n- Caf\xe9 is open.\r\n\r\n- Use cents in reports.\r\n"
    assert file.read_bytes() == b"\xef\xbb\xbf" + kept


@pytest.mark.parametrize(
    "text",
    [
        "## Money\n\nAll in EUR.\n\n- Round half up.\n- No floats.\n",
        "- Money\n  - Round half up.\n",
        "| Rule |\n|---|\n| Round half up |\n| No floats |\n",
    ],
)
def test_words_from_one_item_or_row_do_not_remove_those_around_it(world, text):
    world.write(DECISIONS, text)
    assert f"{DECISIONS}:1" in world.ro("memory", "remove", "round HALF").expect(2).err
    assert world.read(DECISIONS) == text


def test_remove_takes_a_whole_decision_record(world):
    first = "# Log\n\n## 1. Cents\n\nFloats lost one.\n\n"
    second = "2. MySQL\n--------\n<!-- old -->\n\n\n### Context\nCheap.\n### Decision\nYes.\n\n"
    third = "## 3. UTC\n\nAlways.\n"
    world.write(DECISIONS, first + second.replace("2. M", "ADR-2 M") + third)
    world.write("memory/0007-queues.md", "Status: accepted\n\n\n# Queues\n\nUse Kafka.\n")
    for words in ("mysql", "0007-queues.md:1"):
        world.ro("memory", "remove", words).expect()
    assert (world.read(DECISIONS), world.read("memory/0007-queues.md")) == (first + third, "")


@given(st.lists(st.sampled_from(["", "# T", "## Notes", "## 1. X", "- a", "  b", "c", "```", "|"])))
def test_remove_takes_no_other_entry(tmp_path_factory, lines):
    root = tmp_path_factory.mktemp("project")
    (root / "memory").mkdir()
    numbered = [
        f"{line}{at}q" if line[-1:] in tuple("abc") else line for at, line in enumerate(lines)
    ]
    text = "\n".join(numbered)
    for entry in entries.parse_entries(DECISIONS, text):
        (root / DECISIONS).write_text(text)
        removal.remove_entry(root, f"{DECISIONS}:{entry.line}")
        left = set(re.findall(r"\d+q", (root / DECISIONS).read_text()))
        assert left == set(re.findall(r"\d+q", text)) - set(re.findall(r"\d+q", entry.text))
