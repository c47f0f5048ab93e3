"""What stands in for a secret: a keyed digest, so that it tells values apart and gives none away."""

import os
from contextlib import suppress

from ro import paths
from ro.secrets.patterns import PLACEHOLDER_START

KEY_FILE = "masking.key"
KEY_BYTES = 32
DIGEST_BYTES = 5
PATTERN = rf"\{PLACEHOLDER_START}:[0-9a-f]{{{2 * DIGEST_BYTES}}}\]"
MAX_CHARS = len(f"{PLACEHOLDER_START}:]") + 2 * DIGEST_BYTES
UNKEYED = f"{PLACEHOLDER_START}]"  # what 0.1.0 stored for every secret
ANY = rf"(?:{PATTERN}|\{PLACEHOLDER_START}\])"


def of(secret: str, key: bytes) -> str:
    import hashlib

    digest = hashlib.blake2b(
        secret.encode(errors="surrogatepass"), key=key, digest_size=DIGEST_BYTES
    )
    return f"{PLACEHOLDER_START}:{digest.hexdigest()}]"


def users_key() -> bytes:
    """The user's own. Where the state folder is closed, as in an agent's sandbox, one for this process alone."""
    file, fresh = paths.state_path() / KEY_FILE, os.urandom(KEY_BYTES)
    with suppress(OSError):
        if len(key := file.read_bytes()) == KEY_BYTES:
            return key
    import fcntl

    with suppress(OSError):
        paths.state_dir()
        with open(os.open(file, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as opened:
            fcntl.flock(opened, fcntl.LOCK_EX)
            if len(key := opened.read()) == KEY_BYTES:  # another ro was quicker
                return key
            opened.seek(0)
            opened.write(fresh)
            opened.truncate()
    return fresh
