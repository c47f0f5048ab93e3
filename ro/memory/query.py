"""What to look for in the memory, given a task."""

from itertools import pairwise
from typing import NamedTuple

from ro import search

# In a long task, such as a pasted log, the request stands at the start or at the end.
LEAD_CHARS = 400
MAX_CHARS = 32_000
MAX_WORDS = 300

_STOP_WORDS = """a about after all also an and any are as at be been before but by can could did do does for from get go
    had has have how i if in into is it its just let make me more my need new no not of on one only or our out please s
    should so some t than that the their them then there these they this to too up us use was we were what when where
    which who why will with would you your add fix change update implement create write"""


class Query(NamedTuple):
    words: list[str]  # of the request
    joined: list[str]  # its neighbours as one word: "time zone", "sign in"
    stems: list[str]  # beginnings, for the endings of other languages and for longer forms
    others: list[str]  # the words in the rest of a long task


def for_task(task: str) -> Query:
    lead = search.words(_ends(task, LEAD_CHARS))
    words = telling(lead)
    joined = [first + second for first, second in pairwise(lead) if (first + second).isascii()]
    stems = [
        word[: max(6 if word.isascii() else 4, len(word) - 3)]
        for word in words
        if len(word) > 4 and word.isalpha()
    ]
    rest = search.words(_ends(task, MAX_CHARS // 2)) if len(task) > 2 * LEAD_CHARS else []
    others = [word for word in telling(rest) if not word.isdigit() and word not in words]
    if len(others) > MAX_WORDS:  # longer words say more
        others = sorted(others, key=lambda word: -min(len(word), 12) * word.isalpha())[:MAX_WORDS]
    return Query(words, joined, stems, others)


def telling(words: list[str]) -> list[str]:
    """Each word once, less those that any task has."""
    common = set(_STOP_WORDS.split())
    return [word for word in dict.fromkeys(words) if word not in common]


def _ends(text: str, chars: int) -> str:
    return text if len(text) <= 2 * chars else f"{text[:chars]}\n{text[-chars:]}"
