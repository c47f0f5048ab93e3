"""Names that say that their value is a secret: `DB_PASSWORD`, `apiKeyProd`, `--auth-token`."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from ro.secrets.patterns import compiled, words_of

# A password may be any word. A key must look generated. What is unsure must at least be odd.
Kind = Literal["password", "unsure", "key"]

_NAME_CHARS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
# Most clues are in other words, or are a lone `key` or `pass` with no value in sight.
_NOISE = {
    "key": r"(?!s\b|word|error)(?:(?<=[\w.-]key)|(?<=api key)|(?=[\w-]|\W{0,2} ?[:=]>? ?\W{0,2}[\w+/=%$*!-]{16}))",
    "pass": r"(?!ed\b|es\b|ing\b|(?<![\w.-]pass)\r?\n|(?<=--- pass))",
    "token": r"(?!s\b|iz)",
    "auth": r"""(?=orization|(?<=_auth)|["']:)""",
}
# The rest of a name, and whether a value may follow it. Most names in code, and nearly all in prose, get no further.
_REST = r"""(?x) [\w-]{0,40}+ (?:\.[a-z\d]{1,12}+(?![\w(.]))?+
    (?P<may_follow>(?= [ \t]{0,40}+[*?:=>"'`\\] | </ | \r?\n[ \t+-]{1,40}+\w{1,20}+[ ]?[:=]
      | (?P<word>[ \t]\S{6}|[ ]++\|[ ]|[ ]is:?[ ]) | [^\n"'`]{0,100}+["'`] ))?"""
# From the end of a string to a name whose value it may be.
STRING_BEFORE = r"""["'](?:\) |, \w++: ["']| [=!]==? | \| |\.equals\()[\w .$-]*+$"""
_PASSWORDS = (
    "password",
    "passwd",
    "passphrase",
    "passcode",
    "requirepass",
    "pwd",
    "secret",
    "apikey",
    "secretkey",
)
_LABEL_STARTS = ("api ", "secret ", "access ", "public ")  # of a name in two words
_KEYS = ("token", "accesskey", "privatekey")
# Before `key` or `token`, these say that it only identifies something.
_PUBLIC = """public pub cache primary foreign sort partition idempotency row host page unique object routing dedupe
    lookup group item record message translation continuation"""
# Before `password`, these name a control on a page.
_CONTROLS = ("forgot", "forgotten", "show", "hide", "toggle")
# After the secret's word, these say which secret it is,
_WHICH = """prod production prd staging stage stg dev development test testing qa uat live local sandbox old new backup
    primary secondary default admin root eu us v value str string base data plain stdin"""
# and these that the value is only about a secret.
_ABOUT = """id ids name file path dir url uri endpoint field label type length len size min max pattern regex format
    prefix suffix header param policy message msg error text prompt hint algorithm alg hash digest fingerprint class
    expiry expires timeout ttl count arn ref version chars alphabet oid at color
    py js ts tsx go rb rs php java kt cs md html"""


class Name(NamedTuple):
    before: str  # on its line
    text: str
    end: int
    kind: Kind

    @property
    def is_common_word(self) -> bool:
        """Whether it mostly means something else."""
        return self.text.lower() in ("key", "pass")

    @property
    def is_directive(self) -> bool:
        """Whether a space is enough between it and a value without quotes."""
        command = self.before.lower().split()[-2:]
        if self.text.startswith("-"):
            return self.text.startswith("--") or bool(command and self.before.endswith(" "))
        if self.text == "requirepass":
            return not command
        if self.text == "password":  # as in .netrc
            return command[:1] == ["login"] and len(command) == 2
        return self.text.isupper() and command[-1:] in (["env"], ["setenv"], ["setx"])


def around(clue: str, text: str, lower: str) -> Iterator[Name]:
    """The names of secrets that hold this clue, and may have a value."""
    end = 0
    for found in compiled(clue + _NOISE.get(clue, "")).finditer(lower):
        at = found.start()
        if at < end or not (rest := compiled(_REST).match(lower, found.end())):
            continue
        if rest["may_follow"] is None and not _follows_string(lower[max(0, at - 80) : at]):
            continue
        end = rest.end()
        line = text[max(0, at - 100) : end].rpartition("\n")[2]
        before = line.rstrip(_NAME_CHARS)
        if before.lower().endswith(_LABEL_STARTS) and line[len(before) :].lower() == "key":
            before = before[:-1].rstrip(_NAME_CHARS)
        written = line[len(before) :]
        if kind := kind_of(written):
            name = Name(before, written, end, kind)
            if not rest["word"] or _has_value(name, text):
                yield name


def _follows_string(before: str) -> bool:
    has_quote = '"' in before or any(
        end in before for end in ("')", "',", "' ", "'.")
    )  # and no mere apostrophe
    return has_quote and bool(compiled(STRING_BEFORE).search(before))


def _has_value(name: Name, text: str) -> bool:
    """Of a name before another word, as it would also stand in a sentence."""
    if name.is_directive or not name.text.isalpha() or not name.before.strip():
        return True
    line = text[name.end : name.end + 100].partition("\n")[0]
    return (
        line.lstrip().startswith(("is ", "is: ", "| "))
        or "=" in line
        or '"' in line
        or line.count("'") > 1
    )


@lru_cache(maxsize=2**12)
def kind_of(name: str) -> Kind | None:
    """None if the name does not speak of a secret."""
    words = words_of(name)
    for place in reversed(range(len(words))):
        kind = _kind_of_word(words[place], words[place - 1] if place else "")
        if not kind:
            continue
        suffix = set(words[place + 1 :])
        if suffix.issubset(_WHICH.split()):
            return kind
        if len(suffix) > 2 or suffix.intersection(_ABOUT.split()):
            return None
        return "unsure" if kind == "password" else kind
    return None


def _kind_of_word(word: str, previous: str) -> Kind | None:
    if previous in _CONTROLS:
        return None
    if word.endswith(_PASSWORDS) or word in ("pass", "dbpass", "storepass", "keypass", "sshpass"):
        return "password"
    if word == "key" and previous in ("api", "secret"):
        return "password"
    if word.endswith(_KEYS) or word in ("key", "auth", "authorization"):
        return None if previous in _PUBLIC.split() else "key"
    return None
