"""Turning a source into a folder on this machine, and finding the skills in it."""

import contextlib
import os
import tempfile
from pathlib import Path
from typing import NamedTuple, Self

from ro import files
from ro.content import skill
from ro.content.plugins import git, sources
from ro.content.plugins.sources import Source
from ro.errors import RoError

SKIPPED_FOLDERS = (".git", "node_modules")


class Tree(NamedTuple):
    source: Source  # with its ref and path told apart
    root: Path
    commit: str = ""

    @property
    def folder(self) -> Path:
        return self.root / self.source.path

    def skills(self) -> list[Path]:
        """Every skill at or below `folder`, in dot folders and inside other skills too."""
        if not self.folder.is_dir() or not files.is_inside(self.folder, self.root):
            raise RoError(
                f"{sources.shown(self.source.location)} has no folder `{self.source.path}`."
            )
        found: list[Path] = []
        mirrors: list[Path] = []
        for count, (parent, folders, names) in enumerate(os.walk(self.folder)):
            if count > git.MAX_REPOSITORY_FILES:
                raise RoError(
                    f"{self.folder} has more than {git.MAX_REPOSITORY_FILES:,} folders. Name the skill's own."
                )
            folders[:] = sorted(set(folders).difference(SKIPPED_FOLDERS))
            if name := min(
                (name for name in names if name.lower() == skill.FILE.lower()), default=""
            ):
                # Many repositories mirror their skills for other hosts, as links that may dangle.
                (found if files.is_own_file(Path(parent, name), Path(parent)) else mirrors).append(
                    Path(parent)
                )
        if not found and not mirrors:
            raise RoError(
                f"There is no SKILL.md in {sources.shown(self.source.location)} {self.source.path}".strip()
            )
        return found or mirrors


class Fetcher(contextlib.ExitStack):
    """Holds checkouts and staged plugins until its `with` block ends. Each commit is fetched once."""

    def __enter__(self) -> Self:
        self._scratch = Path(
            self.enter_context(tempfile.TemporaryDirectory(prefix="ro-plugin-"))
        ).resolve()
        self._checkouts: dict[tuple[str, str], tuple[Path, str]] = {}
        self._refs: dict[str, dict[str, str]] = {}
        return self

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def open(self, source: Source, commit: str = "") -> Tree:
        if source.location == sources.BUILT_IN:
            if source.ref:
                raise RoError("A built-in plugin has no versions. Leave out --ref.")
            return Tree(source, sources.shipped_folder())
        if not sources.is_url(source.location):
            folder = Path(source.location)
            if not folder.is_dir():
                raise RoError(f"The folder {folder} does not exist.")
            if not source.ref and not commit:
                return Tree(source, folder, git.commit_of(folder))
            top = git.top_of(folder)
            source = Source(top.as_uri(), _below(folder / source.path, top), source.ref)
        source = self._without_link(source)
        key = (source.location, commit or self._revision(source))
        if key not in self._checkouts:
            folder = self.new_folder()
            self._checkouts[key] = folder, git.check_out(*key, folder)
        return Tree(source, *self._checkouts[key])

    def _refs_of(self, url: str) -> dict[str, str]:
        if url not in self._refs:
            self._refs[url] = git.refs(url, self._scratch)
        return self._refs[url]

    def _without_link(self, source: Source) -> Source:
        link = source.ref_and_path
        if not link:
            return source
        first = link.partition("/")[0]
        known = [] if first == "HEAD" else self._refs_of(source.location)
        ref = max(
            (name for name in known if f"{link}/".startswith(f"{name}/")), key=len, default=first
        )
        return Source(
            source.location, link[len(ref) + 1 :], source.ref or ("" if ref == "HEAD" else ref)
        )

    def _revision(self, source: Source) -> str:
        if source.ref in ("", "HEAD"):
            return "HEAD"
        known = self._refs_of(source.location)
        if source.ref in known or git.is_commit(source.ref):
            return known.get(source.ref, source.ref)
        from ro.content.plugins import versions

        tags = [name for name, full in known.items() if full.startswith("refs/tags/")]
        if tag := versions.newest(source.ref, tags):
            return known[tag]
        raise RoError(
            f"No branch, tag or version of {sources.shown(source.location)} matches `{source.ref}`.\n"
            f"Its tags: {', '.join(tags[-12:]) or 'none'}."
        )


def _below(folder: Path, top: Path) -> str:
    return "/".join(folder.relative_to(top).parts)
