"""How well skills are chosen, beside two baselines, and what choosing costs.

The public skills are not ours to ship: set RO_BENCH_DATA to the folder with skills.jsonl and
tasks.jsonl.
One model wrote both our tasks and ro/topics.txt, which flatters what is offered.
"""

import json
import os
import random
import re
import sqlite3
import statistics
import sys
from pathlib import Path

from ro import fts
from tests.benchmarks.measuring import Row
from tests.support.world import World

OUR_TASKS = Path(__file__).with_name("skills_tasks")
DRAWS = 5  # of the installed skills, for each task, where not all are installed
CHOOSE = str(Path(__file__).with_name("_skills_draws.py"))
TIME = str(Path(__file__).with_name("_skills_timing.py"))


def measure():
    if not (data := os.environ.get("RO_BENCH_DATA")):
        print(
            "skills: not measured. Set RO_BENCH_DATA to the folder with skills.jsonl.",
            file=sys.stderr,
        )
        return
    skills = {row["name"]: row["description"] for row in rows(Path(data, "skills.jsonl"))}
    sets = {
        "public tasks": rows(Path(data, "tasks.jsonl")),
        "our tuning half": rows(OUR_TASKS / "tuning.jsonl"),
        "our set-aside half": rows(OUR_TASKS / "set_aside.jsonl"),
    }
    with World() as world:
        yield from cost(world, skills)
        place(world, skills)
        for title, tasks in sets.items():
            for size in (len(skills), 100, 10):
                yield from quality(world, skills, tasks, size, f"Skills, {title}, {size} installed")


def rows(file):
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]


def place(world, skills):
    for name, description in skills.items():
        text = (
            f"---\nname: {name}\ndescription: {json.dumps(description, ensure_ascii=False)}\n---\n"
        )
        world.write(
            world.data_dir / "plugins" / name / "SKILL.md", text + "A line of advice.\n" * 350
        )


def cost(world, skills):
    def milliseconds(task):
        runs = [world.run("python", "-P", TIME, input=task).expect().out for _ in range(8)]
        return 1000 * statistics.median(map(float, runs[1:]))

    task = "speed up the slow postgres query behind the orders page"
    yield Row("Choosing among no plugins, with imports", milliseconds(task))
    place(world, dict(list(skills.items())[:500]))
    yield Row("Choosing among 500 plugins, with imports", milliseconds(task))
    yield Row(
        "The same for a 300 KB task",
        milliseconds(" ".join(skills.values())[:300_000].ljust(300_000)),
    )


def trials(skills, tasks, size):
    """Each task with random skills installed, among them one that is right for it."""
    if size == len(skills):
        return [(task, list(skills)) for task in tasks]
    chance, made = random.Random(size), []
    for task in tasks * DRAWS:
        right = [chance.choice(task["relevant"])] if task["relevant"] else []
        others = chance.sample([name for name in skills if name not in right], size - len(right))
        made.append((task, sorted(right + others)))
    return made


def quality(world, skills, tasks, size, title):
    cases = trials(skills, tasks, size)
    asked = json.dumps([(task["task"], installed) for task, installed in cases])
    chosen = [
        json.loads(line)
        for line in world.run("python", "-P", CHOOSE, input=asked).expect().out.splitlines()
    ]
    loaded = [names for names, _, _ in chosen]
    shown = [names + offered for names, offered, _ in chosen]
    described = [names + offered for names, _, offered in chosen]
    by_name = [by_folder_name(task["task"], installed) for task, installed in cases]
    by_bm25 = [
        best_three(task["task"], {name: skills[name] for name in installed})
        for task, installed in cases
    ]

    def right(picks, kind=None):
        pairs = zip(cases, picks, strict=True)
        judged = [
            (task, names)
            for (task, _), names in pairs
            if task["relevant"] and kind in (None, task.get("kind"))
        ]
        return statistics.mean(bool(set(task["relevant"]) & set(names)) for task, names in judged)

    def needless(picks):
        return statistics.mean(
            bool(names)
            for (task, _), names in zip(cases, picks, strict=True)
            if not task["relevant"]
        )

    def goal(value):
        return value if size == len(skills) and "public" in title else None

    yield Row(
        f"{title}: right one loaded or offered (bm25's three)",
        right(shown),
        right(by_bm25),
        0.9 if size == len(skills) and "set-aside" in title else goal(0.95),
        "",
        True,
    )
    yield Row(f"{title}: the same, without those only named", right(described), None, None, "")
    yield Row(
        f"{title}: right one loaded (folder names)",
        right(loaded),
        right(by_name),
        goal(0.75),
        "",
        True,
    )
    yield Row(
        f"{title}: loads when none is needed (folder names)",
        needless(loaded),
        needless(by_name),
        None,
        "",
    )
    if goal(True):
        yield Row(f"{title}: loads when none is needed", needless(loaded), None, 0.05, "")
    if size == len(skills) and "kind" in tasks[0]:
        for kind in ("direct", "paraphrased"):
            yield Row(
                f"{title}: {kind} only, loaded or offered",
                right(shown, kind),
                right(by_bm25, kind),
                None,
                "",
            )
            yield Row(
                f"{title}: {kind} only, loaded", right(loaded, kind), right(by_name, kind), None, ""
            )


def by_folder_name(task, installed):
    """The first three skills with a word of their name in the task: Codex-OS's general rule."""
    words = set(re.findall(r"[a-z0-9]{3,}", task.lower())) - {
        "helper",
        "plugin",
        "skill",
        "tool",
        "tools",
    }
    return [name for name in installed if words.intersection(re.split("[-_]", name))][:3]


def best_three(task, skills):
    with sqlite3.connect(":memory:") as db:
        db.execute("CREATE VIRTUAL TABLE skills USING fts5(name, description, tokenize = porter)")
        db.executemany("INSERT INTO skills VALUES (?, ?)", skills.items())
        query = "SELECT name FROM skills WHERE skills MATCH ? ORDER BY rank LIMIT 3"
        return [name for (name,) in db.execute(query, (fts.match_any(fts.split_words(task)),))]
