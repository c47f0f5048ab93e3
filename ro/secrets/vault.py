"""What one process knows of the user's secrets. No value is ever written down."""

import os
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ro.secrets import placeholders
from ro.secrets.masker import Masker
from ro.secrets.patterns import Span

MAX_FILE_BYTES = 2**20
MAX_FILES_BYTES = 4 * 2**20  # of one project's secret files together


class KeyedMasker(Masker):
    __slots__ = ("_placeholder",)

    def __init__(self, known: Iterable[str], placeholder: Callable[[str], str]) -> None:
        super().__init__(known)
        self._placeholder = placeholder

    def placeholder(self, secret: str) -> str:
        return self._placeholder(secret)


class Vault:
    """Safe to share between threads. A value stays known although its file goes."""

    def __init__(self) -> None:
        self.masked: dict[str, str] = {}  # each value that was masked, by its placeholder
        self._roots: set[Path] = set()
        self._contents: dict[
            bytes, bool
        ] = {}  # of secret files, and whether a copy of each is one too
        self._values: set[str] = set()
        self._folder_names: set[str] = set()
        self._is_current = False
        self._masker: Masker | None = None
        self._lock = threading.RLock()

    @cached_property
    def key(self) -> bytes:
        return placeholders.users_key()

    def watch(self, root: Path) -> None:
        if root not in self._roots:
            with self._lock:
                self._roots.add(root)
                self._is_current = False

    def look_again(self) -> None:
        with self._lock:
            self._is_current = False

    def learn(self, values: Iterable[str]) -> None:
        with self._lock:
            if new := set(values) - self._values:
                self._values |= new
                self._masker = None

    def learn_from_file(self, data: bytes) -> None:
        from ro.secrets import known

        if data not in self._contents:
            self._add_file(data, known.in_content(data))

    def has_file(self, data: bytes) -> bool:
        self.masker()
        return self._contents.get(data, False)

    def has_lines_of(self, data: bytes) -> bool:
        """Whether one secret file has them all."""
        lines = set(data.splitlines())
        with self._lock:
            self.masker()
            return any(
                lines.issubset(held.splitlines())
                for held, is_secret in self._contents.items()
                if is_secret
            )

    def masker(self) -> Masker:
        with self._lock:
            if not self._is_current:
                self._look()
                self._is_current = True
            if not self._masker:
                self._masker = KeyedMasker(self._values - self._mere_names(), self._issue)
            return self._masker

    def _mere_names(self) -> set[str]:
        """A development password is often the project's name. To mask that would spoil every path and import."""
        from ro.secrets.values import Grade, grade

        return {value for value in self._values & self._folder_names if grade(value) < Grade.RANDOM}

    def _issue(self, secret: str) -> str:
        placeholder = placeholders.of(secret, self.key)
        self.masked[placeholder] = secret
        return placeholder

    def _look(self) -> None:
        from ro.secrets import known

        self.learn(known.in_environment(os.environ))
        for root in self._roots:
            self._look_in(root)

    def _look_in(self, root: Path) -> None:
        """Finding the values in a file takes far longer than reading it, so their places are remembered."""
        from ro.secrets import caches, discovery, known

        earlier: dict[str, list[Span]] = caches.load(root, "places", {})
        places = {}
        room = MAX_FILES_BYTES
        found = discovery.survey(root)
        self._folder_names |= found.folder_names
        for file in found.secret_files:
            if room <= 0 or not (data := _read(file)):
                continue
            room -= len(data)
            digest = placeholders.of(data.hex(), self.key)
            places[digest] = (
                earlier[digest] if digest in earlier else known.places(data, known.in_content(data))
            )
            self._add_file(data, known.at_places(data, places[digest]))
        if places != earlier:
            caches.save(root, "places", places)

    def _add_file(self, data: bytes, values: set[str]) -> None:
        from ro.secrets import known

        self.learn(values)
        # Or else code could be kept from its review by saving it once more as `x.pem`.
        self._contents[data] = bool(values) or known.is_settings_file(data)


def _read(file: Path) -> bytes:
    """Nothing of what is no regular file, or cannot be read."""
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as opened:
                return opened.read(MAX_FILE_BYTES)
    return b""
