"""How much a value looks like a secret, whatever it is called."""

from enum import IntEnum

from ro.secrets.patterns import compiled, words_of

MIN_CHARS = 6
JUDGED_CHARS = 128  # the rest of a longer value adds only time


class Grade(IntEnum):
    NONE = 0  # code, prose, a path, a label or a placeholder
    WORDS = 1  # `bluetiger`
    ODD = 2  # `Tiger42!`
    RANDOM = 3  # a generated key


# Pairs of characters that are common in generated values, and rare in words and in code.
_ODDITY = r"""(?x) \d(?=[A-Za-z]) | [a-z](?=[A-Z](?![a-z]{2}|[A-Z]{2})) | (?<=.)[#%^~@$](?=.) | [!?&*+](?=\w)
    | (?i: q(?=[a-km-tv-z]) | [jvz](?=[b-df-hj-np-tv-xz]) | [b-df-hj-mp-tv-z](?=[jqxz]) | [wxk](?=[bdfgkmvw]) )"""
_HEX_OR_CAPITALS = r"(?i)(?=.*\d)(?=.*[a-f])[\da-f]{8}[\da-f-]{12,}|(?=(?:\D*\d){4})(?=\d*[A-Z]+\d+[A-Z])(?-i:[A-Z\d]{16,})"
# Never a secret, however jumbled: variables, patterns, times, versions, ciphers, addresses and paths.
_REFERENCE = r"""(?x) \$+(?:[A-Z_][A-Z\d_]*|[a-z_][A-Za-z_.:>-]*\d?|[A-Z][A-Za-z_]*)$
    | \$\{[^{}]*\}$ | \{[a-z]+\.\w+\}$ | \$\([\w -]+\)$ | %\w+%$
    | .*(?: \[\^?\w-\w | \\[nrtdswxu\\] | \(\?[:=!] | [xX]{5} | [*]{4} )
    | \d{4}-\d\d-\d\d(?:T[\d:.+Z-]+)?$ | [~^<>=v]*\d+\.\d+\.[\dx]+(?:-[a-z]+[.\d]*)?$ | workspace:
    | (?:PBES2|ECDH|ECDSA|RSA|AES|HMAC)[_-][A-Z\d+_-]+$
    | [a-z][a-z\d+]+:// | (?:~|\.\.?)?/[a-z_.-]{2,}(?:/[\w.-]*)*$ | (?:%\d?[sd][^\w%]*+)++$"""
# Templates, gaps to fill in, numbers, validation rules, mail addresses, file names and options.
_NOT_A_VALUE = r"""(?x) .*(?: [$\#%]\{[A-Za-z_:][\w.]{2} | \{\{ | \{\$?(?:[a-z_.>!-]*|[A-Z_]+|\d)\} | \$\([A-Za-z_]{3}
        | %\([a-z_]+\)s | %env\( | \.\.\. | xxxx | \$[a-z_]{3,}[\[:/] | \$\{$ )
    | [@:][a-z_./]+$ | <[A-Za-z_.-]+>$ | \[[A-Za-z_.-]+\]$ | __\w+__$ | \*+[a-z]+\*+$
    | (?i: your | .*[_-]here$ | change.?(?:me|it)$ )
    | [\d.]+\.\d+$ | \d+(?:_\d{3})+$ | \d+\.[a-z_.]+$ | 0x[\da-fA-F]{1,16}$ | \d{1,3}-[a-z]+$ | (?:min|max|size):\d+$
    | [a-z_]+(?::[\w,.]+)?(?:\|[a-z_]+(?::[\w,.]+)?)+$ | [\w.+-]+@[a-z-]+\.[a-z]{2,}$
    | [\w./-]+\.(?:json|ya?ml|txt|pem|key|crt|html?|php|py|js|xml|conf|jks|p12)$ | --?[a-z-]+=?$ | \W+$
    | [A-Z]+\d?(?:_[A-Z]{2,}\d?)+$"""
# What programs call things. A value made of these words is a name or a label.
_JARGON = """pass password passwd passphrase pwd secret token key auth authentication authorization credential user
    username name login mail email hash hashed salt crypt encrypted encryption decrypted encoded decoded plain plaintext
    text str string byte char bool boolean number integer object array value data field input param parameter arg option
    optional config setting default require required nullable sometimes null none undefined unknown true false hidden
    masked redacted filtered confirm confirmed confirmation current reset change update create delete remove invalid
    valid missing empty error expired enabled disabled example sample dummy placeholder continue return break raise self
    this new old type file path env header request response result prompt session client server host localhost port
    database account access private public basic bearer digest proxy ssl argon bcrypt scrypt pbkdf sha base utf iso
    latin ascii aes passwort kennwort wachtwoord salasana adgangskode passord parola oauth system api webhook
    function symbol info contrasenya contrasinal lozinka geslo heslo senha parool sandi"""
