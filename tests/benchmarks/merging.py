"""Pairwise precision and recall of merging findings, on Martian's Code Review Bench (MIT).

RO_BENCH_DATA names a folder with findings.jsonl: rows of `change`, `tool`, `issue` and `text`.
The thresholds were chosen on the changes with even numbers only.
"""

import json
import os
import sys
from collections import defaultdict
from itertools import combinations
from pathlib import Path

from ro.fts import split_words
from ro.review import similarity
from tests.benchmarks.measuring import Row

JACCARD = 0.15


def measure():
    if not (folder := os.environ.get("RO_BENCH_DATA")):
        print(
            "merging: not measured. Set RO_BENCH_DATA to the folder that holds findings.jsonl.",
            file=sys.stderr,
        )
        return
    changes = defaultdict(list)
    for line in Path(folder, "findings.jsonl").read_text().splitlines():
        row = json.loads(line)
        changes[row["change"]].append(row)
    for part, remainders in (("tuning half", {0}), ("held-out half", {1}), ("all changes", {0, 1})):
        chosen = [rows for number, rows in changes.items() if number % 2 in remainders]
        baseline = scores(chosen, by_overlap)
        for name, method in METHODS.items():
            targets = (0.95, 0.85) if method is not by_pairs else (None, None)
            columns = zip(
                ("precision", "recall"), scores(chosen, method), baseline, targets, strict=True
            )
            for score, *figures in columns:
                yield Row(f"{name}, {part}: {score}", *figures, unit="", at_least=True)


def scores(changes, method):
    found = right = wanted = 0
    for rows in changes:
        same = {(a, b) for a, b in pairs(rows) if rows[a]["issue"] == rows[b]["issue"]}
        merged = method([row["text"] for row in rows], [row["tool"] for row in rows])
        found, right, wanted = found + len(merged), right + len(merged & same), wanted + len(same)
    return right / found, right / wanted


def pairs(items):
    return combinations(range(len(items)), 2)


def by_overlap(texts, tools):
    sets = [set(split_words(text)) for text in texts]
    return {
        (a, b)
        for a, b in pairs(texts)
        if len(sets[a] & sets[b]) >= JACCARD * len(sets[a] | sets[b])
    }


def by_groups(texts, tools):
    return {
        pair
        for group in similarity.group_by_defect(texts, tools)
        for pair in combinations(group, 2)
    }


def by_text_alone(texts, tools):
    return by_groups(texts, ())


def by_pairs(texts, tools):
    return {
        (a, b)
        for a, b in pairs(texts)
        if similarity.likeness(texts[a], texts[b]) >= similarity.SAME_DEFECT
    }


METHODS = {
    "Merging": by_groups,
    "Merging by text alone": by_text_alone,
    "Recognising a rewording": by_pairs,
}
