"""Finds the names that call their value a secret: `DB_PASSWORD`, `apiKeyProd`, `--auth-token`."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from ro.masking.clues import Clue
from ro.masking.patterns import compiled, split_words

# A password may be any word. A key must look generated. What is unsure must at least be odd.
NameKind = Literal["password", "unsure", "key"]

MAX_LINE_CHARS = 100  # looked at on each side of a name

_NAME_CHARS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
# `auth` is common, and a name only in these places.
_AFTER_AUTH = r"""orization|(?<=_auth)|(?<=masterauth)|["']:| ?[:=] ?["']?\w++[:/]"""
# The rest of a name, if a value may follow. Most names in code, and nearly all in prose, end here.
_REST_OF_NAME = r"""(?x) [\w-]{0,40}+ (?:\.[a-z\d]{1,12}+(?![\w(.]))?+
    (?= [ \t]{0,40}+[*?:=>"'`\\] | </ | ,[^\s}]++\} | \][ ]?=
      | \r?\n[ \t+-]{1,40}+(?:\w{1,20}+[ ]?[:=]|\#)
      | (?P<before_word> [ \t]{1,40}+\S{6} | [ ]++\|[ ] | [ ]is:?[ ] )
      | [^\n"'`]{0,100}+["'`] )"""

_PASSWORD_ENDINGS = (
    *("password", "passwd", "passphrase", "passcode", "requirepass", "pwd"),
    *("secret", "apikey", "secretkey"),
)
_PASSWORD_WORDS = """pass dbpass storepass keypass sshpass rootpass userpass adminpass
    pw masterauth bindpw rootpw dbpw adminpw psk"""
_KEY_ENDINGS = ("token", "accesskey", "privatekey", "sharedkey", "appkey", "authkey")
_KEY_WORDS = ("key", "auth", "authorization", "salt", "pat", "appid")
# The first words of a name in two words, such as `API key`.
_FIRST_WORDS = ("api ", "secret ", "access ", "public ")
# Before `key` or `token`, these say that it only identifies something.
_PUBLIC = """public pub cache primary foreign sort partition idempotency row host page unique object
    routing dedupe lookup group item record message translation continuation"""
# Before `password`, these name a control on a page.
_CONTROLS = ("forgot", "forgotten", "show", "hide", "toggle")
# After the secret's word, these say which secret it is.
_VARIANTS = """prod production prd staging stage stg dev development test testing qa uat live local
    sandbox old new backup primary secondary default admin root eu us v value str string base data
    plain stdin"""
# After the secret's word, these say that the value is only about a secret.
_METADATA = """id ids name file path dir url uri endpoint field label type length len size min max
    pattern regex format prefix suffix header param policy message msg error text prompt hint
    algorithm alg hash digest fingerprint class expiry expires timeout ttl count arn ref version
    chars alphabet oid at color py js ts tsx go rb rs php java kt cs md html"""


class SecretName(NamedTuple):
    """One occurrence of a secret's name."""

    before: str  # what precedes it on its line
    text: str
    end: int
    kind: NameKind

    @property
    def is_common_word(self) -> bool:
        """Whether it mostly means something else."""
        return self.text.lower() in ("key", "pass")

    @property
    def is_directive(self) -> bool:
        """Whether a space is enough between it and a value without quotes."""
        command = self.before.lower().split()[-2:]
        if self.text.startswith("--"):
            return True
        if self.text.startswith("-"):
            return bool(command) and self.before.endswith(" ")
        if self.text == "requirepass":
            return not command
        if self.text == "password":  # as in .netrc
            return len(command) == 2 and command[0] == "login"
        return self.text.isupper() and bool(command) and command[-1] in ("env", "setenv", "setx")


def find_names(text: str, lower: str, clues: list[Clue]) -> Iterator[SecretName]:
    """Yield the secrets' names that contain these clues, and that a value may follow."""
    end = 0
    for clue in clues:
        if clue.end <= end:
            continue
        if clue.word == "auth" and not compiled(_AFTER_AUTH).match(lower, clue.end):
            continue
        rest = compiled(_REST_OF_NAME).match(lower, clue.end)
        if not rest:
            continue
        end = rest.end()
        line = text[max(0, clue.end - MAX_LINE_CHARS) : end].rpartition("\n")[2]
        before = line.rstrip(_NAME_CHARS)
        if line[len(before) :].lower() == "key" and before.lower().endswith(_FIRST_WORDS):
            before = before[:-1].rstrip(_NAME_CHARS)
        written = line[len(before) :]
        kind = classify_name(written)
        if not kind:
            continue
        name = SecretName(before, written, end, kind)
        if not rest["before_word"] or not _is_word_of_sentence(name, text):
            yield name


def _is_word_of_sentence(name: SecretName, text: str) -> bool:
    """Return whether a name that another word follows is only prose."""
    if name.is_directive or not name.text.isalpha() or not name.before.strip():
        return False
    rest = text[name.end : name.end + MAX_LINE_CHARS].partition("\n")[0]
    if rest.lstrip().startswith(("is ", "is: ", "| ")):
        return False
    return "=" not in rest and '"' not in rest and rest.count("'") < 2


@lru_cache(maxsize=2**12)
def classify_name(name: str) -> NameKind | None:
    """Return what kind of secret a name stands for, or None if it stands for none."""
    words = ["", *split_words(name)]
    for index in reversed(range(1, len(words))):
        kind = _classify_word(words[index], previous=words[index - 1])
        if not kind:
            continue
        suffix = set(words[index + 1 :])
        if suffix.issubset(_VARIANTS.split()):
            return kind
        if len(suffix) > 2 or suffix.intersection(_METADATA.split()):
            return None
        if kind == "password":
            return "unsure"
        return kind
    return None


def _classify_word(word: str, previous: str) -> NameKind | None:
    if previous in _CONTROLS:
        return None
    if word.endswith(_PASSWORD_ENDINGS) or word in _PASSWORD_WORDS.split():
        return "password"
    if word == "key" and previous in ("api", "secret"):
        return "password"
    if word.endswith(_KEY_ENDINGS) or word in _KEY_WORDS:
        return None if previous in _PUBLIC.split() else "key"
    return None
