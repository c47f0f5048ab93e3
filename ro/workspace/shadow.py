"""A project's shadow: a git directory in our state folder that can read the user's objects but never writes there."""

import hashlib
import marshal
import os
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from ro import files, paths
from ro.errors import FAILED, RoError
from ro.workspace import git

GONE = "That snapshot is gone: old ones are cleared to save space, or git dropped the commits that it built on."
_ALTERNATES = "objects/info/alternates"
_FACTS = (
    *(
        "rev-parse",
        "--is-inside-work-tree",
        "--show-object-format",
        "--git-path",
        "index",
        "--git-path",
        "objects",
    ),
    *("--verify", "--quiet", "HEAD"),
)
_SIGNS_OF_LOSS = (
    *(
        "bad object",
        "bad tree",
        "unable to read",
        "could not read",
        "not a tree",
        "not a valid object",
    ),
    *("invalid object", "failed to unpack", "missing blob"),
)


class Shadow(NamedTuple):
    root: Path
    folder: Path
    algorithm: str = "sha1"
    user_index: Path | None = None  # None outside git
    user_objects: Path | None = None
    head: str | None = None

    @property
    def env(self) -> dict[str, str]:
        """For git in the shadow, where no setting or attribute of the user's applies."""
        own = {
            "GIT_DIR": str(self.folder),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ATTR_NOSYSTEM": "1",
            "GIT_CONFIG_COUNT": "0",
        }
        return own | {
            "HOME": str(self.folder),
            "XDG_CONFIG_HOME": "",
            "GIT_CONFIG_GLOBAL": os.devnull,
        }

    @property
    def is_partial(self) -> bool:
        """Whether the user's clone downloads objects only as it needs them."""
        return bool(self.user_objects and any(self.user_objects.glob("pack/*.promisor")))

    def run(
        self,
        *args: str,
        stdin: bytes = b"",
        env: Mapping[str, str] = {},
        ok: tuple[int, ...] = (0,),
    ) -> bytes:
        return git.run(self.folder, *args, stdin=stdin, env=self.env | dict(env), ok=ok)

    def name_of(self, kind: str, data: bytes) -> str:
        digest = hashlib.new(self.algorithm, f"{kind} {len(data)}\0".encode())
        digest.update(data)
        return digest.hexdigest()

    def holds(self, oid: str) -> bool:
        """Whether we have this object loose. Asking renews it, so that a clean-up leaves it."""
        path = f"{self.folder}/objects/{oid[:2]}/{oid[2:]}"
        try:
            os.utime(path)
            return os.path.getsize(path) > 0  # a power cut can leave it empty
        except FileNotFoundError:
            return False

    def write(self, kind: str, data: bytes) -> str:
        """Store an object. Git would skip one that the user has too, and their `git gc` could then take it."""
        oid = self.name_of(kind, data)
        if not self.holds(oid):
            packer = zlib.compressobj(1)
            packed = (
                packer.compress(f"{kind} {len(data)}\0".encode())
                + packer.compress(data)
                + packer.flush()
            )
            self.put(f"objects/{oid[:2]}/{oid[2:]}", packed)
        return oid

    @contextmanager
    def reader(self) -> Iterator[Callable[[str], bytes]]:
        """A function from an object's id to its content."""
        with git.started(
            self.folder, "cat-file", "--batch", env=self.env | {"GIT_FLUSH": "1"}
        ) as process:
            requests, replies = cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)

            def read(oid: str) -> bytes:
                os.write(requests.fileno(), f"{oid}\n".encode())
                header = replies.readline().split()
                if len(header) != 3:
                    raise RoError(GONE, FAILED)
                data = replies.read(int(header[2]))
                if replies.read(1) != b"\n":
                    raise RoError(GONE, FAILED)
                return data

            yield read

    @contextmanager
    def explaining_loss(self) -> Iterator[None]:
        """Put git's words for a missing object into the user's."""
        try:
            yield
        except RoError as error:
            if any(sign in str(error).lower() for sign in _SIGNS_OF_LOSS):
                raise RoError(GONE, FAILED) from error
            raise

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A name for a file of one's own, such as an index, so that no lock is ever shared or left behind."""
        path = self.folder / "scratch" / os.urandom(8).hex()
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    def put(self, name: str, data: bytes) -> None:
        """Write one of the shadow's files, all at once."""
        target = self.folder / name
        target.parent.mkdir(exist_ok=True)
        draft = self.folder / "scratch" / os.urandom(8).hex()
        draft.write_bytes(data)
        draft.replace(target)

    def save(self, name: str, value: Any) -> None:
        self.put(name, marshal.dumps(value))

    def load(self, name: str, default: Any) -> Any:
        try:
            return marshal.loads((self.folder / name).read_bytes())
        except (FileNotFoundError, EOFError, ValueError, TypeError):
            return default


