"""Full-text search with SQLite's FTS5, for text in any script."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from pathlib import Path

# For `CREATE VIRTUAL TABLE ... USING fts5(..., tokenize = TOKENIZER)`, over text from `indexable`.
TOKENIZER = "\"porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'\""

# Scripts written without spaces: Thai, Lao, Myanmar, Khmer, kana, Han, and Hangul for its suffixes.
_UNSPACED = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+"


def words(text: str) -> list[str]:
    """Lower-case words. `camelCase` and `snake_case` are split, unspaced scripts cut into pairs."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text)
    if text.isascii():
        return re.findall(r"[a-z0-9]+", text.lower())
    text = unicodedata.normalize("NFKC", text).casefold()
    chars = set(text)
    if any(char >= "\u0e00" and _in_word(char) for char in chars):  # the pattern is slow to compile
        text = re.sub(_UNSPACED, lambda run: f" {' '.join(_pairs(run[0]))} ", text)
    return text.translate({ord(char): " " for char in chars if not _in_word(char)}).split()


def indexable(text: str) -> str:
    return " ".join(words(text))


def any_of(terms: Iterable[str]) -> str:
    """An FTS5 query for `words`. Raw text is not valid FTS5 syntax."""
    return " OR ".join(f'"{term}"' for term in dict.fromkeys(terms))


def all_of(terms: Iterable[str]) -> str:
    return " ".join(f'"{term}"' for term in dict.fromkeys(terms))


def topics() -> list[str]:
    """Lines of English words that point to the same subject. A hyphen joins the words of a phrase."""
    lines = Path(__file__).with_name("topics.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(max(1, len(run) - 1))]


@cache
def _in_word(char: str) -> bool:
    return unicodedata.category(char)[0] in "LNM"
