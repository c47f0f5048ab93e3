"""The YAML block at the top of an agent's or skill's Markdown."""

import re

_BLOCK = re.compile(r"\s*+---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)


def split(text: str) -> tuple[str, str]:
    """The front matter's text ("" if there is none) and the body. Costs no YAML import."""
    block = _BLOCK.match(text)
    return (block[1], text[block.end() :].strip()) if block else ("", text.strip())


def parse(header: str) -> dict[str, object]:
    """The fields, with lower-case keys. Raises ValueError naming the cause."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        fields = YAML(typ="safe").load(header) or {}
    except YAMLError as error:
        raise ValueError(f"its front matter is not valid YAML: {getattr(error, 'problem', error)}") from error
    if not isinstance(fields, dict):
        raise ValueError("its front matter is not a list of `key: value` lines")
    return {str(key).lower(): value for key, value in fields.items()}
