"""The image formats that every agent takes."""

import re

_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}
SIGNATURE_BYTES = 12


def find_media_type(content: bytes) -> str:
    """Tell an image's format from its first bytes, since a name may lie; "" if it is none."""
    return next((name for name, start in _SIGNATURES.items() if re.match(start, content)), "")
