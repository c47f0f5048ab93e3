"""Secrets with a format of their own: issuers' tokens, private keys, and URL and header logins."""

import re
from collections.abc import Iterable, Iterator

from ro.masking.patterns import LONG_TEXT_CHARS, Span, compiled, find_all

MAX_KEY_CHARS = 2**14

# Each issuer's prefix, and the pattern of the rest of its tokens.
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
# Between them, these match at the end of every prefix.
_ENDS_OF_PREFIXES = (
    *(r"_(?=[\w-]{20})", r"-(?=[\w-]{10})", r"\.(?=[\w-]{20})"),
    *("A(?:KIA|SIA|Iza)", "J(?<=eyJ)"),
)
# A token starts a word, which may follow an escape in JSON, a URL or a coloured log.
_WORD_START = r"(?:(?<![\w-])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=[\[;][0-9]m)|(?<=[\[;][0-9]{2}m))"
# One that is joined to a word, as in a file's name, counts only if it looks generated.
_GENERATED = r"(?=[\w-]{0,40}?(?=[A-Za-z]{0,15}\d)[A-Za-z0-9]{16})"

# What examples and templates have in place of a URL's password.
_NO_PASSWORD = r"""(?: \$[a-z_]+\d? | \$?[{(<\[][^@\s]* | \#\{[^@\s]* | %s | %\([^@\s]* | %\w+%
    | \*+ | [a-z]{0,5}pass(?:word|wd)? | secret )"""
# Each clue, and the verbose pattern of what follows it in lower case. The group is the secret.
_CREDENTIALS = {
    "://": rf"""(?: [^\s:/@"'`]{{0,100}}+ : (?! {_NO_PASSWORD}@ | \d+[;,]\w+= )
                  | (?= [^\s:/@"'`.{{]{{16,200}}+@ ) (?= [^\d@]*+\d++[^\d@]++\d ) )
        ([^\s/"'`]{{3,200}}) @(?=[\w\[$({{])""",
    "bearer ": r"""(?= [^\s"']{0,60}[\d=] | [\w-]{0,8}[a-z]{24} )
        ( (?<=["']bearer[ ]) [^\s"'`{}<>\\]{32,}+ (?=["']) | [\w.~+/=-]{16,} )""",
    "authorization": r"""\\?["']?\]? [ ]?[:=,][ ]? \\?["'`]?
        (?: basic | token | bearer | [a-z-]{3,20}+(?![ ][\w.]++\() ) [ ]
        (?! [$\#%]?[{<\[] | \$(?:[a-z_]+\d?|\w+_\w+)[\s"'] | [a-z_]{3,20}=[^=\s] )
        (?= [^\s"']{0,60}[\d=] | [a-z+/]{20} ) ([^\s"'`\\,;<\]}]{12,})""",
    "hooks.slack.com/": r"\w{1,20}/ ([\w/]{20,})",
    "/api/webhooks/": r"\d{10,25}/ ([\w-]{30,})",
    "&sig": r"(?:nature)?= ([\w%+/=-]{30,})",
}
# `user:password@tcp(host)/database`, from the start to the clue.
_GO_ADDRESS_CLUE = "@tcp("
_GO_ADDRESS = rf"""(?x) (?<![^\s"'`=]) [\w.-]++ : (?!{_NO_PASSWORD}$) ([^\s"'`]{{6,}}+) $"""
_MAX_GO_ADDRESS_CHARS = 200

_KEY_BEGIN = r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----"
_KEY_LINE = r"[A-Za-z0-9/][\w+/=-]*"


def find_tokens(text: str) -> Iterator[Span]:
    """Yield the tokens that begin with an issuer's prefix."""
    for prefix in _likely_prefixes(text):
        if prefix in text:
            # The look-behind comes second, because a pattern that starts with a literal is quick.
            literal = re.escape(prefix)
            start = f"(?<={_WORD_START}{literal})|(?<=[_-]{literal}){_GENERATED}"
            pattern = compiled(f"{literal}(?:{start})(?:{_TOKENS[prefix]})")
            yield from (found.span() for found in pattern.finditer(text))


def _likely_prefixes(text: str) -> Iterable[str]:
    """Return the prefixes that a text may hold. In a long text, this saves a search for each."""
    if len(text) < LONG_TEXT_CHARS:
        return _TOKENS
    endings: set[str] = set()
    for end_of_prefix in _ENDS_OF_PREFIXES:
        endings.update(compiled(f"{end_of_prefix}(?<=(...))").findall(text))
    return [prefix for prefix in _TOKENS if prefix[-3:] in endings]


def find_url_and_header_secrets(lower: str) -> Iterator[Span]:
    """Yield the passwords in addresses, the secret parts of links, and authorization headers."""
    for clue, rest in _CREDENTIALS.items():
        if clue[0] in lower and clue in lower:  # one character is far quicker to rule out
            pattern = compiled(f"(?x){re.escape(clue)}{rest}")
            yield from (found.span(1) for found in pattern.finditer(lower))
    if "@" not in lower:
        return
    for end, _ in find_all(_GO_ADDRESS_CLUE, lower):
        found = compiled(_GO_ADDRESS).search(lower, max(0, end - _MAX_GO_ADDRESS_CHARS), end)
        if found:
            yield found.span(1)


def find_private_keys(text: str) -> Iterator[Span]:
    """Yield each line of each PEM private key, however it is wrapped or quoted."""
    if "PRIVATE KEY" not in text:
        return
    for begin in compiled(_KEY_BEGIN).finditer(text):
        start = begin.end()
        end = text.find("-----", start, start + MAX_KEY_CHARS)
        has_end = end >= 0 and "-END" in text[end : end + 9]
        if end < 0:
            end = start + MAX_KEY_CHARS
        for line in _key_lines(text[start:end], has_end):
            yield start + line.start(), start + line.end()


def _key_lines(body: str, has_end: bool) -> list[re.Match[str]]:
    """Return the lines of base64 in what follows a key's first marker."""
    unescaped = body.replace("\\n", "  ").replace("\\r", "  ")
    runs = list(compiled(_KEY_LINE).finditer(unescaped))
    # Code that only names the markers has other text between them.
    is_whole_key = has_end and not set(body) & set("({$")
    if not is_whole_key:
        return [run for run in runs if len(run[0]) >= 40 and "_" not in run[0]]
    lines = [run for run in runs if len(run[0]) >= 16]
    is_one_short_line = len(runs) == 1 and len(runs[0][0]) >= 8
    # The last line may be short. A bare number there is a line number.
    if (lines or is_one_short_line) and not runs[-1][0].isdigit():
        lines.append(runs[-1])
    return lines
