"""A full-text index of memory files. It lives in the cache, and is rebuilt when a file changes."""

import contextlib
import json
import os
import re
import sqlite3
import zlib
from collections import Counter
from pathlib import Path
from typing import Any, Literal

from ro import __version__, fts, masking, paths
from ro.memory import entries, headings, sources
from ro.memory.entries import MAX_ENTRY_BYTES, MemoryEntry
from ro.memory.sources import MemoryFile, MemoryFiles, MemoryProblem

FORMAT = 4  # raise it when entries are split or indexed in another way
MAX_INDEXES = 32

# `words` and `topics` have a row for each `entry`, with the same rowid. `lexicon` has one for each
# line of topics.txt, and `topics` labels an entry "t12" if it has a word of line 12.
_SCHEMA = f"""
CREATE TABLE about (notes, size, heading_bytes, stamp);
CREATE TABLE file (name, entries);
CREATE TABLE entry (file, line, headings, text);
CREATE TABLE heading (file, title, entries);
CREATE INDEX entry_by_file ON entry (file);
CREATE VIRTUAL TABLE words USING fts5(text, headings, content = '', tokenize = {fts.TOKENIZER});
CREATE VIRTUAL TABLE lexicon USING fts5(words, content = '', tokenize = {fts.TOKENIZER});
CREATE VIRTUAL TABLE topics USING fts5(numbers, content = '');
"""
_CAMEL_HUMP = re.compile("[a-z][A-Z][a-z]")

SearchTable = Literal["words", "topics"]


class MemoryIndex:
    """The entries of some memory files. An entry's id is its rowid, so a later one is newer."""

    def __init__(self, found: MemoryFiles, max_entry_bytes: int = MAX_ENTRY_BYTES) -> None:
        self._found = found
        self._max_entry_bytes = max_entry_bytes
        stamps = [(file.name, file.stamp) for file in found.files]
        held_secrets = _find_known_secrets(found)
        self._stamp = ascii([__version__, FORMAT, max_entry_bytes, *stamps, *held_secrets])
        checksum = zlib.crc32(ascii([file.path for file in found.files]).encode())
        self._file_name = f"{checksum:08x}-{max_entry_bytes}.db"
        self._db = self._open_cached() or self._rebuild()
        problems, size, heading_bytes, _ = self._query("SELECT * FROM about")[0]
        self.problems = [MemoryProblem(*problem) for problem in json.loads(problems)]
        self.size: int = size  # the bytes that all the entries would take in a prompt
        self.heading_bytes: int = heading_bytes  # and that a list of all their headings would

    def count_by_file(self) -> dict[str, int]:
        """Return how many entries each file has."""
        return dict(self._query("SELECT * FROM file"))

    def list_newest(self, limit: int = -1, max_chars: int = 2**31) -> list[MemoryEntry]:
        """Return the last `limit` entries, less those that are too long."""
        sql = """SELECT * FROM (SELECT * FROM entry ORDER BY rowid DESC LIMIT ?)
                 WHERE length(text) <= ?"""
        return self._query_entries(sql, limit, max_chars)

    def list_newest_headings(self, limit: int) -> list[tuple[str, str, int]]:
        """Return the file, the title and the number of entries of the last headings."""
        return self._query("SELECT * FROM heading ORDER BY rowid DESC LIMIT ?", limit)

    def list_in_file(self, file: str, limit: int) -> list[MemoryEntry]:
        sql = "SELECT * FROM entry WHERE file = ? ORDER BY rowid LIMIT ?"
        return self._query_entries(sql, file, limit)

    def list_by_ids(self, entry_ids: list[int]) -> list[MemoryEntry]:
        # CROSS keeps the ids as the outer loop, and so their order, with no sorting of the texts.
        sql = "SELECT entry.* FROM json_each(?) CROSS JOIN entry ON entry.rowid = value"
        return self._query_entries(sql, json.dumps(entry_ids))

    def find_by_words(self, words: list[str], limit: int) -> list[MemoryEntry]:
        """Return the entries that have any of these words, best first."""
        sql = """SELECT entry.* FROM words JOIN entry ON entry.rowid = words.rowid
                 WHERE words MATCH ? ORDER BY bm25(words, 1, 0.5) LIMIT ?"""
        return self._query_entries(sql, fts.match_any(words), limit)

    def find_by_substring(self, text: str, limit: int) -> list[MemoryEntry]:
        sql = "SELECT * FROM entry WHERE instr(lower(text), lower(?)) LIMIT ?"
        return self._query_entries(sql, text, limit)

    def find_topics(self, words: list[str]) -> list[str]:
        """Return the labels of the topics that these words belong to, as terms for `topics`."""
        if not words:
            return []
        sql = "SELECT rowid FROM lexicon WHERE lexicon MATCH ?"
        return [f"t{number}" for (number,) in self._query(sql, fts.match_any(words))]

    def keep_rarest(self, table: SearchTable, terms: list[str], max_matches: int) -> list[str]:
        """Return the rarest terms that occur, up to `max_matches` in all, and at least one."""
        count = f"SELECT count(*) FROM {table} WHERE {table} MATCH value"
        sql = f"SELECT ({count}), value FROM json_each(?) ORDER BY 1"
        kept: list[str] = []
        total = 0
        for matches, term in self._query(sql, json.dumps(terms)):
            total += matches
            if matches and (total <= max_matches or not kept):
                kept.append(term)
        return kept

    def score_term(self, table: SearchTable, term: str, weight: float) -> dict[int, float]:
        """Return the weighted BM25 score of each entry that has the term, by the entry's id."""
        sql = f"SELECT rowid, -bm25({table}, 1, 0.5) * ? FROM {table} WHERE {table} MATCH ?"
        return dict(self._query(sql, weight, term))

    def _query_entries(self, sql: str, *values: object) -> list[MemoryEntry]:
        return list(map(MemoryEntry._make, self._query(sql, *values)))

    def _query(self, sql: str, *values: object) -> list[Any]:
        try:
            return self._db.execute(sql, values).fetchall()
        except sqlite3.DatabaseError:  # damaged further in than its first page
            self._db = self._rebuild()
            return self._db.execute(sql, values).fetchall()

    def _open_cached(self) -> sqlite3.Connection | None:
        with contextlib.suppress(OSError, sqlite3.DatabaseError):
            path = paths.state_dir("cache", "memory") / self._file_name
            # It is only ever replaced whole, so readers need no lock.
            db = sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable=1", uri=True)
            if db.execute("SELECT stamp FROM about").fetchone() == (self._stamp,):
                return db
        return None

    def _rebuild(self) -> sqlite3.Connection:
        db = _build_database(self._found, self._max_entry_bytes, self._stamp)
        # In an agent's sandbox the cache is read-only.
        with contextlib.suppress(OSError, sqlite3.OperationalError):
            folder = paths.state_dir("cache", "memory")
            _save_database(db, folder / self._file_name)
            for old in sorted(folder.iterdir(), key=os.path.getmtime)[:-MAX_INDEXES]:
                old.unlink()
        return db


