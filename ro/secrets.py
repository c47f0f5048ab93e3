"""Recognising secrets in text and by file name.

Each rule has clues, plain strings that are quick to find. Its pattern is compiled only once a clue turns up, and
tried only there, so the time is linear in the text and next to nothing for text without clues.
"""

import re
from collections.abc import Iterator
from functools import cache

MASK = "[masked]"
PIECE_CHARS = 2**20  # looked at in one go, to bound the copies
MAX_KEY_CHARS = 2**14

Span = tuple[int, int]

# Tokens by their issuer's prefix, and the shape of the rest.
_TOKENS = {
    "sk-": r"(?=[\w-]{0,80}(?:[A-Z0-9]|[a-z]{20}))[\w-]{20,}",
    **dict.fromkeys(("sk_", "rk_"), r"(?:live_|test_)[A-Za-z0-9]{16,}|[a-f0-9]{40,}"),
    "gh": r"[pousr]_[A-Za-z0-9]{20,}",
    "github_pat_": r"\w{20,}",
    **dict.fromkeys(("glpat-", "GOCSPX-", "dckr_pat_"), r"[\w-]{20,}"),
    "xox": r"[abeprs]-[\w-]{10,}",
    "xapp-": r"\d-[\w-]{20,}",
    **dict.fromkeys(("AKIA", "ASIA"), r"[A-Z0-9]{16}\b"),
    **dict.fromkeys(("AIza", "ya29.", "hvs.", "pypi-Ag"), r"[\w-]{30,}"),
    **dict.fromkeys(("npm_", "hf_", "gsk_", "xai-", "whsec_", "shpat_", "dop_v1_", "lin_api_"), r"[A-Za-z0-9]{30,}"),
    "SG.": r"[\w-]{20,30}\.[\w-]{30,}",
    "eyJ": r"[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}",
    "AGE-SECRET-KEY-": r"\w{50,}",
}
# A token starts a word, which may follow an escape in JSON, a URL or a coloured log.
_WORD_START = r"(?:(?<![\w-])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=[\[;][0-9]m)|(?<=[\[;][0-9]{2}m))"

# Secrets by what stands before them, in any letter case. The group is the secret.
_AFTER = {
    "://": r"[^\s:/@\"'`]{0,100}:(?![$<{%*\[]|pass(?:word)?@)([^\s/\"'`]{3,200})@(?=[\w\[$({])",
    "bearer ": r"(?=[\w.~+/=-]{0,60}\d)([\w.~+/=-]{16,})",
    "authorization": r"\\?[\"']?\]? ?[:=,] ?\\?[\"']?(?:basic|token) (?=[\w+/=]{0,60}[\d=]|[\w+/]{20})([\w+/=]{12,})",
    "hooks.slack.com/": r"\w{1,20}/([\w/]{20,})",
    "/api/webhooks/": r"\d{10,25}/([\w-]{30,})",
    "&sig": r"(?:nature)?=([\w%+/=-]{30,})",
}

# A value given to a name that ends in one of these words.
_NAME_CLUES = ("pass", "pwd", "secret", "token", "key", "_auth")
_ASSIGNED = r"""(?ix)
    (?: (?P<password> pass(?:word|wd|phrase) | (?<=[_.-])(?:pass|pwd) | (?<=;)pwd )
      | (?P<strong> secret(?:[_-]?key(?:_base)?)? | (?:(?<=api)|(?<=api[_-]))key )
      | token | _auth | key (?:-data)? )
    (?P<sign> \\?["'`]?\]?\*{0,2} [ \t]{0,40}+ (?: :[ ]?[\w&]{3,9}[ ]=(?!=) | := | => | =(?![=~]) | :(?!:)\*{0,2} )
              [ \t]{0,40}+
            | >(?=[^<\s]{1,200}</) | [ ]is[ ] | [ ] )
    (?: b?\\?(?P<quote>["'`]) (?P<quoted>(?:(?!\\?(?P=quote))[^\r\n]){6,400}+) \\?(?P=quote)
      | (?P<bare>(?:[^\s"'`,;<>(){}\[\]\\&]|(?<=\w)&(?=\w)(?![\w.%-]{1,60}+[=;\[])){6,400}+) (?![(\[{<](?!/)) )"""
