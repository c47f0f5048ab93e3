"""What of the project's memory reaches the prompt."""

import os

import pytest

from ro.config.layers import Config
from ro.memory import sources
from ro.memory.recall import recall_memory
from tests.benchmarks import memory_corpus
from tests.support import messages_api, responses_api

CENTS = "Invoice amounts are integer cents; floats lost a cent in March."
TASK = "add a discount to the invoice amounts"
TOKEN = "ghp_" + "a1B2" * 9


def recalled(world, task=TASK):
    return "\n".join(
        passage.text for passage in recall_memory(Config(world.project), task).passages
    )


def dry_run(world, *args, **options):
    world.fake("codex")
    return world.ro("--dry-run", "--json", *args, **options).expect()


def large(count=1000, style="bullets"):
    return memory_corpus.memory([CENTS], count, style)


@pytest.mark.parametrize("host", ["codex", "claude"])
def test_the_real_cli_gets_the_decision_in_one_bounded_call(world, host):
    api = (
        world.codex(responses_api.Text("done"))
        if host == "codex"
        else world.claude(messages_api.Text("done"))
    )
    world.write(
        "memory/decisions.md", large(12_500) + f"- The invoice service's discount key is {TOKEN}\n"
    )
    done = world.ro("--provider", host, TASK).expect()
    (request,) = map(str, api.requests)
    assert CENTS in request and "Left out" in request and TOKEN not in request
    assert len(request) < 300_000
    assert "memory/decisions.md:12503: a secret was masked" in done.err


def test_small_memory_goes_in_whole_less_placeholders(world):
    kept = (
        "# Decisions\n\n## Data\n\n- One\n  - nested\n- Two\n\n```sh\n# no heading\n\n- none\n```"
    )
    world.write(
        "memory/decisions.md", f"{kept}\n\n<!-- hint -->\n## Empty\n\n## Later\n- none yet\n-\n"
    )
    world.write(
        "memory/context.md",
        "# C\n## State\n- detected project type: general\n"
        "- project bootstrapped automatically by `ro`",
    )
    assert recalled(world) == kept


def test_a_dry_run_from_a_subfolder_has_the_memory_and_writes_nothing(world):
    world.commit(
        {"memory/decisions.md": "".join(f"- rule {n}\n" for n in range(1, 21)), "src/a.py": ""}
    )
    assert "- rule 20" in dry_run(world, TASK, cwd=world.project / "src").json["prompt"]
    assert world.git("status", "--porcelain", "--ignored") == ""


@pytest.mark.parametrize("count", [3, 1000])
def test_a_file_as_people_save_it_gives_the_same_prompt(world, count):
    path = world.write("memory/decisions.md", large(count))
    clean = recalled(world)
    path.unlink()
    path.parent.rmdir()
    world.write("Memory/Decisions.MD", "\ufeff\r\n" + large(count).replace("\n", "  \r\n"))
    assert recalled(world).replace("Memory/Decisions.MD", "memory/decisions.md") == clean


def test_other_encodings_do_not_stop_a_run(world):
    world.write("memory/a.md", "- café stays open\n".encode("latin-1"))
    world.write("memory/b.md", "- wide\n".encode("utf-16"))
    done = dry_run(world, TASK)
    assert "stays open" in done.json["prompt"]
    assert "memory/b.md: not read" in done.err and "UTF-8" in done.err


@pytest.mark.parametrize("budget", [1024, 4000, 16384])
@pytest.mark.parametrize("style", ["bullets", "ADRs"])
def test_large_memory_keeps_to_the_budget_and_says_what_is_left_out(world, style, budget):
    world.configure(f"memory:\n  budget: {budget}\n")
    world.write("memory/decisions.md", large(style=style))
    text = recalled(world)
    assert text.startswith("# Decisions\n") and CENTS in text and len(text.encode()) <= budget
    whole = text.partition("Headings left out")[0]
    sent = whole.count("\n- ") + whole.count("\n## ADR")
    assert text.endswith(
        f"{1000 - sent} less relevant entries. If you need more, search memory/decisions.md.)"
    )
    assert text.count("## ADR") == text.count("### Context") == text.count("### Consequences")


