"""Recognising secrets in text. Every pattern takes time linear in the text."""

import re
from functools import cache

MASK = "[masked]"

_TOKENS = r"""(?<![A-Za-z0-9_-])(?:
    sk-[A-Za-z0-9_-]{20,} | [sr]k_(?:live|test)_[A-Za-z0-9]{16,} | gh[pousr]_[A-Za-z0-9]{20,}
  | github_pat_\w{20,} | glpat-[\w-]{20,} | xox[abeprs]-[\w-]{10,} | (?:AKIA|ASIA)[A-Z0-9]{16}
  | AIza[\w-]{30,} | npm_[A-Za-z0-9]{30,} | hf_[A-Za-z0-9]{30,} | pypi-[\w-]{40,}
  | eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,})"""
_PRIVATE_KEY = r"(?s)(-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----)(.*?)(?=-----END |\Z)"
_URL_PASSWORD = r"(://[^\s:/@]{0,100}:)[^\s/@${<]{3,200}(?=@)"
_BEARER = r"(?i)(\b(?:bearer|authorization:[ ]basic)[ ])(?=[\w.~+/=-]{0,60}\d)[\w.~+/=-]{16,}"
# A value counts when it is quoted, or mixes letters and digits; `token = read_token()` is only code.
_ASSIGNED = r"""(?ix)
    ((?:password|passwd|secret|token|api[_-]?key|(?:access|secret|private)[_-]?key)["']?[ ]{0,4}[:=][ ]{0,4})
    (?: (["'])[^\s"'${<]{8,200}(?=\2) | (?=[\w+/-]{0,60}\d)(?=[\w+/-]{0,60}[a-z])[\w+/=-]{8,}+(?![(.\[]) )"""


def mask(text: str) -> str:
    """Replace each secret. Lines keep their numbers, so that a masked diff still points at the code."""
    tokens, private_key, url_password, bearer, assigned = _patterns()
    text = private_key.sub(lambda key: key[1] + re.sub(r"[A-Za-z0-9/][A-Za-z0-9+/=]{15,}", MASK, key[2]), text)
    text = tokens.sub(MASK, text)
    text = url_password.sub(rf"\1{MASK}", text)
    text = bearer.sub(rf"\1{MASK}", text)
    return assigned.sub(rf"\1\2{MASK}", text)


def mask_within(value: object) -> object:
    """Mask every string in a JSON value."""
    if isinstance(value, str):
        return mask(value)
    if isinstance(value, dict):
        return {key: mask_within(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [mask_within(item) for item in value]
    return value


@cache
def _patterns() -> tuple[re.Pattern[str], ...]:
    return re.compile(_TOKENS, re.VERBOSE), *map(re.compile, (_PRIVATE_KEY, _URL_PASSWORD, _BEARER, _ASSIGNED))


_SECRET_NAMES = (
    *(".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".htpasswd", ".git-credentials", ".dockercfg"),
    *(".s3cfg", ".boto", ".vault-token", ".vault_pass", ".envrc", ".dev.vars", ".credentials.json", "kubeconfig"),
    *("credentials", "cookies.json", "cookies.txt", "auth.json", "token.json", "local.settings.json"),
    *("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"),
)
_SECRET_SUFFIXES = (".pem", ".key", ".p12", ".pfx", ".p8", ".ppk", ".jks", ".keystore", ".env", ".tfstate")


def is_secret_file(path: str) -> bool:
    """Whether a file, by its name, holds credentials and must not be sent at all."""
    name = path.lower().rpartition("/")[2]
    return name in _SECRET_NAMES or name.endswith(_SECRET_SUFFIXES) or name.startswith(".env.")