_NAME_CHARS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
_KEY_KINDS = ("access", "private", "secret", "signing", "encryption", "master", "account", "auth", "client", "app")
_ALGORITHMS = ("sha", "md5", "argon", "bcrypt", "scrypt", "base", "pbkdf", "utf", "aes")
_NOT_A_VALUE = r"""(?ix) [$<{%(\[@*?/~] | \.\.?/ | \#\{ | \w+:// | your[_-] | \d{1,3}-[a-z]+$ | [\d.]+\.\d+$
    | .*(?:\.\.\.|x{4}|\$\{|\{\{|[_-]here$)
    | (?:change.?me|required|optional|string|hidden|masked|redacted|undefined|boolean|number|object|default)$
    | (?:argon2(?:id?|d)?|[bs]crypt|pbkdf2|sha-?\d+)$"""
# A name in code, whose words may end in a few digits: `Uint8`, `base64`, `Ed25519`, `OAuth2`.
_NAME_WORD = r"(?:[A-Z]{0,5}[a-z]{2,}+|[A-Z]{2,}+|Ed|[vV])(?:\d\d?|128|256|512|25519)?(?![a-z\d])"
_NAME = rf"[_$]*+(?:{_NAME_WORD}(?:_++|\??\.|::|->)?)++[!?:.]?"

_SECRET_FILES = r"""(?x) (?:^|/) (?:
      \.env(?:[._-][^/]*)? | [^/]*\.(?:env|pem|key|p12|pfx|p8|ppk|jks|keystore|kdbx|keytab|ovpn|tfvars(?:\.json)?)
    | [^/]*\.tfstate(?:\.backup)? | id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-][\w-]*|\.bak|\.old)? | [._]netrc
    | \.(?:envrc|npmrc|pypirc|pgpass|my\.cnf|htpasswd|git-credentials|dockercfg|s3cfg|boto|dev\.vars|secrets)
    | \.vault[_-](?:token|pass)[^/]* | kubeconfig | credentials | cookies\.(?:json|txt)
    | \.?(?:credentials|secrets?)(?:\.\w+)?\.(?:json|ya?ml|toml|ini|txt|properties) | \.(?:ssh|gnupg)/.*
    | (?:client_secret|service[_-]?account)[^/]*\.json | (?:\.codex/auth|token|local\.settings)\.json
    | ^auth\.json | \.(?:docker|kube)/config[^/]* ) $"""
_SAMPLES = (".example", ".sample", ".template", ".dist", ".pub")


def mask(text: str) -> str:
    """Replace each secret. Lines keep their numbers, so that a masked diff still points at the code."""
    parts, done = [], 0
    for start, end in sorted([*_private_keys(text), *_within_lines(text)]):
        if start >= done:
            parts += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*parts, text[done:]]) if parts else text


