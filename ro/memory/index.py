"""A search index of memory files. It lives in the cache, and is built again when a file changes."""

import contextlib
import json
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from ro import __version__, files, paths, search
from ro.memory import entries, sources
from ro.memory.entries import Entry
from ro.memory.sources import Note, Sources

MAX_TASK_CHARS = 16_000
MAX_TERMS = 64

_SCHEMA = f"""
CREATE TABLE about (stamp, notes, size);
CREATE TABLE file (name, entries);
CREATE TABLE entry (file, line, headings, text);
CREATE VIRTUAL TABLE words USING fts5(text, headings, content = '', tokenize = {search.TOKENIZER});
"""


class Index:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.stamp, notes, self.size = db.execute("SELECT * FROM about").fetchone()
        self.notes: list[Note] = [Note(*note) for note in json.loads(notes)]

    def counts(self) -> dict[str, int]:
        """How many entries each file has."""
        return dict(self._db.execute("SELECT * FROM file"))

    def newest_first(self, limit: int = -1) -> Iterator[Entry]:
        return map(Entry._make, self._db.execute("SELECT * FROM entry ORDER BY rowid DESC LIMIT ?", (limit,)))

    def containing(self, words: str, limit: int) -> list[Entry]:
        return self.ranked(words, limit)

    def ranked(self, task: str, limit: int) -> list[Entry]:
        terms = list(dict.fromkeys(search.words(task[:MAX_TASK_CHARS])))[:MAX_TERMS]
        if not terms:
            return []
        sql = """SELECT entry.* FROM (SELECT rowid, bm25(words, 1, 0.5) AS score FROM words WHERE words MATCH ?
                 ORDER BY score LIMIT ?) AS best JOIN entry ON entry.rowid = best.rowid ORDER BY score"""
        return list(map(Entry._make, self._db.execute(sql, (search.any_of(terms), limit))))


def load(found: Sources) -> Index:
    stamp = "\n".join([__version__, *(f"{source.name!a} {source.stamp}" for source in found.files)])
    path = paths.state_dir("cache", "memory") / f"{files.key_for(Path(found.files[0].path))}.db"
    with contextlib.suppress(sqlite3.DatabaseError, TypeError):
        index = Index(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True))
        if index.stamp == stamp:
            return index
    db = _build(found, stamp)
    with contextlib.suppress(OSError):
        files.write(path, db.serialize(), 0o600)
    return Index(db)


def _build(found: Sources, stamp: str) -> sqlite3.Connection:
    db = sqlite3.connect(":memory:")
    db.executescript(_SCHEMA)
    notes: list[Note] = []
    size = 0
    with db:
        for source in found.files:
            parsed = entries.parse(source.name, sources.read(source, notes))
            size += entries.size(entries.render(parsed))
            db.execute("INSERT INTO file VALUES (?, ?)", (source.name, len(parsed)))
            db.executemany("INSERT INTO entry VALUES (?, ?, ?, ?)", parsed)
            rows = ((search.indexable(entry.text), search.indexable(entry.headings)) for entry in parsed)
            db.executemany("INSERT INTO words VALUES (?, ?)", rows)
        db.execute("INSERT INTO about VALUES (?, ?, ?)", (stamp, json.dumps(notes), size))
    return db
