"""One folder on disk: which paths are inside it, which files a wildcard finds, and every change to them."""

import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path, PurePath

from langur.errors import NotDone, did_you_mean
from langur.files import write_atomically

MAX_BYTES = 256 * 2**20

# Hidden files, what other systems hide, and files that hold keys: reached only by their exact name.
PRIVATE = re.compile(
    r"""\..* | ~\$.* | thumbs\.db | desktop\.ini | __macosx | __pycache__
    | .*\.(env|pem|key|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx|gpg|ovpn|tfstate|tfvars)(\.(bak|backup|old))?
    | id_(rsa|dsa|ecdsa|ed25519).* | kubeconfig | _netrc | htpasswd | token(\.(json|txt|pickle))?
    | (.*[-_.])?(credentials?|secrets?|passwords?|api[-_]?keys?|private[-_]?key)
      (\.(json|ya?ml|toml|ini|cfg|conf|txt|csv|xml|properties))?
    | (client[-_]secret|service[-_]?account).*\.json""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
# A change in these would run code at the next commit, or rewrite the agent's own rules.
PROTECTED = {".git", ".langur"}

# One lock for all folders, since two workspaces may overlap.
_changes = threading.RLock()


@contextmanager
def about(path: str) -> Iterator[None]:
    """Report whatever goes wrong with a file as `NotDone`, under the name that the caller used."""
    try:
        yield
    except OSError as error:
        raise NotDone(f"{path}: {error.strerror or error}.") from error
    except ValueError as error:
        raise NotDone(f"{path}: {error}") from error


@dataclass(frozen=True)
class Folder:
    root: Path
    read_only: bool = False

    def locate(self, path: str | Path) -> Path:
        """Where the path really leads, after every link."""
        real = Path(os.path.realpath(self.root / path))
        # `realpath` gives up at a loop of links and leaves the rest unresolved, so it must be a fixed point.
        if not real.is_relative_to(self.root) or os.path.realpath(real) != str(real):
            raise ValueError("leads outside the workspace. Use a path inside it.")
        return real

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def entries(self, folder: Path) -> tuple[list[str], list[str]]:
        """The sorted names of the folders and the files in one folder that a wildcard may find."""
        folders, files = [], []
        with suppress(OSError), os.scandir(folder) as found:
            for entry in found:
                if PRIVATE.fullmatch(entry.name):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.name)
                elif entry.is_file(follow_symlinks=False) or self._links_to_public_file(entry.path):
                    files.append(entry.name)
        return sorted(folders), sorted(files)

    def matching(self, pattern: str) -> list[str]:
        from wcmatch import glob

        flags = glob.GLOBSTAR | glob.BRACE | glob.IGNORECASE | glob.FORCEUNIX
        parts = PurePath(pattern).parts

        def is_literal(count: int) -> bool:
            magic = glob.is_magic(parts[count], flags=flags)
            return not magic or os.path.lexists(self.root.joinpath(*parts[: count + 1]))

        fixed = len(list(takewhile(is_literal, range(len(parts)))))
        start, rest = self.locate(Path(*parts[:fixed])), "/".join(parts[fixed:])
        if not rest and start.is_file():
            return [self.name(self._entry(pattern))]
        rest = rest or "**"
        matches = glob.compile(rest, flags=flags).match
        prefix = "" if start == self.root else f"{self.name(start)}/"
        found = self._walk(start, depth=None if "**" in rest else rest.count("/"))
        return sorted(prefix + name for name in found if matches(name))

    def read(self, path: str, first: int | None = None) -> bytes:
        """The whole file, or only its first bytes."""
        real = self._file(path)
        if first is None:
            check_size(real.stat().st_size)
        with real.open("rb") as file:
            return file.read(first)

    def write(self, path: str, data: bytes) -> None:
        check_size(len(data))
        real = self.locate(path)
        with self._changing(real):
            if path.endswith("/"):
                raise ValueError("is a folder, not a file.")
            if os.path.lexists(real) and not os.access(self._file(path), os.W_OK):
                raise ValueError("is write-protected.")
            self._make_folder(real.parent)
            write_atomically(real, data)

    def rewrite(self, path: str, change: Callable[[bytes], bytes]) -> None:
        with _changes:
            self.write(path, change(self.read(path)))

    def move(self, source: str, destination: str) -> str:
        old = self._entry(source)
        with about(destination):
            into = destination.endswith("/") or self.locate(destination).is_dir()
            new = self._entry(Path(destination, old.name) if into else destination)
        with self._changing(old, new):
            self._file(source)
            if os.path.lexists(new):
                raise ValueError(f"{self.name(new)} already exists. Delete it first, or choose another name.")
            self._make_folder(new.parent)
            old.rename(new)
        return self.name(new)

    def delete(self, path: str) -> None:
        entry = self._entry(path)
        with self._changing(entry):
            self._file(path)
            entry.unlink()

    @contextmanager
    def _changing(self, *paths: Path) -> Iterator[None]:
        """Every change happens inside this, one at a time, and names the files that it touches."""
        if self.read_only:
            raise ValueError("cannot be changed, since the workspace is read-only.")
        for path in paths:
            if protected := PROTECTED.intersection(self.name(path).lower().split("/")):
                raise ValueError(f"nothing in {min(protected)} may be changed.")
        with _changes:
            yield

    def _entry(self, path: str | Path) -> Path:
        """Like `locate`, but a link stands for itself: deleting one must not delete its target."""
        real, written = self.locate(path), self.root / path
        return self.locate(written.parent) / written.name if written.is_symlink() else real

    def _file(self, path: str) -> Path:
        real = self.locate(path)
        if real.is_file():
            return real
        if real.is_dir():
            raise ValueError("is a folder, not a file.")
        if os.path.lexists(real):
            raise ValueError("is not an ordinary file.")
        neighbours = self.entries(real.parent)[1][:1000]
        raise ValueError(f"no such file.{did_you_mean(real.name, neighbours)}")

    def _make_folder(self, folder: Path) -> None:
        if folder.is_file():
            raise ValueError(f"{self.name(folder)} is a file, not a folder.")
        folder.mkdir(parents=True, exist_ok=True)

    def _links_to_public_file(self, path: str) -> bool:
        with suppress(ValueError, OSError):
            real = self.locate(path)
            return real.is_file() and not any(map(PRIVATE.fullmatch, self.name(real).split("/")))
        return False

    def _walk(self, start: Path, depth: int | None) -> Iterator[str]:
        pending = [""]
        while pending:
            prefix = pending.pop()
            folders, files = self.entries(start / prefix)
            yield from (prefix + name for name in files)
            if depth is None or prefix.count("/") < depth:
                pending += (f"{prefix}{name}/" for name in folders)


def check_size(size: int, limit: int = MAX_BYTES) -> None:
    if size > limit:
        raise ValueError(f"holds {size / 2**20:,.1f} MB, over the limit of {limit // 2**20:,} MB. Split it.")
