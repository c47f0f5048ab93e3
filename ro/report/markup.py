"""Renders a model's answer as HTML, by its type: text, Markdown, code, JSON or a table."""

import json
import re
from collections.abc import Sequence
from functools import cache
from html import escape
from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

MAX_INDENTED_JSON = 20_000
MAX_JSON_GROWTH = 10  # by indenting it
MAX_CELLS = 30_000
MAX_LANGUAGE = 30
HEADINGS_BELOW = 2  # the page has the first two levels
CODE_SHARE = 0.6  # of the lines, above which a text without a fence counts as code

# Tokens that do not make a text Markdown. Emphasis is often only an asterisk or an underscore.
_PLAIN_TOKENS = {
    "paragraph_open",
    "paragraph_close",
    "inline",
    "text",
    "softbreak",
    "hardbreak",
    "code_block",
    "em_open",
    "em_close",
}
_CODE_LINE = re.compile(
    r"(?!\s*(?:[-*+|>]|\d+[.)])\s)(?:\s+\S.*|.*[;{}(\[]|(?:def|class|import|from|#include) .*)"
)
_DIFF_CLASSES = {"+": "added", "-": "removed", "@": "gap"}
_TABLE_START = '<figure><figcaption>Table</figcaption><div class="scroll" tabindex="0"><table>'
_TABLE_END = "</table></div></figure>"


class RenderedAnswer(NamedTuple):
    kind: str  # text, markdown, code, json or table
    html: str


def render_answer(text: str) -> RenderedAnswer:
    """Find out what type an answer is, and render it as that."""
    as_json = _format_json(text.strip())
    if as_json:
        return RenderedAnswer("json", _render_code(as_json, "json"))
    if text.startswith("diff --git "):
        return RenderedAnswer("code", _render_code(text, "diff"))
    tokens = _parse(text)
    blocks = [token.type for token in tokens if token.level == 0 and token.nesting >= 0]
    if "fence" not in blocks and _looks_like_code(text):
        return RenderedAnswer("code", _render_code(text, ""))
    if all(map(_is_plain, tokens)):
        return RenderedAnswer("text", f'<p class="plain" dir="auto">{escape(text)}</p>')
    html = _render_tokens(tokens)
    if blocks == ["fence"]:
        return RenderedAnswer("code", html)
    if blocks == ["table_open"]:
        return RenderedAnswer("table", html)
    return RenderedAnswer("markdown", html)


def render_markdown(text: str) -> str:
    return _render_tokens(_parse(text))


def _parse(text: str) -> list[Token]:
    """Parse Markdown, unless its tables would be too large.

    Short rows are filled up to the header's width, so a little text could make millions of cells.
    """
    cells = 0
    for block in text.split("\n\n"):
        rows = re.split("[\r\n]", block)
        cells += len(rows) * max(row.count("|") for row in rows)
    if cells > MAX_CELLS:
        return [Token("code_block", "code", 0, content=text)]
    return _parser().parse(text)


def _format_json(text: str) -> str:
    """Return "" unless this is JSON. Indent it if it is on one line and nothing else changes."""
    try:
        value = json.loads(text)
        if not isinstance(value, dict | list):
            return ""
        if "\n" in text or len(text) > MAX_INDENTED_JSON:
            return text
        indented = json.dumps(value, indent=2, ensure_ascii=False)
    except (ValueError, RecursionError):
        return ""
    if len(indented) >= MAX_JSON_GROWTH * len(text):
        return text
    is_same = "".join(indented.split()) == "".join(text.split())
    return indented if is_same else text


def _looks_like_code(text: str) -> bool:
    if text.startswith("#!"):
        return True
    lines = [line.rstrip() for line in text.split("\n") if line.strip()]
    code_lines = [line for line in lines if _CODE_LINE.fullmatch(line)]
    return len(lines) > 1 and len(code_lines) > CODE_SHARE * len(lines)


def _is_plain(token: Token) -> bool:
    parts = (token, *(token.children or ()))
    return all(part.type in _PLAIN_TOKENS or part.markup == "__" for part in parts)


def _render_code(text: str, language: str) -> str:
    body = escape(text.removesuffix("\n"))
    if language in ("diff", "patch"):
        body = re.sub(r"(?m)^[-+@].*", _colour_diff_line, body)
    if language == "json":
        label = "JSON"
    elif language:
        label = f"Code · {escape(language)}"
    else:
        label = "Code"
    return (
        f"<figure><figcaption>{label}</figcaption>"
        f'<pre tabindex="0"><code>{body}</code></pre></figure>'
    )


def _colour_diff_line(found: re.Match[str]) -> str:
    line = found[0]
    return f'<span class="{_DIFF_CLASSES[line[0]]}">{line}</span>'


def _render_tokens(tokens: Sequence[Token]) -> str:
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            level = int(token.tag[1]) + HEADINGS_BELOW
            token.tag = f"h{min(6, level)}"
        elif "style" in token.attrs:  # the page's policy forbids inline styles
            token.attrs["class"] = str(token.attrs.pop("style")).removeprefix("text-align:")
        elif token.type == "paragraph_open":
            token.attrs["dir"] = "auto"
    parser = _parser()
    return str(parser.renderer.render(tokens, parser.options, {"link_ends": []}))


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("js-default", {"breaks": True})
    # An entity could spell a secret past the mask, and a reference could repeat one long address
    # without end.
    parser.disable(["entity", "reference"])
    parser.add_render_rule("fence", _code_rule)
    parser.add_render_rule("code_block", _code_rule)
    parser.add_render_rule("image", _image_rule)
    parser.add_render_rule("link_open", _link_open_rule)
    parser.add_render_rule("link_close", _link_close_rule)
    parser.add_render_rule("table_open", lambda *_: _TABLE_START)
    parser.add_render_rule("table_close", lambda *_: _TABLE_END)
    for name in ("em_open", "em_close", "strong_open", "strong_close"):
        parser.add_render_rule(name, _emphasis_rule)
    return parser


# The render rules, whose parameters markdown-it prescribes. Each renders `tokens[at]`.


def _code_rule(renderer: Any, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    language = tokens[at].info.strip().partition(" ")[0]
    return _render_code(tokens[at].content, language[:MAX_LANGUAGE].lower())


def _emphasis_rule(renderer: Any, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    """Leave underscores as they are, as in `__init__.py`."""
    token = tokens[at]
    if "_" in token.markup:
        return token.markup
    if token.nesting < 0:
        return f"</{token.tag}>"
    return f"<{token.tag}>"


def _link_open_rule(renderer: Any, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    """Never let a link hide where it leads, and let only one to the web be followed."""
    address = str(tokens[at].attrs["href"])
    readable = address
    if address.startswith(("~", "/", ".")):
        readable = _parser().normalizeLinkText(address)
    shows_address = tokens[at].markup == "autolink" or tokens[at + 1].content == readable
    suffix = "" if shows_address else _render_address(readable)
    if not address.lower().startswith(("https://", "http://")):
        env["link_ends"].append(suffix)
        return ""
    env["link_ends"].append(f"</a>{suffix}")
    return f'<a href="{escape(address)}" rel="noreferrer nofollow">'


def _link_close_rule(
    renderer: Any, tokens: Sequence[Token], at: int, options: Any, env: dict[str, list[str]]
) -> str:
    return env["link_ends"].pop()


def _image_rule(renderer: Any, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    """Name an image, since the page fetches nothing."""
    image = tokens[at]
    return f"[Image: {escape(image.content)}]{_render_address(str(image.attrs['src']))}"


def _render_address(address: str) -> str:
    return f' <span class="address">({escape(address)})</span>'