def test_what_is_left_out_is_listed_by_its_headings_the_best_matches_first(world):
    world.configure("memory:\n  budget: 4000\n")
    prose = "We weighed it for a long time. " * 20
    titles = [f"{number}. On herd {number}" for number in range(1, 13)]
    world.write("memory/decisions.md", "".join(f"## {title}\n\n{prose}\n\n" for title in titles))
    world.write("memory/context.md", "# Context\n\n## Goals\n\n- Ship in May.\n")
    whole, _, listed = recalled(world).partition("Headings left out of memory/decisions.md:")
    assert "Ship in May" in whole and "Goals" not in listed
    assert all((f"## {title}\n" in whole) != (f"- {title}\n" in listed) for title in titles)

    titles = [f"{n}. On {'invoices' if n <= 8 else 'herds'}" for n in range(1, 200)]
    world.write("memory/decisions.md", "".join(f"## {title}\n\n{prose}\n\n" for title in titles))
    text = recalled(world)
    assert text.count("On invoices") == 8 and "- 199. On herds" in text
    assert "- 1. On invoices" in text and len(text.encode()) <= 4000


@pytest.mark.parametrize(
    ("filler", "wanted"),
    [
        ("| {} | something else entirely |\n", "| 7 | invoice amounts are cents |"),
        ("Plain line {} says something else.\n", "Plain line on invoice amounts."),
        ("  - nested {} says something else\n", "  - nested invoice amounts\n    wrapped on"),
    ],
)
def test_tables_plain_lines_and_nested_lists_are_cut_under_their_head(world, filler, wanted):
    head = {"|": "| No | Rule |\n|---|---|\n", " ": "- Rules\n", "P": "## Rules\n\n"}[filler[0]]
    world.write(
        "memory/decisions.md", f"{head}{wanted}\n" + "".join(map(filler.format, range(2000)))
    )
    assert recalled(world).startswith(head + wanted)


def test_a_folder_of_adrs_is_a_source_and_each_goes_in_whole(world):
    adr = (
        "---\nstatus: accepted\n---\n\n# {}\n\nSome background.\n\n"
        "## Options\n\n- this\n- that\n\n## Outcome\n\n{}"
    )
    for number in range(300):
        world.write(
            f"docs/adr/{number:04}-x.md",
            adr.format(f"Subject {number}", CENTS if number == 7 else "Other."),
        )
    world.write(".ro/config.yaml", "memory:\n  sources: [docs/adr/]\n")
    text = recalled(world)
    assert adr.format("Subject 7", CENTS) in text and text.endswith("search docs/adr/.)")


def test_the_present_state_goes_in_whatever_the_task(world):
    world.write("memory/context.md", "## Active Constraints\n- Freeze until June.\n")
    world.write("memory/decisions.md", large())
    assert "## Active Constraints\n\n- Freeze until June." in recalled(
        world, "the invoice page tests for the team"
    )


@pytest.mark.parametrize(
    ("task", "decision"),
    [
        ("修改退款的流程", "退款必须原路返回。"),
        ("исправь расчёт доставки", "Доставка считается по весу."),
        ("सदस्यता बदलें", "सदस्यता हर महीने नवीनीकृत होती है।"),
        ("le resume du client", "Un résumé tient sur une ligne."),
        ("tidy the typescript", "TypeScript runs in strict mode."),
        ('NEAR("a" OR *) cents: -x \ud800', CENTS),
        ("the messages land in spam", "Outgoing email is signed with DKIM."),
    ],
)
def test_a_decision_is_found_in_any_script_or_wording(world, task, decision):
    world.write(
        "memory/decisions.md", f"- {decision}\n" + memory_corpus.memory([], 1000, "bullets")
    )
    assert decision in recalled(world, task)


def test_a_long_piped_log_does_not_drown_the_request(world):
    world.write("memory/decisions.md", large())
    log = "".join(
        f"{n} ERROR request from the partner API timed out in worker-{n}\n" for n in range(15_000)
    )
    assert CENTS in dry_run(world, TASK, input=log).json["prompt"]


