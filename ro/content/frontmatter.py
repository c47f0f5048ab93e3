"""Splitting and parsing the YAML block at the top of an agent's or skill's Markdown."""

import json
import re

MAX_HEADER_CHARS = 32_000
MAX_ALIASES = 20  # each can double the work of reading

# Blank lines or a title may stand above the block.
_BLOCK = re.compile(
    r"\s*+(?P<title>#[^\n]*+\s++)?---[ \t]*+\n(?P<header>.*?)^(?:---|\.\.\.)[ \t]*+$\n?",
    re.DOTALL | re.MULTILINE,
)
# After any comments: the end, a flow mapping or a key.
_STARTS_WITH_FIELD = re.compile(r"""(?:\s++|#[^\n]*+)*+(?:\Z|\{|["']?[\w-]++["']?[ \t]*+:)""")
# A `key: words` line that YAML would read as just these two strings.
_PLAIN_FIELD = (
    r"(?aim)^(?!(?:true|false|null):)([a-z][a-z-]{0,99}): "
    r"(?!(?:true|false|null)$)([a-z][^:#\n]*(?<! ))$"
)
# A field whose value is no `|` or `>` block, with its continuation lines.
_INLINE_FIELD = re.compile(
    r"^([\w-]++)[ \t]*+:[ \t]*+(?![|>])(.++(?:\n[ \t]++\S.*+)*+)", re.MULTILINE
)
# A top-level field, with all the lines up to the next.
_WHOLE_FIELD = re.compile(r"^([\w-]++)[ \t]*+:(.*+\n?(?:(?![\w-]++[ \t]*+:).*+\n)*+)", re.MULTILINE)
_CLOSERS = {"[": "]", "{": "}", '"': '"', "'": "'"}


def split(text: str) -> tuple[str, str]:
    """Return the front matter's text ("" if there is none) and the body. It imports no YAML."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    block = _BLOCK.match(text)
    if not block:
        return "", text.strip()
    title = block["title"] or ""
    header = block["header"]
    # Prose between two horizontal rules is no front matter.
    if not _STARTS_WITH_FIELD.match(header) or (title and header.startswith("\n")):
        return "", text.strip()
    return header, (title + text[block.end() :]).strip()


def parse(header: str) -> dict[str, object]:
    """Return the fields, with lower-case keys, forgiving prose that should have been quoted.

    Raises ValueError naming the cause.
    """
    _check_length(header)
    # Most front matter is plain lines, for which the YAML parser is the larger part of the cost.
    plain = {key.lower(): value for key, value in re.findall(_PLAIN_FIELD, header)}
    if len(plain) == len(header.splitlines()) and header.replace("\n", "").isprintable():
        return plain
    try:
        fields = parse_strictly(header)
    except ValueError:
        fields = parse_strictly(_INLINE_FIELD.sub(_quote_if_invalid, header))
    return {key.lower(): value for key, value in fields.items()}


def mend(header: str) -> str:
    """Return front matter that `parse` refused, in a form that says what Claude Code takes from it.

    The last of a repeated key counts, and a value that is not YAML is text. A fault among
    indented fields is left as it is, since reading those as text could drop a restriction.
    """
    _check_length(header)
    fields = {}
    for field in _WHOLE_FIELD.finditer(header):
        key, value = field.groups()
        fields[key] = field[0]
        try:
            parse(field[0])
        except ValueError:
            if not re.search(r"\n[ \t]++(?:- |[\w-]++:)", value):
                fields[key] = f"{key}: {json.dumps(' '.join(value.split()), ensure_ascii=False)}\n"
    return _WHOLE_FIELD.sub("", header) + "".join(fields.values())


def parse_strictly(header: str) -> dict[str, object]:
    """Return the fields as a host's YAML parser finds them. Raises ValueError naming the cause."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError
    from ruamel.yaml.tokens import AliasToken

    from ro.config.yaml_file import describe_error

    try:
        if "&" in header:
            alias_count = sum(isinstance(token, AliasToken) for token in YAML().scan(header))
            if alias_count > MAX_ALIASES:
                raise ValueError(f"more than {MAX_ALIASES} aliases")
        fields = YAML(typ="safe").load(header) or {}
    except (YAMLError, ValueError, TypeError, LookupError, RecursionError) as error:
        problem = describe_error(error)
        raise ValueError(f"its front matter is not valid YAML: {problem}") from error
    if not isinstance(fields, dict):
        raise ValueError("its front matter is not a list of `key: value` lines")
    return {str(key): value for key, value in fields.items()}


def _check_length(header: str) -> None:
    if len(header) > MAX_HEADER_CHARS:
        raise ValueError(f"its front matter is longer than {MAX_HEADER_CHARS:,} characters")


def _quote_if_invalid(field: re.Match[str]) -> str:
    """Quote prose that YAML trips over, such as `description: Use when: ...`.

    A quote or list that is never closed stays a fault.
    """
    key = field[1]
    value = " ".join(field[2].split())
    try:
        parse_strictly(f"{key}: {value}")
    except ValueError:
        closer = _CLOSERS.get(value[:1])
        if closer is None or closer in value[1:]:
            value = json.dumps(value, ensure_ascii=False)
    return f"{key}: {value}"
