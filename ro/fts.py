"""Words, stems and queries for SQLite's full-text search (FTS5), in any script.

Memory, plugins, history and findings all split text here. Memory and plugins each have their own
stop words, because each list was tuned with its scorer.
"""

import re
import sqlite3
import threading
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

# For `CREATE VIRTUAL TABLE ... USING fts5(..., tokenize = TOKENIZER)`.
TOKENIZER = "\"porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'\""

# Scripts written without spaces: Thai, Lao, Myanmar, Khmer, kana, Han, and Hangul for its suffixes.
_UNSPACED = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+"
_STEMMER_LOCK = threading.Lock()


def split_words(text: str) -> list[str]:
    """Split text into lower-case words.

    `camelCase` and `snake_case` are split too. Scripts without spaces are cut into letter pairs.
    """
    text = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text)
    if text.isascii():
        return re.findall(r"[a-z0-9]+", text.lower())
    text = unicodedata.normalize("NFKC", text).casefold()
    chars = set(text)
    # The pattern is slow to compile, so first see whether it could match.
    if any(char >= "\u0e00" and _is_word_char(char) for char in chars):
        text = re.sub(_UNSPACED, _split_into_pairs, text)
    separators = {ord(char): " " for char in chars if not _is_word_char(char)}
    return text.translate(separators).split()


def prepare_for_index(text: str) -> str:
    """Return the form of `text` to insert into an FTS5 table."""
    return " ".join(split_words(text))


def quote_terms(terms: Iterable[str]) -> list[str]:
    """Return each distinct word as an FTS5 phrase. Raw text is not valid FTS5 syntax."""
    return [f'"{term}"' for term in dict.fromkeys(terms)]


def match_any(terms: Iterable[str]) -> str:
    """Build an FTS5 query for the rows that have any of these words."""
    return " OR ".join(quote_terms(terms))


def match_all(terms: Iterable[str]) -> str:
    """Build an FTS5 query for the rows that have all of these words."""
    return " ".join(quote_terms(terms))


def stem_words(terms: Sequence[str]) -> dict[str, str]:
    """Map each word to its stem, by the Porter stemmer that FTS5 tables use."""
    with _STEMMER_LOCK:
        db = _open_stemmer()
        db.executemany("INSERT INTO words (rowid, word) VALUES (?, ?)", enumerate(terms))
        stems = dict(db.execute("SELECT doc, CAST(term AS BLOB) FROM stems WHERE term NOT NULL"))
        db.rollback()
    return {
        word: stems.get(rowid, b"").decode(errors="ignore") or word
        for rowid, word in enumerate(terms)
    }


@cache
def parse_word_list(listed: str) -> frozenset[str]:
    """Return a space-separated constant as a set, built on first use and not at import."""
    return frozenset(listed.split())


def read_topics() -> list[str]:
    """Return lines of English words that share a subject. A hyphen joins the words of a phrase."""
    lines = Path(__file__).with_name("topics.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


@cache
def _open_stemmer() -> sqlite3.Connection:
    """Return empty tables that stem. Making them takes longer than stemming a task."""
    db = sqlite3.connect(":memory:", check_same_thread=False)
    db.execute(f"CREATE VIRTUAL TABLE words USING fts5(word, tokenize = {TOKENIZER})")
    db.execute("CREATE VIRTUAL TABLE stems USING fts5vocab(words, instance)")
    return db


def _split_into_pairs(match: re.Match[str]) -> str:
    letters = match[0]
    pairs = [letters[start : start + 2] for start in range(max(1, len(letters) - 1))]
    return f" {' '.join(pairs)} "


@cache
def _is_word_char(char: str) -> bool:
    return unicodedata.category(char)[0] in "LNM"
