"""The secrets that a project's files and the environment hold, for a `Masker` to find wherever they turn up."""

import codecs
from collections.abc import Collection, Iterable, Mapping
from urllib.parse import unquote

from ro.secrets import formats
from ro.secrets.names import kind_of
from ro.secrets.patterns import Span, compiled
from ro.secrets.scan import secret_spans
from ro.secrets.values import Grade, grade

MIN_CHARS = 8
MIN_WORDS_CHARS = 16  # of a password without digits or symbols
MIN_UNNAMED_CHARS = 20  # of a value whose name does not say that it is secret

# `name = value` and `name: value`, as .env, INI, TOML, YAML and JSON have them.
_SETTING = r"""(?xm) (?<![\w.-]) (?P<name>[\w.-]{1,100}+) ["']? [ \t]{0,40}+ [:=] [ \t]{0,40}+
    (?: "(?P<double>(?:[^"\\\n]|\\.){0,16384}+)" | '(?P<single>[^'\n]{0,16384}+)'
      | (?! [{\[] (?:["{\[\s]|$) ) (?P<bare>\S++) )"""
# The secret alone, in .netrc and in .pgpass.
_BY_PLACE = r"(?m)(?<!\S)password[ \t]+\"?([^\s\"=:]\S*?)\"?(?!\S)|^(?:[^\s:]++:)(?:\d++|\*):(?:[^\s:]++:){2}(\S++)"
_ONE_TOKEN = r"""[^\s"=:]++=*"""
# Generated, but no secret: an id, a public key, a commit, a host or a mail address.
_PUBLIC = r"(?i)^[^=]*(?:id|public\w*|sha|commit|version)=|\.[a-z]{2,}(?::\d+)?(?:/\S*)?,?$"
_SETTING_LINE = r"""(?x) (?:export[ ])? (?: [A-Z][A-Z\d_]*=(?![($`]) | \S+:_\w+= | [\w@:-]+[ ]?=[ ]?[^\s"'()]*$ )
    | \[[\w .-]+\]$ | (?:machine|login|password)[ ]\S+ | \w+://\S+@\S+$ | [^\s:]+:(?:\d+|\*):\S+$"""
_PEM_LINE = r"-----[A-Z\d ]+-----$|[A-Za-z\d+/=]+$|[\w-]+: |(?:Bag|Key) Attributes|subject=|issuer="
_CREDENTIAL_FIELDS = ("private_key", "client_secret", "refresh_token", "client-key-data", "auths")


def in_content(data: bytes) -> set[str]:
    """Of one secret file, in any of the usual formats."""
    text = _decoded(data)
    values = {*recognised(text), *_by_place(text)}
    for found in compiled(_SETTING).finditer(text):
        written = found[found.lastgroup or 0]
        for value in {written, _unescaped(written) if found.lastgroup == "double" else written}:
            if _is_telling(value, found["name"]):
                values.add(value)
    if (alone := compiled(_ONE_TOKEN).fullmatch(text.strip())) and _is_telling(alone[0], "secret"):
        values.add(alone[0])
    return values


def places(data: bytes, values: Iterable[str]) -> list[Span]:
    """Where a file's values stand, which unlike the values may be stored."""
    text = _decoded(data)
    return [(at, at + len(value)) for value in values if (at := text.find(value)) >= 0]


def at_places(data: bytes, spans: Iterable[Span]) -> set[str]:
    """The values there, as they are written and as a program reads them."""
    text = _decoded(data)
    written = {text[start:end] for start, end in spans}
    read = {*map(unquote, written), *(_unescaped(value) for value in written if "\\" in value)}
    return written.union(value for value in read if len(value) >= MIN_CHARS)


def in_environment(environment: Mapping[str, str]) -> set[str]:
    """The values of secret-named variables, and what is recognised in the others, such as a URL's password."""
    values = set()
    for name, value in environment.items():
        if name not in ("PWD", "OLDPWD") and kind_of(name) and _is_telling(value.strip(), name):
            values.add(value.strip())
    return values.union(recognised("\n".join(environment.values())))


def is_secret_content(data: bytes, known: Collection[str] = ()) -> bool:
    """Whether a file is one of credentials, whatever its name. Code or a page that only holds a secret is not."""
    if is_only_secrets(data, known):
        return True
    text = _decoded(data).strip()
    if not (_is_settings_only(_lines(text)) or _is_credential_record(text)):
        return False
    return bool(recognised(text) or _by_place(text)) or any(value in text for value in known)


def is_only_secrets(data: bytes, known: Collection[str]) -> bool:
    """Whether a file is a key or a bare secret, with no setting beside it that could be wrong."""
    text = _decoded(data).strip()
    if text.startswith("PuTTY-User-Key-File-"):
        return True
    lines = _lines(text)
    if any(formats.private_keys(text)) and all(map(compiled(_PEM_LINE).match, lines)):
        return True
    return bool(lines) and set(lines).issubset(known)


def is_settings_file(data: bytes) -> bool:
    return _is_settings_only(_lines(_decoded(data)))


def _lines(text: str) -> list[str]:
    """Without comments and blank ones."""
    return [
        line
        for line in map(str.strip, text.split("\n"))
        if line and not line.startswith(("#", ";"))
    ]


def _is_settings_only(lines: list[str]) -> bool:
    """As in .env, .npmrc, .netrc or .aws/credentials. Constants in code have spaces and quotes around their values."""
    return bool(lines) and all(map(compiled(_SETTING_LINE).match, lines))


def _is_credential_record(text: str) -> bool:
    """A service account, an OAuth client, or the settings of Docker or kubectl."""
    is_record = text.startswith(("{", "apiVersion: v1")) and text.count("\n") < 100
    return is_record and any(
        f'"{field}":' in text or f" {field}: " in text for field in _CREDENTIAL_FIELDS
    )


def recognised(text: str) -> list[str]:
    written = {text[start:end] for start, end in secret_spans(text)}
    return [
        value for value in written.union(map(unquote, written)) if _is_telling(value, "password")
    ]


def _by_place(text: str) -> list[str]:
    written = (found[1] or found[2] for found in compiled(_BY_PLACE).finditer(text))
    return [value for value in written if _is_telling(value, "password")]


def _is_telling(value: str, name: str) -> bool:
    """Whether it is long and odd enough to be the secret wherever it turns up."""
    if len(value) < MIN_CHARS or value.isdigit() or not value.isprintable():
        return False
    found = grade(value)
    if kind_of(name):
        found = max(found, grade(value.replace(" ", "")))  # under this name, it is no sentence
        return found >= Grade.ODD or (found is Grade.WORDS and len(value) >= MIN_WORDS_CHARS)
    is_generated = found is Grade.RANDOM and len(value) >= MIN_UNNAMED_CHARS
    return is_generated and not compiled(_PUBLIC).search(f"{name}={value}")


def _decoded(data: bytes) -> str:
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return "\n".join(data.decode("utf-16" if is_wide else "utf-8-sig", "replace").splitlines())


def _unescaped(written: str) -> str:
    return compiled(r"""\\(["\\/$])""").sub(r"\1", written)
