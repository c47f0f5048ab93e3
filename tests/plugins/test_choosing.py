from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ro import paths
from ro.config.layers import Config
from ro.plugins import ranking
from ro.plugins.selection import select_plugins
from ro.plugins.term_index import TermIndex
from ro.runs.requests import TaskRequest
from ro.tasks.prompt import build_prompt
from tests.plugins.making import everything, skill

CODE = "".join(f"x{number} = 1\n" for number in range(40))


def add(world, name, *args, **options):
    return world.write(f"plugins/{name}/SKILL.md", skill(name, *args, **options))


def names(world, task, *named):
    choice = select_plugins(Config(world.project), task, named)
    return [pick.name for pick in choice.loaded], list(choice.offer.lines)


def dry_run(world, *args):
    return world.ro("--dry-run", "--json", *args).expect().json


@pytest.mark.parametrize(
    ("task", "loaded"),
    [
        ("upgrade jquery", []),
        ("capitalize the title", []),
        ("write a story about terror", []),
        ("set debug to false", []),
        ("rename the sql variable to text", []),
        ("debug this", ["debug-helper"]),
        (f"fix the typo\n\n{CODE}\ndef main():\n    debug(traceback)", []),
        (f"import debug, traceback\n{CODE}fix the typo", []),
        (f"Debug this:\n{CODE}", ["debug-helper"]),
        ("slow postgres select", ["sql-helper"]),
        ("find the bug behind this traceback", ["debug-helper"]),
        ("design a REST API for bookings", ["api-designer"]),
    ],
)
def test_the_shipped_plugins_load_for_their_subject_only(world, task, loaded):
    for file in (paths.shipped_dir() / "plugins").glob("*/SKILL.md"):
        world.write(f"plugins/{file.parent.name}/SKILL.md", file.read_bytes())
    assert names(world, task)[0] == loaded


def test_a_skill_reaches_the_prompt_whole_and_as_text(world):
    body = "\n".join(f"Rule {number}: {{{{ x }}}} {{% y %}}\n---" for number in range(200))
    file = add(world, "zebra", body=body)
    other = add(
        world, "stables", "Muck out stables, brush ponies and count herds of goats.", "Never sent."
    )
    before = everything(world)
    found = dry_run(world, "tune the zebra herds")
    assert (found["plugins_loaded"], found["plugins_offered"]) == (["zebra"], ["stables"])
    assert (
        body in found["prompt"]
        and str(file.parent) in found["prompt"]
        and str(other) in found["prompt"]
    )
    assert "Never sent." not in found["prompt"] and everything(world) == before


def test_three_load_and_the_rest_are_offered_but_named_ones_always_load(world):
    for number in range(12):
        add(world, f"zebra-herds-{number}", "Tune zebra herds on the savanna.")
    assert [len(picks) for picks in names(world, "tune zebra herds on the savanna")] == [3, 9]
    named = [f"zebra-herds-{number}" for number in range(4)]
    assert dry_run(world, "--plugin", ",".join(named), "anything else")["plugins_loaded"] == named
    assert (
        "Did you mean" in world.ro("--dry-run", "--plugin", "zebra-herd-1", "a task").expect(2).err
    )


def test_manual_skills_are_never_chosen(world):
    add(world, "zebra", more="disable-model-invocation: true\n")
    add(world, "herds")
    world.write("plugins/herds/agents/openai.yaml", "policy:\n  allow_implicit_invocation: false\n")
    assert names(world, "tune zebra herds") == ([], [])
    assert names(world, "", "Zebra", "herds") == (["zebra", "herds"], [])
    world.write("plugins/herds/agents/openai.yaml", "policy:\n  allow_implicit_invocation: true\n")
    assert names(world, "tune zebra herds") == (["herds"], [])


def test_a_long_body_is_cut_at_a_line_and_says_where_the_rest_is(world):
    long = add(world, "long", body="Ünïcode rule.\n" * 20_000)
    add(world, "short", body="All of it.")
    cut, whole = select_plugins(Config(world.project), "", ["long", "short"]).loaded
    assert whole.body == "All of it." and 48_000 < len(cut.body.encode()) < 50_000
    assert "rule.\n\n[" in cut.body and str(long) in cut.body


def test_the_projects_own_wins_and_broken_ones_are_named_and_skipped(world):
    for name in ("zebra", "broken"):
        world.write(world.data_dir / f"plugins/{name}/SKILL.md", skill(name, body="The user's."))
    add(world, "zebra", body="The project's.")
    world.write("plugins/broken/SKILL.md", skill("[broken"))
    world.write("plugins/binary/SKILL.md", b"\0\xff")
    world.write("plugins/not-a-skill/index.js", "")
    add(world, "hidden", body="\U000e0041")
    (world.project / "plugins/linked").symlink_to(
        world.write(world.base / "out/SKILL.md", skill("linked")).parent
    )
    choice = select_plugins(Config(world.project), "tune zebra herds", ["broken", "hidden"])
    assert [pick.body for pick in choice.loaded] == [
        "The user's.",
        "The project's.",
    ] and not choice.offer.lines
    assert [note.split("`")[1] for note in choice.notes] == ["binary", "broken", "hidden", "linked"]


