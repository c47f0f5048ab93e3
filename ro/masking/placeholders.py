"""The text that replaces a secret: a keyed digest, which tells values apart and reveals none."""

import os
from contextlib import suppress

from ro import paths

KEY_FILE = "masking.key"
KEY_BYTES = 32
DIGEST_BYTES = 5

PREFIX = "[masked"
MAX_CHARS = len(f"{PREFIX}:]") + 2 * DIGEST_BYTES
# What 0.1.0 stored for every secret.
UNKEYED = f"{PREFIX}]"
KEYED_PATTERN = rf"\{PREFIX}:[0-9a-f]{{{2 * DIGEST_BYTES}}}\]"
ANY_PATTERN = rf"(?:{KEYED_PATTERN}|\{PREFIX}\])"


def make_placeholder(secret: str, key: bytes) -> str:
    import hashlib

    data = secret.encode(errors="surrogatepass")
    digest = hashlib.blake2b(data, key=key, digest_size=DIGEST_BYTES)
    return f"{PREFIX}:{digest.hexdigest()}]"


def load_key() -> bytes:
    """Return the user's key, and create it at first use.

    Where the state folder is closed, as in an agent's sandbox, the key is for this process alone.
    """
    file = paths.state_path() / KEY_FILE
    with suppress(OSError):
        key = file.read_bytes()
        if len(key) == KEY_BYTES:
            return key
    import fcntl

    new_key = os.urandom(KEY_BYTES)
    with suppress(OSError):
        paths.state_dir()
        with open(os.open(file, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as opened:
            fcntl.flock(opened, fcntl.LOCK_EX)
            key = opened.read()
            if len(key) == KEY_BYTES:  # another ro was quicker
                return key
            opened.seek(0)
            opened.write(new_key)
            opened.truncate()
    return new_key
