"""A search index of memory files. It lives in the cache, and is built again when a file changes."""

import contextlib
import json
import os
import sqlite3
import zlib
from collections.abc import Sequence
from typing import Any

from ro import __version__, files, paths, search
from ro.memory import query
from ro.memory.entries import Entry
from ro.memory.sources import Note, Sources

FORMAT = 1  # raise it when entries are cut or indexed in another way
MAX_INDEXES = 32
MAX_SCORED = 4000  # matches; past it, the commonest words of a task are dropped

# How much a match counts, beside one on a word of the request.
TOPIC_WEIGHT = 0.8
STEM_WEIGHT = 0.4
OTHER_WEIGHT = 0.3


class Index:
    def __init__(self, found: Sources) -> None:
        self._found = found
        self._stamp = ascii([__version__, FORMAT, *((file.name, file.stamp) for file in found.files)])
        self._name = f"{zlib.crc32(ascii([file.path for file in found.files]).encode()):08x}.db"
        self._db = self._stored() or self._built()
        notes, self.size = self._rows("SELECT notes, size FROM about")[0]
        self.notes = [Note(*note) for note in json.loads(notes)]

    def counts(self) -> dict[str, int]:
        """How many entries each file has."""
        return dict(self._rows("SELECT * FROM file"))

    def newest_first(self, limit: int = -1) -> list[Entry]:
        return self._entries("SELECT * FROM entry ORDER BY rowid DESC LIMIT ?", limit)

    def first_of(self, file: str, limit: int) -> list[Entry]:
        sql = "SELECT * FROM entry WHERE file = ? ORDER BY rowid LIMIT ?"
        return self._entries(sql, file, limit)

    def containing(self, text: str, limit: int) -> list[Entry]:
        """For a person's search: the best matches for its words, then whatever holds it as a part of a word."""
        words = search.words(text)[: query.MAX_WORDS]
        words = [*(query.telling(words) or words), "".join(words)] if words else []
        literal = text.strip().encode(errors="replace").decode()
        found = self._best([("words", search.any_of(words), 1)], limit)
        found += self._entries("SELECT * FROM entry WHERE instr(lower(text), lower(?)) LIMIT ?", literal, limit)
        return list(dict.fromkeys(found))[:limit]

    def ranked(self, task: str, limit: int) -> list[Entry]:
        """The entries that share words or subjects with a task, best first."""
        asked = query.for_task(task)
        words = [f'"{word}"' for word in dict.fromkeys(asked.words + asked.joined)]
        topics = self._rows("SELECT rowid FROM lexicon WHERE lexicon MATCH ?", " OR ".join(words)) if words else []
        searches = [
            ("words", words, 1, MAX_SCORED),
            ("topics", [f"t{number}" for (number,) in topics], TOPIC_WEIGHT, MAX_SCORED // 2),
            ("words", [f'"{stem}"*' for stem in dict.fromkeys(asked.stems)], STEM_WEIGHT, MAX_SCORED // 4),
            ("words", [f'"{word}"' for word in asked.others], OTHER_WEIGHT, MAX_SCORED // 4),
        ]
        return self._best([(table, self._rarest(table, terms, most), w) for table, terms, w, most in searches], limit)

    def _rarest(self, table: str, terms: list[str], most: int) -> str:
        """A query for as many of the terms as have `most` matches between them, rarest first."""
        sql = (
            f"SELECT (SELECT count(*) FROM {table} WHERE {table} MATCH value) AS n, value FROM json_each(?) ORDER BY n"
        )
        kept = []
        for matches, term in self._rows(sql, json.dumps(terms)):
            most -= matches
            if matches and most >= 0:
                kept.append(term)
        return " OR ".join(kept)

    def _best(self, searches: Sequence[tuple[str, str, float]], limit: int) -> list[Entry]:
        if not (searches := [found for found in searches if found[1]]):
            return []
        scores = " UNION ALL ".join(
            f"SELECT rowid AS id, {weight} * bm25({table}, 1, 0.5) AS score FROM {table} WHERE {table} MATCH ?"
            for table, _, weight in searches
        )
        sql = f"""WITH scores AS MATERIALIZED ({scores}),
                  best AS (SELECT id, sum(score) AS total FROM scores GROUP BY id ORDER BY total, id DESC LIMIT ?)
                  SELECT entry.* FROM best JOIN entry ON entry.rowid = id ORDER BY total, id DESC"""
        return self._entries(sql, *(terms for _, terms, _ in searches), limit)

    def _entries(self, sql: str, *values: object) -> list[Entry]:
        return list(map(Entry._make, self._rows(sql, *values)))

    def _rows(self, sql: str, *values: object) -> list[Any]:
        try:
            return self._db.execute(sql, values).fetchall()
        except sqlite3.DatabaseError:  # damaged further in than its first page
            self._db = self._built()
            return self._db.execute(sql, values).fetchall()

    def _stored(self) -> sqlite3.Connection | None:
        with contextlib.suppress(OSError, sqlite3.DatabaseError):
            # It is only ever replaced whole, so readers need no lock.
            db = sqlite3.connect(
                f"{(paths.state_dir('cache', 'memory') / self._name).as_uri()}?mode=ro&immutable=1", uri=True
            )
            if db.execute("SELECT stamp FROM about").fetchone() == (self._stamp,):
                return db
        return None

    def _built(self) -> sqlite3.Connection:
        from ro.memory import indexing

        db = indexing.build(self._found, self._stamp)
        with contextlib.suppress(OSError):  # in an agent's sandbox the cache is read-only
            folder = paths.state_dir("cache", "memory")
            (folder / self._name).unlink(missing_ok=True)
            files.write(folder / self._name, db.serialize(), 0o600)
            for old in sorted(folder.iterdir(), key=os.path.getmtime)[:-MAX_INDEXES]:
                old.unlink()
        return db
