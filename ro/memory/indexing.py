"""Building the index that index.py reads."""

import json
import re
import sqlite3
from collections import defaultdict
from pathlib import Path

from ro import files, search
from ro.memory import entries, sources
from ro.memory.sources import Note, Sources

_SCHEMA = f"""
CREATE TABLE about (notes, size, stamp);
CREATE TABLE file (name, entries);
CREATE TABLE entry (file, line, headings, text);
CREATE INDEX entry_by_file ON entry (file);
CREATE VIRTUAL TABLE words USING fts5(text, headings, content = '', tokenize = {search.TOKENIZER});
CREATE VIRTUAL TABLE lexicon USING fts5(words, content = '', tokenize = {search.TOKENIZER});
CREATE VIRTUAL TABLE topics USING fts5(numbers, content = '');
"""
_HUMP = re.compile("[a-z][A-Z][a-z]")


def build(found: Sources, largest: int, stamp: str) -> sqlite3.Connection:
    db = sqlite3.connect(":memory:")
    db.executescript(_SCHEMA)
    notes: list[Note] = []
    size = 0
    with db:
        for source in found.files:
            parsed = entries.parse(source.name, sources.read(source, notes), largest)
            size += entries.size(entries.render(parsed))
            name = Path(source.name).stem
            above = {headings: _indexable(f"{name} {headings}") for headings in {entry.headings for entry in parsed}}
            db.execute("INSERT INTO file VALUES (?, ?)", (source.name, len(parsed)))
            db.executemany("INSERT INTO entry VALUES (?, ?, ?, ?)", parsed)
            db.executemany("INSERT INTO words VALUES (?, ?)", ((_indexable(e.text), above[e.headings]) for e in parsed))
        db.execute("INSERT INTO words (words) VALUES ('optimize')")
        _label_topics(db)
        db.execute("INSERT INTO about VALUES (?, ?, ?)", (json.dumps(notes), size, stamp))
    return db


def _indexable(text: str) -> str:
    """Its words, and those like GitHub unsplit too, since people type them in lower case."""
    unsplit = [word.lower() for word in text.split() if _HUMP.search(word)] if _HUMP.search(text) else []
    return search.indexable(" ".join([text, *unsplit]))


def _label_topics(db: sqlite3.Connection) -> None:
    lines = files.read_text(Path(__file__).with_name("topics.txt")).splitlines()
    labels = defaultdict(list)
    for number, line in enumerate(line for line in lines if not line.startswith("#")):
        joined = line.replace("-", "")
        db.execute("INSERT INTO lexicon (rowid, words) VALUES (?, ?)", (number, joined))
        terms = search.any_of(f"{line} {joined}".split())
        for (entry,) in db.execute("SELECT rowid FROM words WHERE words MATCH ?", (terms,)):
            labels[entry].append(f"t{number}")
    ids = [entry for (entry,) in db.execute("SELECT rowid FROM entry ORDER BY rowid")]
    db.executemany("INSERT INTO topics (rowid, numbers) VALUES (?, ?)", ((n, " ".join(labels[n])) for n in ids))