def mask_within(value: object) -> object:
    """Mask every string in a JSON value."""
    if isinstance(value, str):
        return mask(value)
    if isinstance(value, dict):
        return {key: mask_within(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [mask_within(item) for item in value]
    return value


def is_secret_file(path: str) -> bool:
    """Whether a file, by its name, holds credentials and must not be sent at all. Samples of one may be."""
    path = path.lower()
    return not path.endswith(_SAMPLES) and bool(_compiled(_SECRET_FILES).search(path))


def _within_lines(text: str) -> Iterator[Span]:
    start = 0
    while start < len(text):
        end = text.find("\n", start + PIECE_CHARS) + 1 or len(text)
        piece = text[start:end].encode("ascii", "replace").decode()  # so that lower() moves nothing
        yield from ((start + first, start + last) for first, last in _spans(piece))
        start = end


def _spans(text: str) -> Iterator[Span]:
    lower = text.lower()
    for prefix, rest in _TOKENS.items():
        if prefix in text:
            # The prefix comes first, and the look behind it second, because a literal start is searched for quickly.
            literal = re.escape(prefix)
            pattern = _compiled(f"{literal}(?<={_WORD_START}{literal})(?:{rest})")
            yield from (found.span() for found in pattern.finditer(text))
    for clue, rest in _AFTER.items():
        if clue in lower:
            yield from (found.span(1) for found in _compiled(re.escape(clue) + rest).finditer(lower))
    for clue in _NAME_CLUES:
        at = lower.find(clue)
        while at >= 0:
            if (found := _compiled(_ASSIGNED).match(text, at)) and _is_secret(found):
                yield found.span("quoted" if found["quote"] else "bare")
                at = found.end() - len(clue)
            at = lower.find(clue, at + len(clue))


def _is_secret(found: re.Match[str]) -> bool:
    """Whether an assigned value is a secret, rather than code, prose or a placeholder."""
    value, sign, text = found["quoted"] or found["bare"], found["sign"], found.string
    before = text[max(0, found.start() - 40) : found.start()]
    name = before[len(before.rstrip(_NAME_CHARS)) :] + text[found.start() : found.start("sign")]
    is_strong, has_digit = bool(found["password"] or found["strong"]), any(map(str.isdigit, value))
    if name.lower().endswith("key") and not is_strong and not before.lower().rstrip("_- ").endswith(_KEY_KINDS):
        return False
    if (sign == " " and not (name.startswith("--") and has_digit)) or (sign == ":" and before.endswith(":")):
        return False
    if _is_random(value):
        return True
    if _compiled(_NOT_A_VALUE).match(value) or _squeezed(value) in _squeezed(name):
        return False
    if " " in value:
        return name.lower().endswith("passphrase") and sign.strip() == "="
    if sign == " is ":
        return bool(found["password"]) and has_digit and not value.lower().startswith(_ALGORITHMS)
    is_name = bool(_compiled(_NAME).fullmatch(value))
    if found["quote"]:
        is_variable = is_name and value.isupper() and "_" in value
        return not is_variable and (is_strong or (has_digit and len(value) >= 12 and not is_name))
    follows = text[found.end() : found.end() + 1]
    if is_strong and sign == "=" and name.isupper() and follows in " \r\n":  # as in a shell or a .env file
        return not (is_name and ("." in value or value.isupper()))
    if is_name:  # only a lone word, as YAML and properties files have it
        is_word = value.isalnum() and value.islower() and not _compiled("^pass[a-z]*\\d?$|pw|hash").search(value)
        return bool(found["password"]) and is_word and follows in "\r\n" and not sign.startswith(" =")
    is_code = bool(_compiled(r"[\w$]+(?:[?!]?\.|->|::)[A-Za-z_]|0x").match(value))
    return has_digit and not is_code and (bool(found["password"]) or (len(value) >= 10 and not value.isdigit()))


def _is_random(value: str) -> bool:
    """Base64 may begin like a path or a name, but keeps changing between letters and digits."""
    return bool(_compiled(r"[\w+/=-]{20,}").fullmatch(value)) and len(_compiled(r"\d[A-Za-z]").findall(value)) >= 3


def _squeezed(text: str) -> str:
    return text.lower().replace("_", "").replace("-", "").replace(" ", "")


def _private_keys(text: str) -> Iterator[Span]:
    if "PRIVATE KEY" not in text:
        return
    for begin in _compiled(r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----").finditer(text):
        end = text.find("-----", begin.end(), begin.end() + MAX_KEY_CHARS)
        body = text[begin.end() : end if end >= 0 else begin.end() + MAX_KEY_CHARS]
        runs = list(_compiled(r"[A-Za-z0-9/][\w+/=-]*").finditer(body.replace("\\n", "  ").replace("\\r", "  ")))
        # Code that only names the markers has other text between them.
        is_key = end >= 0 and "-END" in text[end : end + 9] and not set(body) & set("({$")
        hidden = [run for run in runs if len(run[0]) >= (16 if is_key else 40) and (is_key or "_" not in run[0])]
        if is_key and runs and (hidden or (len(runs) == 1 and len(runs[0][0]) >= 8)) and not runs[-1][0].isdigit():
            hidden.append(runs[-1])
        yield from ((begin.end() + run.start(), begin.end() + run.end()) for run in hidden)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)
