"""A model's answer as HTML, by its type."""

import json
import re
from collections.abc import Sequence
from functools import cache
from html import escape
from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

MAX_INDENTED_JSON = 20_000
MAX_CELLS = 30_000
HEADINGS_BELOW = 2  # the page has the first two levels

_PLAIN = {
    "paragraph_open",
    "paragraph_close",
    "inline",
    "text",
    "softbreak",
    "hardbreak",
    "code_block",
}
_CODE_LINE = re.compile(
    r"(?!\s*(?:[-*+|>]|\d+[.)])\s)(?:\s+\S.*|.*[;{}(\[]|(?:def|class|import|from|#include) .*)"
)
_DIFF_CLASSES = {"+": "added", "-": "removed", "@": "gap"}


class Artifact(NamedTuple):
    kind: str  # text, markdown, code, json or table
    html: str


def artifact(text: str) -> Artifact:
    if as_json := _json(text.strip()):
        return Artifact("json", _code(as_json, "json"))
    tokens = _parse(text)
    blocks = [token.type for token in tokens if token.level == 0 and token.nesting >= 0]
    if text.startswith("diff --git "):
        return Artifact("code", _code(text, "diff"))
    if "fence" not in blocks and _is_code(text):
        return Artifact("code", _code(text, ""))
    if all(_is_plain(each) for token in tokens for each in (token, *(token.children or ()))):
        return Artifact("text", f'<p class="plain" dir="auto">{escape(text)}</p>')
    kind = "code" if blocks == ["fence"] else "table" if blocks == ["table_open"] else "markdown"
    return Artifact(kind, _rendered(tokens))


def prose(text: str) -> str:
    return _rendered(_parse(text))


def _parse(text: str) -> list[Token]:
    """Short rows are filled up to the header's width, so a little text could make millions of cells."""
    blocks = [re.split("[\r\n]", block) for block in text.split("\n\n")]
    cells = sum(len(rows) * max(row.count("|") for row in rows) for rows in blocks)
    return (
        _parser().parse(text)
        if cells <= MAX_CELLS
        else [Token("code_block", "code", 0, content=text)]
    )


def _json(text: str) -> str:
    """Indented if it is on one line and that changes nothing else. Empty if it is not JSON."""
    try:
        if not isinstance(value := json.loads(text), dict | list):
            return ""
        if "\n" in text or len(text) > MAX_INDENTED_JSON:
            return text
        indented = json.dumps(value, indent=2, ensure_ascii=False)
    except (ValueError, RecursionError):
        return ""
    is_faithful = len(indented) < 10 * len(text) and "".join(indented.split()) == "".join(
        text.split()
    )
    return indented if is_faithful else text


def _is_code(text: str) -> bool:
    lines = [line.rstrip() for line in text.split("\n") if line.strip()]
    return text.startswith("#!") or (
        len(lines) > 1 and sum(map(bool, map(_CODE_LINE.fullmatch, lines))) > 0.6 * len(lines)
    )


def _is_plain(token: Token) -> bool:
    return token.type in _PLAIN or token.type in ("em_open", "em_close") or token.markup == "__"


def _code(text: str, language: str) -> str:
    body = escape(text.removesuffix("\n"))
    if language in ("diff", "patch"):
        body = re.sub(
            r"(?m)^[-+@].*",
            lambda line: f'<span class="{_DIFF_CLASSES[line[0][0]]}">{line[0]}</span>',
            body,
        )
    label = "JSON" if language == "json" else f"Code · {escape(language)}" if language else "Code"
    return f'<figure><figcaption>{label}</figcaption><pre tabindex="0"><code>{body}</code></pre></figure>'


def _rendered(tokens: Sequence[Token]) -> str:
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(6, int(token.tag[1]) + HEADINGS_BELOW)}"
        elif style := token.attrs.pop("style", None):  # the page's policy forbids inline styles
            token.attrs["class"] = str(style).removeprefix("text-align:")
        elif token.type == "paragraph_open":
            token.attrs["dir"] = "auto"
    parser = _parser()
    return str(parser.renderer.render(tokens, parser.options, {"link_ends": []}))


def _block(_: Any, tokens: Sequence[Token], at: int, *__: Any) -> str:
    return _code(tokens[at].content, tokens[at].info.strip().partition(" ")[0][:30].lower())


def _emphasis(_: Any, tokens: Sequence[Token], at: int, *__: Any) -> str:
    """Underscores stay, as in `__init__.py`."""
    token = tokens[at]
    return token.markup if "_" in token.markup else f"<{'/' * (token.nesting < 0)}{token.tag}>"


def _link_open(
    _: Any, tokens: Sequence[Token], at: int, options: Any, env: dict[str, list[str]]
) -> str:
    """A link never hides where it leads, and only one to the web can be followed."""
    address = str(tokens[at].attrs["href"])
    readable = (
        _parser().normalizeLinkText(address) if address.startswith(("~", "/", ".")) else address
    )
    is_told = tokens[at].markup == "autolink" or tokens[at + 1].content == readable
    told = "" if is_told else f' <span class="address">({escape(readable)})</span>'
    is_web = address.lower().startswith(("https://", "http://"))
    env["link_ends"].append(f"</a>{told}" if is_web else told)
    return f'<a href="{escape(address)}" rel="noreferrer nofollow">' if is_web else ""


def _image(_: Any, tokens: Sequence[Token], at: int, *__: Any) -> str:
    image = tokens[at]
    return f'[Image: {escape(image.content)}] <span class="address">({escape(str(image.attrs["src"]))})</span>'


@cache
def _parser() -> MarkdownIt:
    # An entity could spell a secret past the mask, and a reference could repeat one long address without end.
    parser = MarkdownIt("js-default", {"breaks": True}).disable(["entity", "reference"])
    parser.add_render_rule("fence", _block)
    parser.add_render_rule("code_block", _block)
    parser.add_render_rule("image", _image)
    parser.add_render_rule("link_open", _link_open)
    parser.add_render_rule("link_close", lambda _, tokens, at, options, env: env["link_ends"].pop())
    table = '<figure><figcaption>Table</figcaption><div class="scroll" tabindex="0"><table>'
    parser.add_render_rule("table_open", lambda *_: table)
    parser.add_render_rule("table_close", lambda *_: "</table></div></figure>")
    for rule in ("em_open", "em_close", "strong_open", "strong_close"):
        parser.add_render_rule(rule, _emphasis)
    return parser
