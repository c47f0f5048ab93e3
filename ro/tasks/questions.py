"""Recognises an answer that ends in a question to the user."""

import re

# Not the mark in a URL or in code.
QUESTION_MARK = r"\?[*_)]*(\s|$)|[\uff1f\u061f]"


def ends_in_question(answer: str | None) -> bool:
    """Whether one of the last two paragraphs asks something. The last may list the choices."""
    ending = "\n".join((answer or "").strip().split("\n\n")[-2:])
    return bool(re.search(QUESTION_MARK, ending))
