"""Building the index that index.py reads."""

import contextlib
import json
import os
import re
import sqlite3
from pathlib import Path

from ro import search
from ro.memory import entries, sources
from ro.memory.sources import Note, Source, Sources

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
    with db:
        size = sum(_add_file(db, source, largest, notes) for source in found.files)
        db.execute("INSERT INTO words (words) VALUES ('optimize')")
        _label_topics(db)
        db.execute("INSERT INTO about VALUES (?, ?, ?)", (json.dumps(notes), size, stamp))
    return db


def _add_file(db: sqlite3.Connection, source: Source, largest: int, notes: list[Note]) -> int:
    """Returns the bytes that the whole file would take in a prompt."""
    parsed = entries.parse(source.name, sources.read(source, notes), largest)
    size, name = entries.size(entries.render(parsed)), Path(source.name).stem
    above = {
        headings: _indexable(f"{name} {headings}")
        for headings in {entry.headings for entry in parsed}
    }
    db.execute("INSERT INTO file VALUES (?, ?)", (source.name, len(parsed)))
    db.executemany("INSERT INTO entry VALUES (?, ?, ?, ?)", parsed)
    db.executemany(
        "INSERT INTO words VALUES (?, ?)", ((_indexable(e.text), above[e.headings]) for e in parsed)
    )
    return size


def _indexable(text: str) -> str:
    """Its words, and those like GitHub unsplit too, since people type them in lower case."""
    unsplit = (
        [word.lower() for word in text.split() if _HUMP.search(word)] if _HUMP.search(text) else []
    )
    return search.indexable(" ".join([text, *unsplit]))


def _label_topics(db: sqlite3.Connection) -> None:
    (count,) = db.execute("SELECT count(*) FROM entry").fetchone()
    labels = [""] * count
    for number, line in enumerate(search.topics()):
        joined = line.replace("-", "")
        db.execute("INSERT INTO lexicon (rowid, words) VALUES (?, ?)", (number, joined))
        terms = search.any_of(f"{line} {joined}".split())
        for (entry,) in db.execute("SELECT rowid FROM words WHERE words MATCH ?", (terms,)):
            labels[entry - 1] += f" t{number}"
    db.executemany("INSERT INTO topics (rowid, numbers) VALUES (?, ?)", enumerate(labels, 1))


def save(db: sqlite3.Connection, file: Path) -> None:
    """Replace `file` all at once. Page by page, since a serialised copy would triple the memory."""
    draft = file.with_name(f".{os.urandom(6).hex()}.tmp")
    draft.touch(0o600)
    try:
        with contextlib.closing(sqlite3.connect(draft)) as copy:
            copy.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF")
            db.backup(copy)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
