"""Masks what a user and an agent said to each other, before it goes to another vendor.

People paste a key into a chat with no name beside it, and an agent repeats a password without its
name. So here a word is masked for its looks alone, which in code would hide too much.
"""

import re
from collections.abc import Sequence

from ro import masking
from ro.masking.shapes import Shape, classify_shape

_SECRET_SHAPES = (Shape.PASSWORD, Shape.GENERATED, Shape.HASH)
_WORD = r"""[^\s"'`“”‘’<>()\[\],;]{6,}"""
_PART = r"[^/=:?&@]{6,}"  # of an address or a setting


def mask(texts: Sequence[str]) -> list[str]:
    """Return the texts masked. What is a secret in one of them is masked in all."""
    masked = [masking.mask(text) for text in texts]
    known = masking.placeholders_in("\n".join(masked))

    def hide(found: re.Match[str]) -> str:
        word = found[0].rstrip(".:?")
        if word.startswith("masked:"):
            return found[0]
        placeholder = masking.make_placeholder(word)
        if placeholder in known or classify_shape(word) in _SECRET_SHAPES:
            return placeholder + found[0][len(word) :]
        if found.re.pattern == _WORD:
            return re.sub(_PART, hide, found[0])
        return found[0]

    return [re.sub(_WORD, hide, text) for text in masked]
