"""A project's object store: a git directory in our state folder.

It can read the objects of the user's repository, but never writes there.
"""

import hashlib
import marshal
import os
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from ro import files, git, paths
from ro.errors import FAILED, RoError

SNAPSHOT_GONE = (
    "That snapshot is gone: old ones are cleared to save space, "
    "or git dropped the commits that it built on."
)
_ALTERNATES = "objects/info/alternates"
_SIGNS_OF_MISSING_OBJECT = (
    "bad object",
    "bad tree",
    "unable to read",
    "could not read",
    "not a tree",
    "not a valid object",
    "invalid object",
    "failed to unpack",
    "missing blob",
)

# From an object's id to its content.
ReadObject = Callable[[str], bytes]


class ObjectStore(NamedTuple):
    """The store in `folder`, and what it knows of the user's repository at `root`."""

    root: Path
    folder: Path
    algorithm: str = "sha1"
    user_index: Path | None = None  # None outside git
    user_objects: Path | None = None
    head: str | None = None

    @property
    def env(self) -> dict[str, str]:
        """The variables for git in the store, where no user's setting or attribute applies."""
        return {
            "GIT_DIR": str(self.folder),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ATTR_NOSYSTEM": "1",
            "GIT_CONFIG_COUNT": "0",
            "HOME": str(self.folder),
            "XDG_CONFIG_HOME": "",
            "GIT_CONFIG_GLOBAL": os.devnull,
        }

    @property
    def is_partial(self) -> bool:
        """Whether the user's clone downloads objects only as it needs them."""
        return self.user_objects is not None and any(self.user_objects.glob("pack/*.promisor"))

    def run(
        self,
        *args: str,
        stdin: bytes = b"",
        env: Mapping[str, str] = {},
        ok: tuple[int, ...] = (0,),
    ) -> bytes:
        """Run git in the store and return its output."""
        return git.run(self.folder, *args, stdin=stdin, env={**self.env, **env}, ok=ok)

    def hash_object(self, kind: str, data: bytes) -> str:
        """Return the id that this object would have."""
        digest = hashlib.new(self.algorithm, _object_header(kind, data))
        digest.update(data)
        return digest.hexdigest()

    def touch_if_present(self, oid: str) -> bool:
        """Whether we have this object loose. Asking renews it, so that a clean-up leaves it."""
        path = f"{self.folder}/objects/{oid[:2]}/{oid[2:]}"
        try:
            os.utime(path)
            return os.path.getsize(path) > 0  # a power cut can leave it empty
        except FileNotFoundError:
            return False

    def write(self, kind: str, data: bytes) -> str:
        """Store an object and return its id.

        Git would skip one that the user has too, and their `git gc` could then take it.
        """
        oid = self.hash_object(kind, data)
        if not self.touch_if_present(oid):
            packer = zlib.compressobj(1)
            header = packer.compress(_object_header(kind, data))
            packed = header + packer.compress(data) + packer.flush()
            self.put(f"objects/{oid[:2]}/{oid[2:]}", packed)
        return oid

    @contextmanager
    def reader(self) -> Iterator[ReadObject]:
        """Yield a function that reads objects, all through one git process."""
        env = self.env | {"GIT_FLUSH": "1"}
        with git.spawn(self.folder, "cat-file", "--batch", env=env) as process:
            requests = cast(IO[bytes], process.stdin)
            replies = cast(IO[bytes], process.stdout)

            def read(oid: str) -> bytes:
                os.write(requests.fileno(), f"{oid}\n".encode())
                header = replies.readline().split()
                if len(header) != 3:
                    raise RoError(SNAPSHOT_GONE, FAILED)
                data = replies.read(int(header[2]))
                if replies.read(1) != b"\n":
                    raise RoError(SNAPSHOT_GONE, FAILED)
                return data

            yield read

    @contextmanager
    def explain_missing_objects(self) -> Iterator[None]:
        """Turn git's errors about a missing object into one that says the snapshot is gone."""
        try:
            yield
        except RoError as error:
            if any(sign in str(error).lower() for sign in _SIGNS_OF_MISSING_OBJECT):
                raise RoError(SNAPSHOT_GONE, FAILED) from error
            raise

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """Yield a path for a temporary file, such as an index whose lock nobody else may share."""
        path = self._new_scratch_path()
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    def put(self, name: str, data: bytes) -> None:
        """Write one of the store's files, all at once."""
        target = self.folder / name
        target.parent.mkdir(exist_ok=True)
        draft = self._new_scratch_path()
        draft.write_bytes(data)
        draft.replace(target)

    def save(self, name: str, value: Any) -> None:
        """Keep a value of built-in types under this name."""
        self.put(name, marshal.dumps(value))

    def load(self, name: str, default: Any) -> Any:
        """Return a saved value, or `default` if it is missing or damaged."""
        try:
            return marshal.loads((self.folder / name).read_bytes())
        except (FileNotFoundError, EOFError, ValueError, TypeError):
            return default

    def _new_scratch_path(self) -> Path:
        return self.folder / "scratch" / os.urandom(8).hex()


