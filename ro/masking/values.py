"""Grades a value given to a name such as `PASSWORD`: a secret, unless it reads otherwise."""

from enum import IntEnum

from ro.masking.patterns import Span, compiled
from ro.masking.vocabulary import count_rare_pairs, has_jargon, is_code_word

MIN_CHARS = 6
MIN_RANDOM_CHARS = 12
JUDGED_CHARS = 128  # the rest of a longer value adds only time


class Grade(IntEnum):
    NONE = 0  # code, prose, a path, a label or a placeholder
    WORDS = 1  # `bluetiger`
    ODD = 2  # `Tiger42!`
    RANDOM = 3  # a generated key


# Changes between kinds of character that are common in generated values and rare in code.
_ODD_TRANSITION = r"""(?x) \d(?=[A-Za-z]) | [a-z](?=[A-Z](?![a-z]{2}|[A-Z]{2}))
    | (?<=.)[#%^~@$](?=.) | [!?&*+](?=\w)"""
_HEX_OR_CAPITALS = r"""(?x) (?i: (?=.*\d) (?=.*[a-f]) [\da-f]{8}[\da-f-]{12,} )
    | (?=(?:\D*\d){3}) (?=\d*[A-Z]+\d+[A-Z]) [A-Z\d]{16,}"""
# Never a secret, however jumbled.
_REFERENCE = r"""(?x)
      \$+(?:[A-Z_][A-Z\d_]*|[a-z_][A-Za-z_.:>-]*\d?|[A-Z][A-Za-z_]*)$           # variables
    | \$[A-Z][a-z]+\d*(?:_[A-Z][A-Za-z]+)+$
    | \$\{[^{}]*\}$ | \{[a-z]+\.\w+\}$ | \$\([\w -]+\)$ | %\w+%$
    | .*(?: \[\^?\w-\w | a-z | \\[nrtdswxu\\] | \(\?[:=!] | [xX]{5} | [*]{4} )  # patterns
    | \.\*/ | (?:%\d?[sd][^\w%]*+)++$
    | \d{4}-\d\d-\d\d(?:T[\d:.+Z-]+)?$                                          # times
    | [~^<>=v]*\d+\.\d+\.[\dx]+(?:-[a-z]+[.\d]*)?$ | workspace:                 # versions
    | (?:PBES2|ECDH|ECDSA|RSA|AES|HMAC)[_-][A-Z\d+_-]+$                         # ciphers
    | [a-z][a-z\d+]+:// | (?:~|\.\.?)?/[a-z_.-]{2,}(?:/[\w.-]*)*$               # locations"""
# No secret either, unless it is jumbled.
_NOT_A_VALUE = r"""(?x)
      .*(?: [$\#%]\{[A-Za-z_:][\w.]{2} | \{\{ | \{\$?(?:[a-z_.>!-]*|[A-Z_]+|\d)\}  # templates
        | \$\([A-Za-z_]{3} | %\([a-z_]+\)s | %env\( | \$[a-z_]{3,}[\[:/] | \$\{$
        | \.\.\. | xxxx )                                                          # gaps to fill
    | [@:][a-z_./]+$ | <[A-Za-z_.-]+>$ | \[[A-Za-z_.-]+\]$ | __\w+__$ | \*+[a-z]+\*+$
    | (?i: your | .*[_-]here$ | change.?(?:me|it)$ )
    | [\d.]+\.\d+$ | \d+(?:_\d{3})+$ | \d+\.[a-z_.]+$ | 0x[\da-fA-F]{1,16}$        # numbers
    | \d{1,3}-[a-z]+$
    | (?:min|max|size):\d+$ | [a-z_]+(?::[\w,.]+)?(?:\|[a-z_]+(?::[\w,.]+)?)+$     # validation
    | [\w.+-]+@[a-z-]+\.[a-z]{2,}$                                                 # mail addresses
    | [\w./-]+\.(?:json|ya?ml|txt|pem|key|crt|html?|php|py|js|xml|conf|jks|p12)$   # files
    | --?[a-z-]+=?$ | \W+$ | [A-Z]+\d?(?:_[A-Z]{2,}\d?)+$                     # options, constants
    | (?i: scram- | argon2 | pbkdf2 | [bs]crypt | sha-?\d | md5 | base64 | utf-?\d # algorithms
        | iso-?8859 | latin-?1 | aes-?\d ) [\w-]{0,12}$"""