def of(root: Path) -> Shadow:
    """The project's shadow, made if it is missing. A repository that git refuses counts as a plain folder."""
    folder = paths.state_dir("snapshots") / files.key_for(root)
    shadow = of_repository(root, folder) or Shadow(root, folder)
    if shadow.algorithm != "sha1":
        shadow = shadow._replace(folder=folder.with_suffix(f".{shadow.algorithm}"))
    if not (shadow.folder / "HEAD").exists():
        lay_out(shadow.folder, shadow.algorithm)
    is_refused = not shadow.user_objects and is_repository(
        root
    )  # its objects are still there to be read
    if not is_refused and _read_alternates(shadow) != _alternates(shadow):
        with files.locked(f"alternates-{shadow.folder.name}"):
            shadow.put(_ALTERNATES, _alternates(shadow))
    return shadow


def of_repository(root: Path, folder: Path) -> Shadow | None:
    """The shadow in `folder`, with the facts of the repository at `root`. None if git finds none there."""
    facts = git.text(root, *_FACTS, ok=(0, 1, 128)).split("\n") if is_repository(root) else [""]
    if facts[0] != "true":
        return None
    algorithm, index, objects, *head = facts[1:]
    return Shadow(root, folder, algorithm, root / index, root / objects, head[0] if head else None)


def relocate(old: Path, new: Path) -> None:
    """Give a project's snapshots to its new path, beside any that were taken there already."""
    for source in list(paths.state_dir("snapshots").glob(f"{files.key_for(old)}*")):
        target = source.with_stem(files.key_for(new))
        if not target.exists():
            source.rename(target)
            continue
        for file in [path for path in source.rglob("*") if not path.is_dir()]:
            twin = target / file.relative_to(source)
            twin.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            file.replace(twin)


def borrow(shadow: Shadow, objects: Path) -> None:
    """Let the shadow read the objects of a repository inside the project, for as long as they are there."""
    place = os.path.relpath(objects, shadow.root)
    if place not in shadow.load("borrowed", []):
        with files.locked(f"alternates-{shadow.folder.name}"):
            shadow.save("borrowed", sorted({place, *shadow.load("borrowed", [])}))
            shadow.put(_ALTERNATES, _alternates(shadow))


def lenders(shadow: Shadow) -> list[Path]:
    """The folders of objects that the shadow reads besides its own."""
    inner = [shadow.root / place for place in shadow.load("borrowed", [])]
    return [
        objects for objects in (shadow.user_objects, *inner) if objects and os.path.isdir(objects)
    ]


def packed_bytes(objects: Path) -> int:
    return sum(map(size_of, objects.glob("pack/*.pack")))


def size_of(path: Path) -> int:
    with suppress(FileNotFoundError):
        return path.stat().st_size
    return 0


def _alternates(shadow: Shadow) -> bytes:
    return b"\n".join(map(borrowing, lenders(shadow)))


def _read_alternates(shadow: Shadow) -> bytes:
    with suppress(FileNotFoundError):
        return (shadow.folder / _ALTERNATES).read_bytes()
    return b""


def is_repository(root: Path) -> bool:
    return os.path.isfile(root / ".git") or os.path.lexists(root / ".git/HEAD")


def lay_out(folder: Path, algorithm: str) -> None:
    """Make a git directory that converts no file. By hand, since `git init` is not safe to run twice at once."""
    for name in ("objects/info", "objects/pack", "refs", "scratch"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    extension = "" if algorithm == "sha1" else f"[extensions]\nobjectFormat = {algorithm}\n"
    files.write(
        folder / "config",
        f"[core]\nrepositoryFormatVersion = 1\nautocrlf = false\n{extension}".encode(),
    )
    files.write(folder / "info/attributes", b"* -text -eol -filter -ident -working-tree-encoding\n")
    files.write(folder / "HEAD", b"ref: refs/heads/main\n")


def borrowing(objects: Path) -> bytes:
    """This folder as an entry of git's list of alternates."""
    return b'"%s"' % os.fsencode(objects).replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(
        b"\n", b"\\n"
    )