def open_store(root: Path) -> ObjectStore:
    """Open the project's store, which is made if it is missing.

    A repository that git refuses counts as a plain folder.
    """
    folder = paths.state_dir("snapshots") / files.hash_path(root)
    store = inspect_repository(root, folder) or ObjectStore(root, folder)
    if store.algorithm != "sha1":
        store = store._replace(folder=folder.with_suffix(f".{store.algorithm}"))
    if not (store.folder / "HEAD").exists():
        init_git_dir(store.folder, store.algorithm)
    # The objects of a refused repository can still be read, so its alternates stay.
    is_refused = not store.user_objects and is_repository(root)
    if not is_refused and _read_alternates(store) != _format_alternates(store):
        with _lock_alternates(store):
            store.put(_ALTERNATES, _format_alternates(store))
    return store


def inspect_repository(root: Path, folder: Path) -> ObjectStore | None:
    """Return the store in `folder` with the facts of the repository at `root`, if git finds one."""
    if not is_repository(root):
        return None
    basics = ("--is-inside-work-tree", "--show-object-format")
    places = ("--git-path", "index", "--git-path", "objects")
    head = ("--verify", "--quiet", "HEAD")
    answers = git.run_text(root, "rev-parse", *basics, *places, *head, ok=(0, 1, 128)).split("\n")
    if answers[0] != "true":
        return None
    algorithm, index, objects, *commits = answers[1:]
    return ObjectStore(
        root, folder, algorithm, root / index, root / objects, next(iter(commits), None)
    )


def is_repository(root: Path) -> bool:
    return os.path.isfile(root / ".git") or os.path.lexists(root / ".git/HEAD")


def raise_if_refused(root: Path) -> None:
    """Raise git's own reason for refusing a repository, lest it pass for a plain folder."""
    if is_repository(root):
        git.run(root, "rev-parse", "--show-toplevel")


def init_git_dir(folder: Path, algorithm: str) -> None:
    """Make a git directory that converts no file. `git init` is not safe to run twice at once."""
    for name in ("objects/info", "objects/pack", "refs", "scratch"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    config = "[core]\nrepositoryFormatVersion = 1\nautocrlf = false\n"
    if algorithm != "sha1":
        config += f"[extensions]\nobjectFormat = {algorithm}\n"
    files.write(folder / "config", config.encode())
    files.write(folder / "info/attributes", b"* -text -eol -filter -ident -working-tree-encoding\n")
    files.write(folder / "HEAD", b"ref: refs/heads/main\n")


def relocate_store(old: Path, new: Path) -> None:
    """Give a project's snapshots to its new path, beside any that were taken there already."""
    for source in list(paths.state_dir("snapshots").glob(f"{files.hash_path(old)}*")):
        target = source.with_stem(files.hash_path(new))
        if not target.exists():
            source.rename(target)
            continue
        for file in [path for path in source.rglob("*") if not path.is_dir()]:
            destination = target / file.relative_to(source)
            destination.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            file.replace(destination)


def add_alternate(store: ObjectStore, objects: Path) -> None:
    """Let the store read the objects of a repository inside the project, while they are there."""
    place = os.path.relpath(objects, store.root)
    if place not in store.load("borrowed", []):
        with _lock_alternates(store):
            store.save("borrowed", sorted({place, *store.load("borrowed", [])}))
            store.put(_ALTERNATES, _format_alternates(store))


def list_alternates(store: ObjectStore) -> list[Path]:
    """Return the folders of objects that the store reads besides its own."""
    nested = [store.root / place for place in store.load("borrowed", [])]
    return [folder for folder in (store.user_objects, *nested) if folder and os.path.isdir(folder)]


def quote_alternate(objects: Path) -> bytes:
    """Return this folder as an entry of git's list of alternates."""
    escaped = os.fsencode(objects).replace(b"\\", b"\\\\")
    escaped = escaped.replace(b'"', b'\\"').replace(b"\n", b"\\n")
    return b'"%s"' % escaped


def measure_packs(objects: Path) -> int:
    """Return the bytes in the packs of a folder of objects."""
    return sum(map(measure_file, objects.glob("pack/*.pack")))


def measure_file(path: Path) -> int:
    """Return a file's size, or 0 if it is gone."""
    with suppress(FileNotFoundError):
        return path.stat().st_size
    return 0


def _object_header(kind: str, data: bytes) -> bytes:
    return f"{kind} {len(data)}\0".encode()


def _lock_alternates(store: ObjectStore) -> AbstractContextManager[None]:
    return files.locked(f"alternates-{store.folder.name}")


def _format_alternates(store: ObjectStore) -> bytes:
    return b"\n".join(map(quote_alternate, list_alternates(store)))


def _read_alternates(store: ObjectStore) -> bytes:
    with suppress(FileNotFoundError):
        return (store.folder / _ALTERNATES).read_bytes()
    return b""
