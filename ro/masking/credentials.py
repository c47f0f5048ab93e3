"""Reads the values out of credentials files and the environment, and recognises such files."""

import codecs
from collections.abc import Collection, Iterable, Mapping
from urllib.parse import unquote

from ro.masking import formats
from ro.masking.names import classify_name
from ro.masking.patterns import Span, compiled
from ro.masking.scan import find_secrets
from ro.masking.values import Grade, grade_text

MIN_CHARS = 8
MIN_WORDS_CHARS = 16  # of a password without digits or symbols
MIN_UNNAMED_CHARS = 20  # of a value whose name does not say that it is secret
MAX_RECORD_LINES = 100

# `name = value` and `name: value`, as .env, INI, TOML, YAML and JSON have them.
_SETTING = r"""(?xm) (?<![\w.-]) (?P<name>[\w.-]{1,100}+) ["']? [ \t]{0,40}+ [:=] [ \t]{0,40}+
    (?: "(?P<double>(?:[^"\\\n]|\\.){0,16384}+)" | '(?P<single>[^'\n]{0,16384}+)'
      | (?! [{\[] (?:["{\[\s]|$) ) (?P<bare>\S++) )"""
_POSITIONAL_PASSWORD = r"""(?xm)
      (?<!\S) password [ \t]+ "? (?P<netrc>[^\s"=:]\S*?) "? (?!\S)
    | ^ [^\s:]++ : (?:\d++|\*) : (?:[^\s:]++:){2} (?P<pgpass>\S++)"""
_LONE_TOKEN = r"""[^\s"=:]++=*"""
# Generated, but no secret: an id, a public key, a commit, a host or a mail address.
_PUBLIC_SETTING = r"(?i)^[^=]*(?:id|public\w*|sha|commit|version)=|\.[a-z]{2,}(?::\d+)?(?:/\S*)?,?$"
# A line of .env, .npmrc, .netrc or .aws/credentials. Constants in code have spaces and quotes.
_SETTING_LINE = r"""(?x)
      (?:export[ ])? (?: [A-Z][A-Z\d_]*=(?![($`]) | \S+:_\w+= | [\w@:-]+[ ]?=[ ]?[^\s"'()]*$ )
    | \[[\w .-]+\]$ | (?:machine|login|password)[ ]\S+ | \w+://\S+@\S+$ | [^\s:]+:(?:\d+|\*):\S+$"""
_PEM_LINE = r"-----[A-Z\d ]+-----$|[A-Za-z\d+/=]+$|[\w-]+: |(?:Bag|Key) Attributes|subject=|issuer="
_CREDENTIAL_FIELDS = ("private_key", "client_secret", "refresh_token", "client-key-data", "auths")


def values_in_file(data: bytes) -> set[str]:
    """Return the secrets of one secret file, in any of the usual formats."""
    text = _decode(data)
    values = {*values_in_text(text), *_positional_passwords(text)}
    for setting in compiled(_SETTING).finditer(text):
        written = setting[setting.lastgroup or 0]
        spellings = {written}
        if setting.lastgroup == "double":
            spellings.add(_unescape(written))
        values.update(value for value in spellings if _is_distinctive(value, setting["name"]))
    whole = text.strip()
    if compiled(_LONE_TOKEN).fullmatch(whole) and _is_distinctive(whole, "secret"):
        values.add(whole)
    return values


def values_in_environment(environment: Mapping[str, str]) -> set[str]:
    """Return the values of secret-named variables, and secrets inside others, as in a URL."""
    values = set(values_in_text("\n".join(environment.values())))
    for name, value in environment.items():
        is_secret_name = name not in ("PWD", "OLDPWD") and classify_name(name)
        if is_secret_name and _is_distinctive(value.strip(), name):
            values.add(value.strip())
    return values


