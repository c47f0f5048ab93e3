"""Secrets that their own format gives away: issuers' tokens, private keys, and credentials in URLs and headers."""

import re
from collections.abc import Iterable, Iterator

from ro.secrets.patterns import Span, compiled

MAX_KEY_CHARS = 2**14
LONG_TEXT_CHARS = 2**11

# Tokens by their issuer's prefix, and the shape of the rest.
_TOKENS = {
    "sk-": r"(?=[\w-]{0,80}(?:[A-Z0-9]|[a-z]{20}))[\w-]{20,}",
    **dict.fromkeys(("sk_", "rk_"), r"(?:live_|test_)[A-Za-z0-9]{16,}|[a-f0-9]{40,}"),
    **dict.fromkeys(("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"[A-Za-z0-9]{20,}"),
    "github_pat_": r"\w{20,}",
    **dict.fromkeys(("glpat-", "GOCSPX-", "dckr_pat_"), r"[\w-]{20,}"),
    **dict.fromkeys(("xoxa-", "xoxb-", "xoxe-", "xoxp-", "xoxr-", "xoxs-"), r"[\w-]{10,}"),
    "xapp-": r"\d-[\w-]{20,}",
    **dict.fromkeys(("AKIA", "ASIA"), r"[A-Z0-9]{16}\b"),
    **dict.fromkeys(("AIza", "ya29.", "hvs."), r"[\w-]{30,}"),
    "pypi-": r"Ag[\w-]{30,}",
    **dict.fromkeys(
        ("npm_", "hf_", "gsk_", "xai-", "whsec_", "shpat_", "dop_v1_", "lin_api_"),
        r"[A-Za-z0-9]{30,}",
    ),
    "SG.": r"[\w-]{20,30}\.[\w-]{30,}",
    "eyJ": r"[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}",
    "AGE-SECRET-KEY-": r"\w{50,}",
}
# A token starts a word, which may follow an escape in JSON, a URL or a coloured log.
_WORD_START = r"(?:(?<![\w-])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=[\[;][0-9]m)|(?<=[\[;][0-9]{2}m))"

_NO_PASSWORD = r"(?:\$[a-z_]+\d?|\$?[{(<\[][^@\s]*|#\{[^@\s]*|%s|%\([^@\s]*|%\w+%|\*+|[a-z]{0,5}pass(?:word|wd)?|secret)"
# Secrets by what stands before them, in any letter case. The group is the secret.
_AFTER = {
    "://": rf"[^\s:/@\"'`]{{0,100}}:(?!{_NO_PASSWORD}@|\d+[;,]\w+=)([^\s/\"'`]{{3,200}})@(?=[\w\[$({{])",
    "bearer ": r"(?=[\w.~+/=-]{0,60}[\d=]|[\w-]{0,8}[a-z]{24})([\w.~+/=-]{16,})",
    "authorization": (
        r"\\?[\"']?\]? ?[:=,] ?\\?[\"']?(?:basic|token|bearer) (?![$#%]?[{<\[]|\$[a-z_]+\d?\b[\s\"'])"
        r"(?=[^\s\"']{0,60}[\d=]|[a-z+/]{20})([^\s\"'`\\,;<\]}]{12,})"
    ),
    "hooks.slack.com/": r"\w{1,20}/([\w/]{20,})",
    "/api/webhooks/": r"\d{10,25}/([\w-]{30,})",
    "&sig": r"(?:nature)?=([\w%+/=-]{30,})",
}


def tokens(text: str) -> Iterator[Span]:
    for prefix in _likely_prefixes(text):
        if prefix in text:
            # The prefix comes first, and the look behind it second, because a literal start is searched for quickly.
            literal = re.escape(prefix)
            pattern = compiled(f"{literal}(?<={_WORD_START}{literal})(?:{_TOKENS[prefix]})")
            yield from (found.span() for found in pattern.finditer(text))


def _likely_prefixes(text: str) -> Iterable[str]:
    """Most end in `_`, `-` or `.`. In a long text, one search for each of those is quicker than one for each prefix."""
    if len(text) < LONG_TEXT_CHARS:
        return _TOKENS
    searches = (r"_(?=[\w-]{20})", r"-(?=[\w-]{10})", r"\.(?=[\w-]{20})")
    endings = {
        ending for search in searches for ending in compiled(f"{search}(?<=(...))").findall(text)
    }
    return [prefix for prefix in _TOKENS if prefix[-1] not in "_-." or prefix[-3:] in endings]


def credentials(lower: str) -> Iterator[Span]:
    for clue, rest in _AFTER.items():
        if clue in lower:
            yield from (found.span(1) for found in compiled(re.escape(clue) + rest).finditer(lower))


def private_keys(text: str) -> Iterator[Span]:
    if "PRIVATE KEY" not in text:
        return
    for begin in compiled(r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----").finditer(text):
        end = text.find("-----", begin.end(), begin.end() + MAX_KEY_CHARS)
        body = text[begin.end() : end if end >= 0 else begin.end() + MAX_KEY_CHARS]
        runs = list(
            compiled(r"[A-Za-z0-9/][\w+/=-]*").finditer(
                body.replace("\\n", "  ").replace("\\r", "  ")
            )
        )
        # Code that only names the markers has other text between them.
        is_key = end >= 0 and "-END" in text[end : end + 9] and not set(body) & set("({$")
        hidden = [
            run
            for run in runs
            if len(run[0]) >= (16 if is_key else 40) and (is_key or "_" not in run[0])
        ]
        if (
            is_key
            and runs
            and (hidden or (len(runs) == 1 and len(runs[0][0]) >= 8))
            and not runs[-1][0].isdigit()
        ):
            hidden.append(runs[-1])
        yield from ((begin.end() + run.start(), begin.end() + run.end()) for run in hidden)
