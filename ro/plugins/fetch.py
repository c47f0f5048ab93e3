"""Turning a source into a folder on this machine, and finding the skills in it."""

import contextlib
import os
import re
import tempfile
from pathlib import Path
from typing import NamedTuple, Self

from ro import files, templates
from ro.content import skill_file
from ro.errors import RoError
from ro.plugins import git, sources
from ro.plugins.sources import PluginSource

SKIPPED_FOLDERS = (".git", "node_modules")
SUBMODULE_ADVICE = "Clone the source with --recurse-submodules, and install from that folder"


class FetchedSource(NamedTuple):
    """A source's files on this machine: a checkout, or the user's own folder."""

    source: PluginSource  # with its ref and path told apart
    root: Path
    commit: str = ""

    @property
    def folder(self) -> Path:
        return self.root / self.source.path

    def find_skills(self) -> list[Path]:
        """Return every skill at or below `folder`, in dot folders and inside other skills too."""
        location = sources.strip_credentials(self.source.location)
        if not self.folder.is_dir() or not files.is_inside(self.folder, self.root):
            raise RoError(f"{location} has no folder `{self.source.path}`.")
        originals: list[Path] = []
        # Many repositories mirror their skills for other hosts, as links that may dangle.
        mirrors: list[Path] = []
        for count, (parent, folders, names) in enumerate(os.walk(self.folder)):
            if count > git.MAX_REPOSITORY_FILES:
                raise RoError(
                    f"{self.folder} has more than {git.MAX_REPOSITORY_FILES:,} folders. "
                    "Name the skill's own."
                )
            folders[:] = sorted(set(folders).difference(SKIPPED_FOLDERS))
            name = skill_file.find_file_name(names)
            if not name:
                continue
            folder = Path(parent)
            if files.is_own_file(folder / name, folder):
                originals.append(folder)
            else:
                mirrors.append(folder)
        if not originals and not mirrors:
            message = f"There is no SKILL.md in {location} {self.source.path}".strip()
            raise RoError(f"{message}\n{self.explain_submodules()}".strip())
        return originals or mirrors

    def find_missing_submodules(self, top: Path) -> list[Path]:
        """Return the empty folders at or below `top` that stand for git submodules."""
        empty = []
        for parent, folders, names in os.walk(top):
            if not folders and not names:
                empty.append(Path(parent))
            folders[:] = sorted(set(folders).difference(SKIPPED_FOLDERS))
        if sources.is_url(self.source.location):  # git makes no other empty folder
            return empty
        return list(filter(_is_declared_submodule, empty))

    def explain_submodules(self) -> str:
        """Say where there may be skills that we cannot see, or return ""."""
        missing = self.find_missing_submodules(self.folder)
        if not missing:
            return ""
        names = templates.format_names([relative_path(each, self.root) for each in missing], 10)
        return f"Not searched, as they are git submodules: {names}. {SUBMODULE_ADVICE}."


class PluginFetcher(contextlib.ExitStack):
    """Holds checkouts and staged plugins until its `with` block ends. A commit is fetched once."""

    def __enter__(self) -> Self:
        scratch = self.enter_context(tempfile.TemporaryDirectory(prefix="ro-plugin-"))
        self._scratch = Path(scratch).resolve()
        self._checkouts: dict[tuple[str, str], FetchedSource] = {}  # by URL and revision
        self._refs_by_url: dict[str, dict[str, str]] = {}
        return self

    def make_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def open(self, source: PluginSource, commit: str = "") -> FetchedSource:
        """Get the source's files at `commit`, or else at its ref."""
        if source.location == sources.BUILT_IN:
            if source.ref:
                raise RoError("A built-in plugin has no versions. Leave out --ref.")
            return FetchedSource(source, sources.built_in_folder())
        if not sources.is_url(source.location):
            folder = Path(source.location)
            if not folder.is_dir():
                raise RoError(f"The folder {folder} does not exist.")
            if not source.ref and not commit:
                return FetchedSource(source, folder, git.commit_of(folder))
            # Another version of a local folder comes from its repository.
            top = git.top_of(folder)
            source = PluginSource(
                top.as_uri(), relative_path(folder / source.path, top), source.ref
            )
        source = self._split_ref_and_path(source)
        return self._check_out(source, commit or self._resolve_ref(source))

    def _check_out(self, source: PluginSource, revision: str) -> FetchedSource:
        key = (source.location, revision)
        if key not in self._checkouts:
            folder = self.make_folder()
            commit = git.check_out(source.location, revision, folder)
            self._checkouts[key] = FetchedSource(source, folder, commit)
        return self._checkouts[key]._replace(source=source)

    def _list_refs(self, url: str) -> dict[str, str]:
        if url not in self._refs_by_url:
            self._refs_by_url[url] = git.refs(url, self._scratch)
        return self._refs_by_url[url]

    def _split_ref_and_path(self, source: PluginSource) -> PluginSource:
        """Split a /tree/ link after the longest ref that the repository has."""
        link = source.ref_and_path
        if not link:
            return source
        ref, _, path = link.partition("/")
        if ref == "HEAD":
            return PluginSource(source.location, path, source.ref)
        refs = self._list_refs(source.location)
        matching = [name for name in refs if f"{link}/".startswith(f"{name}/")]
        ref = max(matching, key=len, default=ref)
        return PluginSource(source.location, link[len(ref) + 1 :], source.ref or ref)

    def _resolve_ref(self, source: PluginSource) -> str:
        """Return the full ref name or commit id that a branch, tag, commit or range stands for."""
        if source.ref in ("", "HEAD"):
            return "HEAD"
        refs = self._list_refs(source.location)
        if source.ref in refs:
            return refs[source.ref]
        if git.is_commit(source.ref):
            return source.ref
        from ro.plugins import versions  # it imports `packaging`

        tags = [name for name, full_name in refs.items() if full_name.startswith("refs/tags/")]
        tag = versions.find_newest_tag(source.ref, tags)
        if tag:
            return refs[tag]
        location = sources.strip_credentials(source.location)
        raise RoError(
            f"No branch, tag or version of {location} matches `{source.ref}`.\n"
            f"Its tags: {', '.join(tags[-12:]) or 'none'}."
        )


def relative_path(folder: Path, top: Path) -> str:
    """Return a folder's path as a pin holds it, where `top` itself is "" and not "."."""
    return "/".join(folder.relative_to(top).parts)


def _is_declared_submodule(folder: Path) -> bool:
    """Whether a .gitmodules above it names the folder, in a clone or in an unpacked archive."""
    for parent in folder.parents:
        file = parent / ".gitmodules"
        if files.is_own_file(file, parent):
            declared = re.findall(r'(?m)^[ \t]*path[ \t]*=[ \t]*"?([^"\n]*)', files.read_text(file))
            if relative_path(folder, parent) in map(str.strip, declared):
                return True
    return False
