"""Renders a model's Markdown on a terminal."""

from markdown_it import MarkdownIt
from rich.console import Console
from rich.markdown import Markdown


def show(text: str) -> None:
    # Links show their address instead of hiding it behind their text.
    document = Markdown("", hyperlinks=False, code_theme="ansi_dark")
    # rich drops HTML, and with it `Vec<T>`; and an entity could spell a control character.
    parser = MarkdownIt(options_update={"html": False}).enable("table").disable("entity")
    document.parsed = parser.parse(text)
    Console().print(document)
