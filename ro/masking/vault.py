"""The user's secrets that this process knows. No value is ever written to disk."""

import os
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ro.masking import placeholders
from ro.masking.masker import Masker
from ro.masking.patterns import Span

MAX_FILE_BYTES = 2**20
MAX_PROJECT_BYTES = 4 * 2**20  # of one project's secret files together


class KeyedMasker(Masker):
    """A masker that gives each value a placeholder of its own."""

    __slots__ = ("_make_placeholder",)

    def __init__(self, known: Iterable[str], make_placeholder: Callable[[str], str]) -> None:
        super().__init__(known)
        self._make_placeholder = make_placeholder

    def placeholder(self, secret: str) -> str:
        return self._make_placeholder(secret)


class Vault:
    """The values in the environment and in the watched projects' secret files.

    It is safe to share between threads. A value stays known after its file is gone.
    """

    def __init__(self) -> None:
        self.masked: dict[str, str] = {}  # each value that was masked, by its placeholder
        self._roots: set[Path] = set()
        # The content of each secret file, and whether a copy of it is a secret file too.
        self._contents: dict[bytes, bool] = {}
        self._values: set[str] = set()
        self._folder_names: set[str] = set()
        self._is_current = False
        self._masker: Masker | None = None
        self._lock = threading.RLock()

    @cached_property
    def key(self) -> bytes:
        return placeholders.load_key()

    def watch(self, root: Path) -> None:
        if root not in self._roots:
            with self._lock:
                self._roots.add(root)
                self._is_current = False

    def invalidate(self) -> None:
        """Have the environment and the secret files read again when they are next needed."""
        with self._lock:
            self._is_current = False

    def learn(self, values: Iterable[str]) -> None:
        with self._lock:
            new = set(values) - self._values
            if new:
                self._values |= new
                self._masker = None

    def learn_from_file(self, data: bytes) -> None:
        from ro.masking import credentials

        if data not in self._contents:
            self._add_file(data, credentials.values_in_file(data))

    def has_file(self, data: bytes) -> bool:
        """Return whether this is the content of a known secret file."""
        self._refresh()
        return self._contents.get(data, False)

    def has_lines_of(self, data: bytes) -> bool:
        """Return whether one known secret file has all of these lines."""
        lines = set(data.splitlines())
        with self._lock:
            self._refresh()
            contents = [content for content, is_secret in self._contents.items() if is_secret]
        return any(lines.issubset(content.splitlines()) for content in contents)

    def masker(self) -> Masker:
        """Return a masker that knows the current values."""
        with self._lock:
            self._refresh()
            if not self._masker:
                values = self._values - self._values_that_name_folders()
                self._masker = KeyedMasker(values, self._record_placeholder)
            return self._masker

    def _values_that_name_folders(self) -> set[str]:
        """A development password is often the project's name. Masking it would spoil every path."""
        from ro.masking.values import Grade, grade_text

        names = self._values & self._folder_names
        return {name for name in names if grade_text(name) < Grade.RANDOM}

    def _record_placeholder(self, secret: str) -> str:
        placeholder = placeholders.make_placeholder(secret, self.key)
        self.masked[placeholder] = secret
        return placeholder

    def _refresh(self) -> None:
        with self._lock:
            if self._is_current:
                return
            from ro.masking import credentials

            self.learn(credentials.values_in_environment(os.environ))
            for root in self._roots:
                self._read_project(root)
            self._is_current = True

    def _read_project(self, root: Path) -> None:
        """Learn a project's secret files. Finding their values is slow, so the spans are cached."""
        from ro.masking import cache, credentials, discovery

        cached: dict[str, list[Span]] = cache.load(root, "places", {})
        spans = {}
        bytes_left = MAX_PROJECT_BYTES
        search = discovery.find_secret_files(root)
        self._folder_names |= search.folder_names
        for file in search.secret_files:
            if bytes_left <= 0:
                break
            data = _read_file(file)
            if not data:
                continue
            bytes_left -= len(data)
            digest = placeholders.make_placeholder(data.hex(), self.key)
            if digest in cached:
                spans[digest] = cached[digest]
            else:
                spans[digest] = credentials.locate_values(data)
            self._add_file(data, credentials.values_at(data, spans[digest]))
        if spans != cached:
            cache.save(root, "places", spans)

    def _add_file(self, data: bytes, values: set[str]) -> None:
        from ro.masking import credentials

        self.learn(values)
        # Otherwise code could be kept from its review by saving a copy of it as `x.pem`.
        self._contents[data] = bool(values) or credentials.is_settings_file(data)


def _read_file(file: Path) -> bytes:
    """Return the start of a regular file, or nothing if it is none or cannot be read."""
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as opened:
                return opened.read(MAX_FILE_BYTES)
    return b""