def values_in_text(text: str) -> list[str]:
    """Return the secrets that the rules find in a text, as written and as a URL means them."""
    written = {text[start:end] for start, end in find_secrets(text)}
    spellings = written.union(map(unquote, written))
    return [value for value in spellings if _is_distinctive(value, "password")]


def locate_values(data: bytes) -> list[Span]:
    """Return where a secret file's values are. Unlike the values, that may be stored."""
    text = _decode(data)
    spans = []
    for value in values_in_file(data):
        start = text.find(value)
        if start >= 0:
            spans.append((start, start + len(value)))
    return spans


def values_at(data: bytes, spans: Iterable[Span]) -> set[str]:
    """Return the values at these spans, as they are written and as a program reads them."""
    text = _decode(data)
    written = {text[start:end] for start, end in spans}
    decoded = set(map(unquote, written))
    decoded.update(_unescape(value) for value in written if "\\" in value)
    return written.union(value for value in decoded if len(value) >= MIN_CHARS)


def is_credentials_file(data: bytes, known: Collection[str] = ()) -> bool:
    """Return whether this is a file of credentials. Code or a page that holds a secret is not."""
    if is_only_secrets(data, known):
        return True
    text = _decode(data).strip()
    if not (_has_only_settings(text) or _is_credential_record(text)):
        return False
    if values_in_text(text) or _positional_passwords(text):
        return True
    return any(value in text for value in known)


def is_only_secrets(data: bytes, known: Collection[str]) -> bool:
    """Return whether a file is a key or a bare secret, with no setting that could be wrong."""
    text = _decode(data).strip()
    if text.startswith("PuTTY-User-Key-File-"):
        return True
    lines = _content_lines(text)
    if any(formats.find_private_keys(text)) and all(map(compiled(_PEM_LINE).match, lines)):
        return True
    return bool(lines) and set(lines).issubset(known)


def is_settings_file(data: bytes) -> bool:
    return _has_only_settings(_decode(data))


def _content_lines(text: str) -> list[str]:
    """Return the stripped lines that are neither blank nor comments."""
    lines = map(str.strip, text.split("\n"))
    return [line for line in lines if line and not line.startswith(("#", ";"))]


def _has_only_settings(text: str) -> bool:
    lines = _content_lines(text)
    return bool(lines) and all(map(compiled(_SETTING_LINE).match, lines))


def _is_credential_record(text: str) -> bool:
    """Return whether this is a service account, an OAuth client, or Docker or kubectl settings."""
    if not text.startswith(("{", "apiVersion: v1")) or text.count("\n") >= MAX_RECORD_LINES:
        return False
    return any(f'"{field}":' in text or f" {field}: " in text for field in _CREDENTIAL_FIELDS)


def _positional_passwords(text: str) -> list[str]:
    matches = compiled(_POSITIONAL_PASSWORD).finditer(text)
    values = [found["netrc"] or found["pgpass"] for found in matches]
    return [value for value in values if _is_distinctive(value, "password")]


def _is_distinctive(value: str, name: str) -> bool:
    """Return whether a value is long and odd enough to be the secret wherever it turns up."""
    if len(value) < MIN_CHARS or value.isdigit() or not value.isprintable():
        return False
    grade = grade_text(value)
    if classify_name(name):
        # Under a secret's name, a value with spaces is no sentence.
        grade = max(grade, grade_text(value.replace(" ", "")))
        return grade >= Grade.ODD or (grade is Grade.WORDS and len(value) >= MIN_WORDS_CHARS)
    is_generated = grade is Grade.RANDOM and len(value) >= MIN_UNNAMED_CHARS
    return is_generated and not compiled(_PUBLIC_SETTING).search(f"{name}={value}")


def _decode(data: bytes) -> str:
    """Decode UTF-8 or UTF-16, and normalise the line ends."""
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if is_utf16 else "utf-8-sig", "replace")
    return "\n".join(text.splitlines())


def _unescape(written: str) -> str:
    return compiled(r"""\\(["\\/$])""").sub(r"\1", written)