_PHRASE = r"[a-z]{4,}(?: [a-z]{4,}){2,}"
_SYMBOL_OR_TWO_DIGITS = r"[^\w.:/\\\[\]-]|\d.*\d"
_CONSTANT_OR_PATH = r"[A-Z]+_[A-Z_]+$|.*[:/\\\[\]]|[a-z]+(?:\.[a-z]+)+$"

_PASSPHRASE = r"[a-z]{4,}([-.])[a-z]{4,}(?:\1[a-z]{4,})+"
_USER_PREFIX = (
    r"/?(?:[a-z]{3,20}+(?:\d[a-z]{1,20})?)(?:[._@-][a-z]{2,20}){0,3}\d{0,2}[:/%](?!//)(?=\S{6})"
)

_CALL = r"[$@&*!(\[:]*(?:[a-z_]{3,}|[A-Z][a-z]{2,})(?:[A-Z][a-z]+)*(?:[(\[<]|->|::|[&?]\.)"
_TYPE_OR_MEMBER = r"""(?x) \w*[A-Za-z_](?:16|32|64|128|256|512|25519)[A-Za-z_]*
    | [$@&*!]*[A-Za-z_.?]+\d?!?"""
_EXPRESSION = r"[(){}\[\]<>,;]|^[$@&*!]*[a-z_$]\w*[?!]?\.[A-Za-z_]|^[A-Za-z_.]+\.[A-Za-z_]+$"
_VARIABLE = r"[$@&*!:]*[A-Za-z]*(?:_[A-Za-z]*)+\d?|[$@&*!:][A-Za-z]+|[a-z]+(?:[A-Z][a-z]+)+"


def grade_text(value: str) -> Grade:
    """Grade a value that is known to be text, such as that between quotes."""
    if len(value) < MIN_CHARS:
        return Grade.NONE
    if value.split() != [value]:
        is_phrase = compiled(_PHRASE).fullmatch(value) and not has_jargon(value)
        return Grade.WORDS if is_phrase else Grade.NONE
    value = value[:JUDGED_CHARS]
    if compiled(_REFERENCE).match(value) or _is_translation(value):
        return Grade.NONE
    if len(value) >= MIN_RANDOM_CHARS and is_jumbled(value, 3):
        return Grade.RANDOM
    if compiled(_HEX_OR_CAPITALS).fullmatch(value):
        return Grade.RANDOM
    if compiled(_NOT_A_VALUE).match(value):
        return Grade.NONE
    if is_jumbled(value, 2) or compiled(_SYMBOL_OR_TWO_DIGITS).search(value):
        return Grade.ODD
    if has_jargon(value) or compiled(_CONSTANT_OR_PATH).match(value):
        return Grade.NONE
    return Grade.ODD if any(map(str.isdigit, value)) else Grade.WORDS


def grade_unquoted(value: str) -> Grade:
    """Grade a value that could as well be an expression."""
    value = value[:JUDGED_CHARS]
    if compiled(_CALL).match(value):
        return Grade.NONE
    if compiled(_TYPE_OR_MEMBER).fullmatch(value) and has_jargon(value):
        return Grade.NONE
    if compiled(_EXPRESSION).search(value) and not is_jumbled(value, 2):
        return Grade.NONE
    if compiled(_VARIABLE).fullmatch(value) and not is_jumbled(value, 3):
        return Grade.NONE
    return grade_text(value)


def is_expression(value: str) -> bool:
    """Return whether a word without quotes reads as code, or is otherwise no value."""
    return not grade_unquoted(value) and not is_passphrase(value)


def is_jumbled(value: str, min_oddities: int) -> bool:
    """Return whether a value has so many odd pairs of characters, and more if it is long."""
    transitions = len(compiled(_ODD_TRANSITION).findall(value))
    rare_pairs = max(0, count_rare_pairs(value) - 1)  # many an abbreviation has one
    return transitions + rare_pairs >= max(min_oddities, len(value) / 7)


def is_passphrase(value: str) -> bool:
    """Return whether a value is three or more joined words that code seldom uses."""
    found = compiled(_PASSPHRASE).fullmatch(value)
    if not found:
        return False
    words = value.split(found[1])
    code_words = sum(map(is_code_word, words))
    return code_words * 3 <= len(words) and not has_jargon(value)


def skip_user_name(text: str, span: Span) -> Span:
    """Return the password's part of `user:password`, or the whole span if it has no user."""
    start, end = span
    user = compiled(_USER_PREFIX).match(text, start, end)
    if user and count_rare_pairs(user[0]) <= len(user[0]) // 6:
        return user.end(), end
    return span


def _is_translation(value: str) -> bool:
    return not value.isascii() and not compiled(r"[\d!#$%&*+=?@^_~]").search(value)