def test_a_folder_that_moves_out_of_the_project_is_no_longer_used(world):
    folder = add(world, "zebra").parent
    assert names(world, "tune zebra herds")[0] == ["zebra"]
    folder.symlink_to(folder.rename(world.base / "out"))
    assert names(world, "tune zebra herds") == names(world, "herds") == ([], [])


def test_the_index_follows_edits_heals_and_spares_the_yaml_import(world):
    add(world, "one")
    assert names(world, "tune zebra herds")[0] == ["one"]
    add(world, "one", '"Tune llama packs."')  # quoted, so that reading it takes YAML
    assert names(world, "tune llama packs")[0] == ["one"]
    for damage in ("{", "[]", "\0"):
        for cache in (world.state_dir / "cache").glob("plugins-*"):
            cache.write_text(damage)
        assert names(world, "tune llama packs")[0] == ["one"]
    imported = (
        world.ro("--dry-run", "tune llama packs", env={"PYTHONPROFILEIMPORTTIME": "1"}).expect().err
    )
    assert "ro.plugins.index" in imported and "ruamel" not in imported


@pytest.mark.parametrize(
    ("description", "task"),
    [
        ("Настройка базы данных.", "настройка базы данных"),
        ("データベースの最適化", "データベースを最適化して"),
    ],
)
def test_any_script_matches(world, description, task):
    add(world, "one", description)
    assert names(world, task)[0] == ["one"]


def test_a_request_is_found_before_or_after_a_long_paste(world):
    add(world, "zebra")
    paste = Path(__file__).with_name("test_frontmatter.py").read_text() * 100
    assert (
        names(world, f"Tune the zebra herds.\n{paste}")[0]
        == names(world, f"{paste}\ntune zebra herds")[0]
        == ["zebra"]
    )
    assert names(world, paste)[0] == []


@given(st.text(), st.lists(st.text(), max_size=5))
def test_any_text_ranks_each_skill_once(tmp_path_factory, task, descriptions):
    skills = {
        f"s{at}": ranking.extract_terms("", f"{text} {task * (at % 2)}")
        for at, text in enumerate(descriptions)
    }
    cache_file = tmp_path_factory.getbasetemp() / "terms.json"
    ranked = ranking.SkillRanking(task, TermIndex(skills, cache_file))
    plausible = ranked.list_plausible()
    assert len(set(plausible)) == len(plausible)
    assert all(match.words and match.name in plausible for match in ranked.list_confident())


def offer_text(found):
    return found["prompt"].partition("# Skills on offer\n\n")[2].partition("\n\n# Task")[0]


def test_every_skill_is_offered_while_short_lines_fit(world):
    for number in range(90):
        add(world, f"skill-{number}", "Überwacht die Herden. " * 30)
    found = dry_run(world, "say hello")
    text = offer_text(found)
    assert len(found["plugins_offered"]) == text.count(": Überwacht die Herden.") == 90
    assert len(text.encode()) <= 8192 and f"{world.project}/plugins/NAME/SKILL.md" in text


def test_past_that_the_best_are_offered_with_a_list_of_all(world):
    for number in range(400):
        add(world, f"looking-after-herd-{number}", f"Tune the zebra herds of plain {number}. " * 4)
    add(world, "accessibility", "Audit pages against WCAG.")
    add(world, "wcag-forms", "Label inputs for a WCAG audit.")
    add(world, "private", more="disable-model-invocation: true\n")
    # One shares a topic with the task, and the other is like it.
    found = dry_run(world, "blind shoppers are stuck")
    assert found["plugins_loaded"] == []
    assert found["plugins_offered"] == ["accessibility", "wcag-forms"]
    [listing] = (world.state_dir / "cache/skill-lists").glob("*/*")
    assert f"All 402 skills are described in {listing}" in offer_text(found)
    assert "private" not in listing.read_text()

    add(world, "llama", "Shear llamas.")
    found = dry_run(world, "count the zebra herds")
    assert 7500 < len(offer_text(found).encode()) <= 8192
    assert all(f"\n- {name}" in offer_text(found) for name in found["plugins_offered"])
    assert f"llama: Shear llamas. ({world.project}/plugins/llama/SKILL.md)" in listing.read_text()


def test_none_turns_the_choice_off_and_the_setting_caps_the_offer(world):
    for name in ("zebra", "zebra-foals", "zebra-mares"):
        add(world, name)
    assert "zebra-" not in dry_run(world, "--plugin", "none", "tune zebra herds")["prompt"]
    assert names(world, "tune zebra herds", "none") == ([], [])
    assert names(world, "tune zebra herds", "None", "zebra") == (["zebra"], [])
    world.configure("plugins: {load: 0, offer: 1}\n")
    assert names(world, "zebra foals") == ([], ["zebra-foals"])
    world.configure("plugins: {load: 0, offer: 0}\n")
    assert "Skills on offer" not in dry_run(world, "zebra foals")["prompt"]


def test_a_skills_steps_that_wait_for_a_person_yield_unless_one_is_there(world):
    add(world, "zebra", body="Wait for the user's approval.")
    for is_attended in (False, True):
        task = TaskRequest("tune zebra herds", is_attended=is_attended)
        part = build_prompt(Config(world.project), task).parts[-1]
        assert part.title == "Skill: zebra"
        assert ("Nobody can answer" in part.text) != is_attended
