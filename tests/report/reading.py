"""Reading a page as a browser would."""

import re
from html.parser import HTMLParser

VOID = {"meta", "br", "hr"}
TAGS = re.compile(
    "html|head|title|style|body|header|nav|main|section|footer|article|div|p|"
    "span|a|b|i|s|em|strong|small|mark|code|pre|h[1-6]|d[ltd]|[uo]l|li|blockquote|"
    "figure|figcaption|details|summary|table|thead|tbody|t[rhd]|svg|rect|samp"
)
ATTRIBUTES = re.compile(
    "lang|charset|name|content|http-equiv|class|id|dir|href|rel|open|tabindex|scope|start|"
    "aria-.*|x|width|height|rx"
)


class Page(HTMLParser):
    """Fails on markup that is not ours, or is not balanced.

    `text` has the words of the whole, and of each id.
    """

    def __init__(self, html):
        super().__init__()
        self.html, self.links, self._open, self._pieces = html, [], [], {"": []}
        self.feed(html)
        self.close()
        assert self._open == []

    def text(self, id=""):
        return " ".join("".join(self._pieces[id]).split())

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        assert (tag in VOID or TAGS.fullmatch(tag)) and all(map(ATTRIBUTES.fullmatch, attrs)), (
            tag,
            attrs,
        )
        assert tag != "meta" or self._open[-1][0] == "head"
        if "href" in attrs:
            assert attrs["href"].lower().startswith(("#", "https://", "http://"))
            self.links.append(attrs["href"])
        if tag in ("td", "dd", "br"):
            self.handle_data(" ")
        if tag not in VOID:
            self._open.append((tag, attrs.get("id")))

    def handle_endtag(self, tag):
        assert tag in VOID or self._open.pop()[0] == tag
        if tag == "samp":  # a line's sign, which stands apart from its text
            self.handle_data(" ")

    def handle_data(self, data):
        if all(tag != "style" for tag, _ in self._open):
            for id in ["", *(id for _, id in self._open if id)]:
                self._pieces.setdefault(id, []).append(data)


def report(world, *args, **options):
    return Page(world.ro("report", *args, "--output", "-", **options).expect().out)
