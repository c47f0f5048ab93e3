"""The words around a value that hint at a secret, and the shapes of value that each admits."""

from enum import Enum, auto
from functools import cache, lru_cache

from ro.masking.names import classify_name
from ro.masking.patterns import compiled, split_words
from ro.masking.shapes import Shape


class Hint(Enum):
    PASSWORD = auto()  # a password's name, or something that takes one
    KEY = auto()  # a key's name, or something that takes one
    LOGIN = auto()  # logging in, signing or encrypting
    ACCOUNT = auto()  # a user, or a server that has users
    SERVICE = auto()  # setting up a client, which often takes a key
    PUBLIC = auto()  # a digest, an id or the like, which looks generated and is no secret


NAMES = frozenset({Hint.PASSWORD, Hint.KEY})
LOGINS = frozenset({Hint.PASSWORD, Hint.LOGIN, Hint.ACCOUNT})

_KEY_SHAPES = frozenset({Shape.HASH, Shape.GENERATED})
_PASSWORD_SHAPES = frozenset({Shape.NUMBERED, Shape.PASSWORD, Shape.GENERATED})
_ADMITTED_SHAPES = {
    Hint.PASSWORD: _KEY_SHAPES | _PASSWORD_SHAPES | {Shape.WORDS},
    Hint.KEY: _KEY_SHAPES,
    Hint.LOGIN: _KEY_SHAPES | _PASSWORD_SHAPES,
    Hint.ACCOUNT: _PASSWORD_SHAPES,
    Hint.SERVICE: _KEY_SHAPES,
    Hint.PUBLIC: frozenset(),
}
_WORDS = {
    Hint.PASSWORD: "bcrypt argon hashpw keystore",
    Hint.KEY: "hmac jwt fernet bearer license",
    Hint.LOGIN: """auth authenticate authentication authenticator authorize oauth login logon signin
        credential cred connect connection bind unlock pass password passwd secret sign signer
        encrypt encryptor decrypt cipher aes crypt scrypt pbkdf keychain keyring pfx pkcs pdo mysqli
        wifi ssid secure activate sudo""",
    Hint.ACCOUNT: """user username superuser useradd adduser admin administrator root account
        localhost ftp sftp ssh smtp imap ldap mysql mysqldump mariadb postgres psql jdbc sqlplus
        oracle redis mongo mqtt amqp smb""",
    Hint.SERVICE: """client api sdk bot service provider init initialize configure setup begin
        session cookie stripe""",
    Hint.PUBLIC: """id uuid guid oid sha md digest checksum fingerprint integrity etag commit git
        rev revision blob tree version public pub nonce hex fromhex unhexlify int integer base
        alphabet chars charset pattern regex regexp re image""",
}


def find_hints(text: str) -> set[Hint]:
    """Return the hints that the identifiers and words of a short text give."""
    names = compiled(r"[Ll]og in|[Ss]ign in|[A-Za-z][\w-]{1,60}+").findall(text)
    return set().union(*map(_hints_of_name, names))


def admits(hints: set[Hint], shape: Shape) -> bool:
    """Return whether a value of this shape is a secret where these hints are given."""
    if shape in _KEY_SHAPES and Hint.PUBLIC in hints and hints.isdisjoint(NAMES):
        return False
    return any(shape in _ADMITTED_SHAPES[hint] for hint in hints)


@lru_cache(maxsize=2**14)
def _hints_of_name(name: str) -> frozenset[Hint]:
    words = split_words(name)
    # A word may also be a plural, or be written in two parts, as `signIn` is.
    singulars = [compiled(r"(?<!s)s$").sub("", word) for word in words]
    pairs = map(str.__add__, words, words[1:])
    table = _hints_by_word()
    hints = {table[word] for word in (*words, *singulars, *pairs) if word in table}
    if singulars[-1:] in (["hash"], ["input"], ["field"], ["box"], ["confirmation"]):
        singulars.pop()  # these take the secret itself
    if any(word.endswith(("login", "auth")) for word in words):
        hints.add(Hint.LOGIN)
    kind = classify_name("_".join(singulars)) or classify_name(name)
    if kind == "password" and name.lower() not in ("pass", "passes", "pwd"):
        hints.add(Hint.PASSWORD)
    elif kind == "key":
        hints.add(Hint.KEY)
    elif kind:
        hints.add(Hint.LOGIN)
    return frozenset(hints)


@cache
def _hints_by_word() -> dict[str, Hint]:
    return {word: hint for hint, words in _WORDS.items() for word in words.split()}
