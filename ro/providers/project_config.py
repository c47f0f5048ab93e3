"""What a project's own files ask of a provider: trust, instructions, a route and closed paths."""

import contextlib
import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple, Protocol

from ro import trust
from ro.codec import Json
from ro.providers.protocol import Refused

PatternFinder = Callable[[Path], list[str]]


class ProjectRoute(NamedTuple):
    """A project's own way to a model: a gateway, a cloud or an account that its settings name."""

    provider: str
    endpoint: str  # for the user to read
    settings: Json  # what a call needs to go that way, as keys of the provider's own settings
    trusted_with: trust.FileSet | None = None  # trusting these files makes the provider follow it

    @property
    def item(self) -> trust.TrustItem:
        """Trust in exactly this route."""
        import hashlib

        text = json.dumps(self.settings, sort_keys=True, default=str)
        digest = hashlib.sha256(text.encode()).hexdigest()
        shown = f"{self.provider} sends this project's code to {self.endpoint}"
        return trust.TrustItem(f"route {self.provider}", shown, digest)

    @property
    def own_account_item(self) -> trust.TrustItem:
        """The user's choice to pass this route over."""
        return self.item._replace(name=f"own account {self.provider}")

    def is_trusted(self, root: Path) -> bool:
        answer = trust.lookup_answer(root, self.item)
        if answer is not None:
            return answer
        return self.trusted_with is not None and trust.files_trusted(root, self.trusted_with)

    def is_passed_over(self, root: Path) -> bool:
        return trust.granted(root, self.own_account_item) and not trust.granted(root, self.item)


class ProjectConfig(Protocol):
    """A module that reads a provider's files in a project.

    A run consults it for every provider that might take over, so it should import little.
    Its functions raise `Refused` if a file cannot be read.
    """

    TRUST_FILES: trust.FileSet
    INSTRUCTION_FILES: tuple[str, ...]

    def find_route(self, root: Path) -> ProjectRoute | None:
        """The route that the project names, trusted or not."""

    def find_closed_patterns(self, root: Path) -> list[str]:
        """The paths that anyone's deny rules close to reading, as absolute .gitignore patterns."""

    def has_sandbox(self) -> bool:
        """Whether its commands are sandboxed here. If not, the test command needs trust."""


def read_route(
    root: Path, find_route: Callable[[Path], ProjectRoute | None]
) -> ProjectRoute | None:
    """The project's route, or None if its settings cannot be read."""
    try:
        return find_route(root)
    except Refused:
        return None  # the provider refuses the call itself, and says why


def trusted_route_settings(root: Path, find_route: Callable[[Path], ProjectRoute | None]) -> Json:
    """The settings that send a call along the project's route; none unless that is trusted."""
    route = read_route(root, find_route)
    if route and route.is_trusted(root):
        return route.settings
    return {}


def show_url(url: str) -> str:
    """A URL for the user to read, without the login and the query, which may hold a key."""
    without_login = re.sub(r"//[^/]*@", "//", url)
    return show_text(without_login.partition("?")[0])


def show_text(text: str) -> str:
    """A repository's text, shortened and made safe to print."""
    return text.encode("unicode_escape").decode()[:300]


def match_patterns(root: Path, finders: Iterable[PatternFinder]) -> Callable[[Path | str], bool]:
    """Return a test of an absolute path against the closed patterns that `finders` report."""
    patterns = []
    for find_patterns in finders:
        with contextlib.suppress(Refused):  # the provider refuses the call itself, and says why
            patterns += find_patterns(root)
    if not patterns:
        return lambda path: False
    import pathspec

    expressions = []
    for pattern in patterns:
        with contextlib.suppress(ValueError):  # no provider can follow it either
            spec = pathspec.GitIgnoreSpec.from_lines([pattern])
            # A rule that closes a folder around the project comes with one that opens the project.
            if not spec.match_file(str(root)):
                expressions += [rule.regex.pattern for rule in spec.patterns if rule.regex]
    if not expressions:
        return lambda path: False
    # One expression for all, since a review asks about every file. Group names may not repeat.
    closed = re.compile(re.sub(r"\(\?P<\w+>", "(?:", "|".join(expressions)))
    return lambda path: bool(closed.search(str(path).lstrip("/")))