def _find_known_secrets(found: MemoryFiles) -> list[str]:
    """Return the placeholders of the known secret values that these files hold.

    They are part of the stamp, since a value can become a secret while its file stays the same.
    """
    values = masking.known_values()
    if not values:
        return []
    held = set()
    for file in found.files:
        with contextlib.suppress(OSError), open(file.path, "rb") as opened:
            data = opened.read()
            held |= {value for value in values if value.encode(errors="replace") in data}
    return sorted(map(masking.make_placeholder, held))


def _build_database(found: MemoryFiles, max_entry_bytes: int, stamp: str) -> sqlite3.Connection:
    db = sqlite3.connect(":memory:")
    db.executescript(_SCHEMA)
    problems: list[MemoryProblem] = []
    size = 0
    with db:
        for file in found.files:
            parsed = sources.read_entries(file, problems, max_entry_bytes)
            size += entries.count_bytes(entries.render_entries(parsed))
            _insert_entries(db, file, parsed)
        db.execute("INSERT INTO words (words) VALUES ('optimize')")
        _label_topics(db)
        listed = headings.render_list(db.execute("SELECT file, title FROM heading"))
        about = (json.dumps(problems), size, entries.count_bytes(listed), stamp)
        db.execute("INSERT INTO about VALUES (?, ?, ?, ?)", about)
    return db


def _insert_entries(db: sqlite3.Connection, file: MemoryFile, parsed: list[MemoryEntry]) -> None:
    stem = Path(file.name).stem
    distinct_headings = {entry.headings for entry in parsed}
    heading_words = {text: _words_to_index(f"{stem} {text}") for text in distinct_headings}
    word_rows = ((_words_to_index(entry.text), heading_words[entry.headings]) for entry in parsed)
    db.execute("INSERT INTO file VALUES (?, ?)", (file.name, len(parsed)))
    db.executemany("INSERT INTO entry VALUES (?, ?, ?, ?)", parsed)
    db.executemany("INSERT INTO words VALUES (?, ?)", word_rows)
    titles = Counter(filter(None, map(entries.find_heading, parsed)))
    heading_rows = ((file.name, title, count) for title, count in titles.items())
    db.executemany("INSERT INTO heading VALUES (?, ?, ?)", heading_rows)


def _words_to_index(text: str) -> str:
    """Return the words, and those like GitHub unsplit too, since people type them in lower case."""
    if _CAMEL_HUMP.search(text):
        unsplit = [word.lower() for word in text.split() if _CAMEL_HUMP.search(word)]
        text = " ".join([text, *unsplit])
    return fts.prepare_for_index(text)


def _label_topics(db: sqlite3.Connection) -> None:
    (entry_count,) = db.execute("SELECT count(*) FROM entry").fetchone()
    labels = dict.fromkeys(range(1, entry_count + 1), "")
    for number, line in enumerate(fts.read_topics()):
        joined = line.replace("-", "")
        db.execute("INSERT INTO lexicon (rowid, words) VALUES (?, ?)", (number, joined))
        query = fts.match_any(f"{line} {joined}".split())
        for (entry_id,) in db.execute("SELECT rowid FROM words WHERE words MATCH ?", (query,)):
            labels[entry_id] += f" t{number}"
    db.executemany("INSERT INTO topics (rowid, numbers) VALUES (?, ?)", labels.items())


def _save_database(db: sqlite3.Connection, file: Path) -> None:
    """Replace `file` atomically. It is copied page by page: serialising triples the memory."""
    draft = file.with_name(f".{os.urandom(6).hex()}.tmp")
    draft.touch(0o600)
    try:
        with contextlib.closing(sqlite3.connect(draft)) as copy:
            copy.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF")
            db.backup(copy)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