def test_the_index_follows_an_edit_that_keeps_size_and_time(world):
    path = world.write("memory/decisions.md", large())
    before = path.stat()
    assert "March" in recalled(world)
    path.write_text(large().replace("March", "April"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "April" in recalled(world)


@pytest.mark.parametrize("kept", [0, 100, 8192])
def test_a_damaged_index_heals(world, kept):
    world.write("memory/decisions.md", large())
    before = recalled(world)
    (index,) = (world.state_dir / "cache/memory").iterdir()
    index.write_bytes(index.read_bytes()[:kept].ljust(index.stat().st_size, b"\xff"))
    assert recalled(world) == before


@pytest.mark.parametrize(
    ("link", "target"),
    [
        ("memory/a.md", "../../outside/a.md"),
        ("memory", "../outside"),
        ("docs", "../outside"),
        ("memory/a.md", "../.env"),
    ],
)
def test_a_link_out_of_the_project_or_to_its_secrets_is_not_followed(world, link, target):
    world.write("../outside/a.md", "- canary\n")
    world.write(".env", "canary\n")
    world.write(".ro/config.yaml", "memory:\n  sources: [docs]\n")
    (world.project / link).parent.mkdir(exist_ok=True)
    (world.project / link).symlink_to(target)
    done = dry_run(world, TASK)
    assert "canary" not in done.out and f"{link}: a link" in done.err


def test_only_the_user_can_name_a_source_outside_the_project(world):
    outside = world.write("../outside/a.md", "- canary\n")
    for source in ("../outside", outside, "docs/../../outside"):
        world.write(".ro/config.yaml", f"memory:\n  sources: [{source}]\n")
        assert recalled(world) == ""
    world.configure(f"memory:\n  sources: [{outside}]\n")
    assert recalled(world) == "- canary"


def test_memory_past_the_limit_is_named_and_the_rest_is_read(world):
    world.write("memory/a.md", "- x\n" * (sources.MAX_BYTES // 4 + 1))
    world.write("memory/b.md", "- small\n")
    world.write("memory/c.md", "- x\n" * (sources.MAX_LINES + 1))
    os.mkfifo(world.project / "memory/d.md")
    (passage,), (size, lines) = recall_memory(Config(world.project), TASK)
    assert passage.text == "- small" and size.startswith("memory/a.md: not read") and "8 MB" in size
    assert lines.startswith("memory/c.md: not read") and "200,000 lines" in lines


def test_a_no_break_space_after_the_marker_still_starts_an_entry(world):
    world.write("memory/decisions.md", "#\xa0Notes\n- one\n-\xa0two\n")
    assert [
        (entry["line"], entry["headings"])
        for entry in world.ro("memory", "search", "two", "--json").json
    ] == [(3, "#\xa0Notes")]


def test_a_mention_in_memory_does_not_make_claude_read_a_file_outside(world):
    api = world.claude(messages_api.Text("done"))
    world.write(
        "memory/decisions.md", f"- See @{world.write('../outside.md', 'the canary')} first.\n"
    )
    world.ro("--provider", "claude", TASK).expect()
    assert "outside.md" in str(api.requests) and "the canary" not in str(api.requests)


def test_a_task_that_may_write_is_asked_to_record_and_the_summary_shows_it(world):
    world.write("memory/decisions.md", "")
    record = responses_api.Shell("echo '- Chose cents.' >> memory/decisions.md")
    api = world.codex(responses_api.Text("done"), record, responses_api.Text("done"))
    assert "Memory updated" not in world.ro(TASK).expect().err
    assert "add it with its reason to `memory/decisions.md`" in str(api.requests)
    assert "Memory updated: memory/decisions.md" in world.ro(TASK).expect().err
    assert "add it with its reason" not in world.ro("analyze", "--dry-run", TASK).expect().out


def test_global_memory_is_small_comes_last_and_comes_once(world):
    world.write("memory/decisions.md", "- ours\n")
    for host in (".codex", ".claude"):
        world.write(world.home / host / "global_memory.md", "- mine\n")
    ours, mine = recall_memory(Config(world.project), TASK).passages
    assert ours.text == "- ours" and mine.text.endswith("they win.)\n\n- mine")
    world.write(world.home / ".claude/global_memory.md", large())
    assert CENTS in recalled(world) and len(recalled(world)) < 2200


@pytest.mark.parametrize(
    ("args", "env", "is_on"),
    [((), None, False), (("--memory-mode", "auto"), None, True), ((), "auto", True)],
)
def test_claudes_own_memory_is_on_only_in_auto_mode(world, args, env, is_on):
    api = world.claude(messages_api.Text("done"))
    world.write("memory/decisions.md", f"- {CENTS}\n")
    world.run("ro-claude", *args, TASK, env={"RO_CLAUDE_MEMORY_MODE": env}).expect()
    assert ("MEMORY.md" in str(api.requests)) == is_on
    assert CENTS in str(api.requests)