_KNOWN_WORDS = frozenset(_JARGON.split())
_ALGORITHM = r"(?i)(?:scram-|argon2|pbkdf2|[bs]crypt|sha-?\d|md5|base64|utf-?\d|iso-?8859|latin-?1|aes-?\d)[\w-]{0,12}"

_CALL = r"[$@&*!(\[:]*(?:[a-z_]{3,}|[A-Z][a-z]{2,})(?:[A-Z][a-z]+)*(?:[(\[<]|->|::|[&?]\.)"
_TYPE = r"\w*[A-Za-z_](?:16|32|64|128|256|512|25519)[A-Za-z_]*|[A-Za-z]+[?!]"
_EXPRESSION = r"[(){}\[\]<>,;]|^[$@&*!]*[a-z_$]\w*[?!]?\.[A-Za-z_]|^[A-Za-z_.]+\.[A-Za-z_]+$"
_VARIABLE = r"[$@&*!:]*[A-Za-z]*(?:_[A-Za-z]*)+\d?|[$@&*!:][A-Za-z]+|[a-z]+(?:[A-Z][a-z]+)+"


def grade(value: str) -> Grade:
    """Of text, such as that between quotes."""
    if len(value) < MIN_CHARS:
        return Grade.NONE
    if value.split() != [value]:
        is_phrase = compiled(r"[a-z]{4,}(?: [a-z]{4,}){2,}").fullmatch(value) and not has_jargon(
            value
        )
        return Grade.WORDS if is_phrase else Grade.NONE
    value = value[:JUDGED_CHARS]
    if compiled(_REFERENCE).match(value) or _is_translation(value):
        return Grade.NONE
    if (len(value) >= 12 and _is_jumbled(value, 3)) or compiled(_HEX_OR_CAPITALS).fullmatch(value):
        return Grade.RANDOM
    if compiled(_NOT_A_VALUE).match(value) or compiled(_ALGORITHM).fullmatch(value):
        return Grade.NONE
    if _is_jumbled(value, 2) or compiled(r"[^\w.:/\\\[\]-]|\d.*\d").search(value):
        return Grade.ODD
    if has_jargon(value) or compiled(r"[A-Z]+_[A-Z_]+$|.*[:/\\\[\]]|[a-z]+(?:\.[a-z]+)+$").match(
        value
    ):
        return Grade.NONE
    return Grade.ODD if any(map(str.isdigit, value)) else Grade.WORDS


def grade_unquoted(value: str) -> Grade:
    """Of what may as well be an expression."""
    value = value[:JUDGED_CHARS]
    if compiled(_CALL).match(value) or (compiled(_TYPE).fullmatch(value) and has_jargon(value)):
        return Grade.NONE
    if compiled(_EXPRESSION).search(value) and not _is_jumbled(value, 2):
        return Grade.NONE
    if compiled(_VARIABLE).fullmatch(value) and not _is_jumbled(value, 3):
        return Grade.NONE
    return grade(value)


def is_unlike_a_name(value: str) -> bool:
    """Whether it has a digit, as a password would and as `utf8`, `col-2` and `v1.json` do not."""
    return bool(
        compiled(r"(?=.*\d)(?:.*[A-Z!@#$%&*?]|.*\d\d|[a-z\d]{8,}$)").match(value)
    ) and not has_jargon(value)


def _is_translation(value: str) -> bool:
    return not value.isascii() and not compiled(r"[\d!#$%&*+=?@^_~]").search(value)


def _is_jumbled(value: str, at_least: int) -> bool:
    return len(compiled(_ODDITY).findall(value)) >= max(at_least, len(value) / 8)


def has_jargon(value: str) -> bool:
    return any(map(_is_jargon, words_of(value)))


def _is_jargon(word: str) -> bool:
    """One such word or its plural, or two of them in one."""
    if word in _KNOWN_WORDS or word.removesuffix("s") in _KNOWN_WORDS:
        return True
    return any(
        word[:cut] in _KNOWN_WORDS and word[cut:] in _KNOWN_WORDS
        for cut in range(3, min(len(word), 15))
    )
