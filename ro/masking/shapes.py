"""Classifies a value that is not assigned to a secret's name. It must look like one by itself."""

from enum import Enum, auto
from functools import lru_cache

from ro.masking.patterns import compiled, split_words
from ro.masking.values import JUDGED_CHARS, Grade, grade_text, is_jumbled, is_passphrase
from ro.masking.vocabulary import CODE_WORDS, count_rare_pairs, is_code_word

MIN_WORDS_CHARS = 9
MIN_JUMBLED_CHARS = 8
MIN_GENERATED_CHARS = 16


class Shape(Enum):
    NONE = auto()  # code, prose, a path, a label or a placeholder
    PLAIN = auto()  # `postgres`, `us-east-1`: it could be a password, but so could any word
    WORDS = auto()  # `bluetiger`
    NUMBERED = auto()  # `tiger42`, `blue-tiger-lamp`
    PASSWORD = auto()  # `Tiger42!`, `x7Kq9zLm`
    HASH = auto()  # hexadecimal, or a UUID: a key, but as often a digest or an id
    GENERATED = auto()  # long and random


_HASH = r"(?i)(?=.*\d)(?=.*[a-f])(?:[\da-f]{32,}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})"
# Jumbled, but made by a rule.
_STRUCTURED = r"""(?x) [^!-~] | \\ | (.)\1{4} | (?i: abcde | 01234 | 12345.*6789 )   # alphabets
    | ^(?:sha\d+[-:]|h1:|\$(?:2[aby]?|argon2\w*|[156])\$) | ^[\da-f]{7,31}$         # digests
    | ^[\d\W]+$ | ^(?:\#|0x)[\da-fA-F]+$ | ^(?:[\dA-Fa-f]{2}[:-]){3}                # numbers
    | ^v?\d+\.\d+\. | ^[A-Za-z]+-[A-Z]?\d+\.\d | ^(?:CVE-|GHSA-|PKCS)               # versions
    | ^[A-Z\d]+(?:_[A-Z\d]+){2,}$ | ^[a-z\d]+(?:_[a-z\d]+){3,}$ | ^[a-z]\d\d\.[a-z] # identifiers
    | ^\[+@\w+\]+$ | ^<[\w-]+>$
    | ^\$\w+_\w+$ | =\$[a-z]{4} | \$\{\w+\} | \{[a-z_]{3,}[}.\[] | \.concat\(          # templates
    | %\d*[sd].*%\d*[sd] | %[YyHd].?%[mMdb] | &[lg]t;
    | ^[a-z][\w.-]*:\d+/ | ^/[a-z]{3,}[/?%.] | %[\dA-F]{2}.*%[\dA-F]{2}             # addresses
    | ^(?:\w{2,}\|){3} | ^(?:[a-z]+,){2} | ^[a-z]+[+@][a-z]+$                       # lists
    | ^[A-Za-z]{2,}=[\w.-]+[,;&][A-Za-z]{2,}= | ^[A-Z\d]+(?:[+-][A-Z]{3,}\d*)+$
    | \(\?P | \.[*+]\??[)$] | \[[A-Za-z]{2,}\].*[\[|] | ^\[[A-Za-z]+\]$             # patterns"""
# Words and a number, and perhaps a symbol in front, between them or behind.
_WORDS_AND_NUMBER = r"""(?x) [!@\#$%&*?+_-]? (?P<words>(?:[A-Za-z][a-z]{2,}+){1,2})
    (?: (?P<symbol>[!@\#$%&*?+]) | (?P<dash>[-_.]) )? (?P<number>\d{1,6})?
    (?P<last>[!@\#$%&*?+_-]{0,2})"""
