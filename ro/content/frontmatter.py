"""The YAML block at the top of an agent's or skill's Markdown."""

import json
import re

MAX_HEADER_CHARS = 32_000
MAX_ALIASES = 20  # each can double the work of reading

# Blank lines or a title may stand above the block.
_BLOCK = re.compile(
    r"\s*+(#[^\n]*+\s++)?---[ \t]*+\n(.*?)^(?:---|\.\.\.)[ \t]*+$\n?", re.DOTALL | re.MULTILINE
)
_FIELDS = re.compile(r"""(?:\s++|#[^\n]*+)*+(?:\Z|\{|["']?[\w-]++["']?[ \t]*+:)""")
_PLAIN_FIELD = r"(?aim)^(?!(?:true|false|null):)([a-z][a-z-]{0,99}): (?!(?:true|false|null)$)([a-z][^:#\n]*(?<! ))$"
_ONE_LINE_VALUE = re.compile(
    r"^([\w-]++)[ \t]*+:[ \t]*+(?![|>])(.++(?:\n[ \t]++\S.*+)*+)", re.MULTILINE
)


def split(text: str) -> tuple[str, str]:
    """The front matter's text ("" if there is none) and the body. Costs no YAML import."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    block = _BLOCK.match(text)
    # Prose between two rules is no front matter.
    if not block or not _FIELDS.match(block[2]) or (block[1] and block[2].startswith("\n")):
        return "", text.strip()
    return block[2], ((block[1] or "") + text[block.end() :]).strip()


def parse(header: str) -> dict[str, object]:
    """The fields, with lower-case keys. Raises ValueError naming the cause."""
    if len(header) > MAX_HEADER_CHARS:
        raise ValueError(f"its front matter is longer than {MAX_HEADER_CHARS:,} characters")
    # Most front matter is plain `key: words` lines, for which the YAML parser is the larger part of the cost.
    plain: dict[str, object] = {
        key.lower(): value for key, value in re.findall(_PLAIN_FIELD, header)
    }
    if len(plain) == len(header.splitlines()) and header.replace("\n", "").isprintable():
        return plain
    try:
        fields = parse_strictly(header)
    except ValueError:
        fields = parse_strictly(_ONE_LINE_VALUE.sub(_mended, header))
    return {key.lower(): value for key, value in fields.items()}


def parse_strictly(header: str) -> dict[str, object]:
    """The fields as a host's YAML parser finds them."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError
    from ruamel.yaml.tokens import AliasToken

    try:
        if (
            "&" in header
            and sum(isinstance(token, AliasToken) for token in YAML().scan(header)) > MAX_ALIASES
        ):
            raise ValueError(f"more than {MAX_ALIASES} aliases")
        fields = YAML(typ="safe").load(header) or {}
    except (YAMLError, ValueError, TypeError, LookupError, RecursionError) as error:
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        raise ValueError(f"its front matter is not valid YAML: {problem}") from error
    if not isinstance(fields, dict):
        raise ValueError("its front matter is not a list of `key: value` lines")
    return {str(key): value for key, value in fields.items()}


def _mended(field: re.Match[str]) -> str:
    """Quote prose that YAML trips over, such as `description: Use when: ...`. An open quote or list stays a fault."""
    key, value = field[1], " ".join(field[2].split())
    try:
        parse_strictly(f"{key}: {value}")
    except ValueError:
        closer = {"[": "]", "{": "}", '"': '"', "'": "'"}.get(value[:1], "")
        if closer in value[1:]:
            value = json.dumps(value, ensure_ascii=False)
    return f"{key}: {value}"
