"""A search index of memory files. It lives in the cache, and is built again when a file changes."""

import contextlib
import json
import os
import sqlite3
import zlib
from typing import Any

from ro import __version__, paths, search, secrets
from ro.memory import query
from ro.memory.entries import MAX_ENTRY_BYTES, Entry
from ro.memory.sources import Note, Sources

FORMAT = 3  # raise it when entries are cut or indexed in another way
MAX_INDEXES = 32


def _known_secrets_in(found: Sources) -> list[str]:
    """Their placeholders. A value can become a secret while the file that holds it stays as it is."""
    values = secrets.known_values()
    held = set()
    for file in found.files if values else ():
        with contextlib.suppress(OSError), open(file.path, "rb") as opened:
            data = opened.read()
            held |= {value for value in values if value.encode(errors="replace") in data}
    return sorted(map(secrets.placeholder, held))


class Index:
    def __init__(self, found: Sources, largest: int = MAX_ENTRY_BYTES) -> None:
        self._found, self._largest = found, largest
        stamps = [(file.name, file.stamp) for file in found.files]
        self._stamp = ascii([__version__, FORMAT, largest, *stamps, *_known_secrets_in(found)])
        self._name = (
            f"{zlib.crc32(ascii([file.path for file in found.files]).encode()):08x}-{largest}.db"
        )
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
        terms = search.any_of([*(query.telling(words) or words), "".join(words)])
        sql = """SELECT entry.* FROM words JOIN entry ON entry.rowid = words.rowid WHERE words MATCH ?
                 ORDER BY bm25(words, 1, 0.5) LIMIT ?"""
        found = self._entries(sql, terms, limit)
        if literal := text.strip().encode(errors="replace").decode():
            found += self._entries(
                "SELECT * FROM entry WHERE instr(lower(text), lower(?)) LIMIT ?", literal, limit
            )
        return list(dict.fromkeys(found))[:limit]

    def numbered(self, numbers: list[int]) -> list[Entry]:
        sql = "SELECT entry.* FROM json_each(?) JOIN entry ON entry.rowid = value ORDER BY key"
        return self._entries(sql, json.dumps(numbers))

    def topics_of(self, terms: list[str]) -> list[str]:
        rows = (
            self._rows("SELECT rowid FROM lexicon WHERE lexicon MATCH ?", " OR ".join(terms))
            if terms
            else []
        )
        return [f"t{number}" for (number,) in rows]

    def rarest(self, table: str, terms: list[str], most: int) -> list[str]:
        """The rarest term that occurs, and as many more as have `most` matches between them."""
        count = f"SELECT count(*) FROM {table} WHERE {table} MATCH value"
        kept: list[str] = []
        for matches, term in self._rows(
            f"SELECT ({count}), value FROM json_each(?) ORDER BY 1", json.dumps(terms)
        ):
            most -= matches
            if matches and (most >= 0 or not kept):
                kept.append(term)
        return kept

    def scores(self, table: str, term: str, weight: float) -> dict[int, float]:
        """The weighted BM25 score of each entry that has the term, by its number."""
        sql = f"SELECT rowid, -bm25({table}, 1, 0.5) * ? FROM {table} WHERE {table} MATCH ?"
        return dict(self._rows(sql, weight, term))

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
                f"{(paths.state_dir('cache', 'memory') / self._name).as_uri()}?mode=ro&immutable=1",
                uri=True,
            )
            if db.execute("SELECT stamp FROM about").fetchone() == (self._stamp,):
                return db
        return None

    def _built(self) -> sqlite3.Connection:
        from ro.memory import indexing

        db = indexing.build(self._found, self._largest, self._stamp)
        with contextlib.suppress(
            OSError, sqlite3.OperationalError
        ):  # in an agent's sandbox the cache is read-only
            folder = paths.state_dir("cache", "memory")
            indexing.save(db, folder / self._name)
            for old in sorted(folder.iterdir(), key=os.path.getmtime)[:-MAX_INDEXES]:
                old.unlink()
        return db