_SEPARATED_WORDS = r"(?=.*\d)[A-Z][a-z]{3,}\d{0,4}(?:[-._][A-Za-z][a-z]{3,}\d{0,4}){2,}"
# A digit or a symbol in place of a letter, as in `Tr0ub4dor`.
_LEET = r"(?=.*[A-Za-z][01345@$]{1,3}[a-z])(?:[A-Za-z\d@$][a-z\d@$]{3,}+){1,3}!?"
_BIT_SIZES = ("16", "32", "64", "128", "256", "384", "512")


@lru_cache(maxsize=2**12)
def classify_shape(value: str) -> Shape:
    """Return what a value looks like."""
    grade = grade_text(value)
    if grade is Grade.NONE:
        return Shape.NONE
    value = value[:JUDGED_CHARS]
    if value.isalpha() and value.islower() and count_rare_pairs(value) < 3:
        if len(value) < MIN_WORDS_CHARS or is_code_word(value):
            return Shape.PLAIN
        return Shape.WORDS
    if is_passphrase(value):
        return Shape.WORDS if any(map(is_code_word, split_words(value))) else Shape.NUMBERED
    if compiled(_HASH).fullmatch(value):
        return Shape.HASH
    if compiled(_STRUCTURED).search(value):
        return Shape.PLAIN
    return _shape_of_words_and_number(value) or _shape_of_jumble(value, grade)


def _shape_of_words_and_number(value: str) -> Shape | None:
    """Classify what people make up, such as `Tiger42!`. Return None for any other pattern."""
    words = split_words(value)
    if compiled(_SEPARATED_WORDS).fullmatch(value):
        return Shape.PLAIN if all(map(is_code_word, words)) else Shape.PASSWORD
    found = compiled(_WORDS_AND_NUMBER).fullmatch(value)
    if not found or count_rare_pairs(value) > 1:
        return None
    is_code = not CODE_WORDS.isdisjoint(words) or max(map(len, words)) < 4
    if not found["number"]:
        is_exclamation = value[0].isupper() and value.endswith("!") and len(value) > MIN_WORDS_CHARS
        return Shape.NUMBERED if is_exclamation and not is_code else Shape.PLAIN
    if "123" in found["number"] or found["symbol"] or found["last"].strip("_-"):
        return Shape.PASSWORD
    if is_code:
        return Shape.PLAIN
    is_long_number = len(found["number"]) > 1
    is_lower_case = found["words"].islower()
    if found["dash"] or not is_long_number:
        # `item-12` and `sqlite3` are names.
        return Shape.PLAIN if is_lower_case else Shape.NUMBERED
    if is_lower_case or found["number"] in _BIT_SIZES:
        return Shape.NUMBERED
    return Shape.PASSWORD


def _shape_of_jumble(value: str, grade: Grade) -> Shape:
    if len(value) < MIN_JUMBLED_CHARS:
        return Shape.PLAIN
    if not _is_readable(value):
        if grade is Grade.RANDOM and len(value) >= MIN_GENERATED_CHARS:
            return Shape.GENERATED
        if is_jumbled(value, 3):
            return Shape.PASSWORD
        if is_jumbled(value, 2) or _has_short_pieces(value):
            return Shape.NUMBERED
    if compiled(_LEET).fullmatch(value) and CODE_WORDS.isdisjoint(split_words(value)):
        return Shape.NUMBERED
    return Shape.PLAIN


def _has_short_pieces(value: str) -> bool:
    """Return whether a value changes between letter cases, digits and symbols all the time."""
    pieces = compiled(r"[A-Z]?[a-z]+|[A-Z]+|\d+|[^\w.:/-]").findall(value)
    return len(pieces) >= max(4, len(value) / 3) and not value.isupper()


def _is_readable(value: str) -> bool:
    """Return whether a value is largely words, as `X509v3KeyUsage` is."""
    weight = 0
    for word in split_words(value):
        if word in CODE_WORDS:
            weight += 2 * len(word)
        elif len(word) >= 4 and word[1:] in value and not count_rare_pairs(word):  # no capitals
            weight += len(word)
    return weight >= 0.6 * len(value)
