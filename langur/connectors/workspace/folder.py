"""One folder: which paths are inside it, which files a wildcard finds, and what they hold."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PurePath

from langur.connectors import untrusted_files
from langur.connectors.file_versions import ABSENT, FileVersions, version_of
from langur.connectors.records import own_folder
from langur.connectors.workspace.disks import DirectoryEntry, Disk, EntryKind
from langur.errors import NotDone, did_you_mean

MAX_ALTERNATIVES = 1_000
MAX_NEIGHBOURS = 100
MAX_BYTES = 256 * 2**20

# Hidden files, what other systems hide, and files that hold keys: reached only by their exact name.
PRIVATE = re.compile(
    r"""\..* | ~\$.* | thumbs\.db | desktop\.ini | __macosx | __pycache__
    | .*\.(env|pem|key|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx|gpg|ovpn|tfstate|tfvars)(\.(bak|backup|old))?
    | id_(rsa|dsa|ecdsa|ed25519).* | kubeconfig | _netrc | htpasswd | token(\.(json|txt|pickle))?
    | (.*[-_.\ ])?(credentials?|secrets?|passwords?|(api|access|private|root)[-_\ ]?keys?|(recovery|backup)[-_\ ]codes)
      (\ \(\d+\))?(\.(json|ya?ml|toml|ini|cfg|conf|txt|csv|xml|properties|xlsx|docx))?
    | (client[-_]secret|service[-_]?account).*\.json""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)


@contextmanager
def about(path: str, *, untrusted: bool = False) -> Iterator[None]:
    """Report whatever goes wrong with a file as `NotDone`, under the name that the caller used."""
    try:
        yield
    except OSError as error:
        reason = error.strerror or str(error)
        raise NotDone(f"{path}: {reason if reason.endswith('?') else f'{reason}.'}") from error
    except ValueError as error:
        raise NotDone(f"{path}: {error}", untrusted=untrusted) from error


@dataclass(frozen=True)
class Folder:
    """The folder as one action sees it. `FolderEditor` changes it."""

    disk: Disk
    owner: str = ""  # the connector's name

    @property
    def root(self) -> PurePath:
        return self.disk.root

    @cached_property
    def marks(self) -> untrusted_files.FileMarks:
        return untrusted_files.marks_in(self.disk.address(self.root))

    def is_marked(self, path: str) -> bool:
        return untrusted_files.exist() and untrusted_files.any_is_marked(self._addresses(path, self.locate(path)))

    def is_private(self, path: str) -> bool:
        """Whether the path, as written or after its links, is of a hidden file or one that may hold keys."""
        names = (self.name(self.locate_link(path)), self.name(self.locate(path)))
        return any(PRIVATE.fullmatch(part) for name in names if name != "." for part in name.split("/"))

    def exists(self, path: str) -> bool:
        return self.kind_of(self.locate(path)) is not None

    def locate(self, path: str | PurePath) -> PurePath:
        """Resolve every link in the path, and refuse a result outside the folder."""
        real = self.disk.resolve(written := self.root / path)
        # Resolving gives up at a loop of links and leaves the rest as it is, so it must be a fixed point.
        if not real.is_relative_to(self.root) or (real != written and self.disk.resolve(real) != real):
            raise ValueError("leads outside the workspace. Use a path inside it.")
        if self._own and PurePath(str(real).lower()).is_relative_to(str(self._own).lower()):
            raise ValueError("is in Langur's own folder, which no plan may use.")
        return real

    def name(self, path: PurePath) -> str:
        return path.relative_to(self.root).as_posix()

    def entries(self, folder: PurePath) -> tuple[list[str], list[str]]:
        """Return the sorted names of the folders and the files in one folder that a wildcard may find."""
        folders, files = [], []
        with suppress(OSError):
            for name, kind in self.disk.scan(folder):
                if PRIVATE.fullmatch(name):
                    continue
                if kind == "folder" and folder / name != self._own:
                    folders.append(name)
                elif kind == "file" or (kind == "link" and self._links_to_public_file(folder / name)):
                    files.append(name)
        return sorted(folders), sorted(files)

    def matching(self, pattern: str) -> list[str]:
        from wcmatch import glob
        from wcmatch._wcparse import PatternLimitException

        flags = glob.GLOBSTAR | glob.BRACE | glob.IGNORECASE | glob.FORCEUNIX
        parts = PurePath(pattern).parts

        def is_literal(count: int) -> bool:
            if glob.is_magic(parts[count], flags=flags):
                with suppress(OSError, ValueError):
                    return self.kind_of(self.locate_link(PurePath(*parts[: count + 1]))) is not None
                return False
            return True

        fixed = len(list(takewhile(is_literal, range(len(parts)))))
        start, rest = self.locate(PurePath(*parts[:fixed])), "/".join(parts[fixed:])
        if not rest and self.kind_of(start) == "file":
            return [self.name(self.locate_link(pattern))]
        rest = rest or "**"
        try:
            matches = glob.compile(rest, flags=flags, limit=MAX_ALTERNATIVES).match
        except PatternLimitException:
            raise ValueError(f"has over {MAX_ALTERNATIVES:,} alternatives in braces. Use * or ?, and filter.") from None
        prefix = "" if start == self.root else f"{self.name(start)}/"
        found = self._walk(start, depth=None if "**" in rest else rest.count("/"))
        return sorted(prefix + name for name in found if matches(name))

    def read(self, path: str, first: int | None = None) -> bytes:
        """Return the whole file, or only its first bytes."""
        real, entry = self.find_file(path)
        if first is None:
            check_size(entry.size)
        return self.disk.read(real, first)

    def read_for_plan(self, path: str) -> tuple[bytes, bool]:
        """Return a whole file and whether it is marked. Record that the plan has seen it, or that it is absent."""
        try:
            real, entry = self.find_file(path)
        except FileNotFoundError:
            self.versions(self.locate(path)).note_seen(ABSENT)
            raise
        check_size(entry.size)
        addresses = self._addresses(path, real)
        marked = untrusted_files.any_is_marked(addresses)
        data = self.disk.read(real)
        self.versions(real).note_seen(version_of(data))
        return data, marked or untrusted_files.any_is_marked(addresses)  # It may have been written meanwhile.

    def kind_of(self, path: PurePath) -> EntryKind | None:
        return entry.kind if (entry := self.disk.look(path)) else None

    def locate_link(self, path: str | PurePath) -> PurePath:
        """Like `locate`, but do not follow a final link: deleting one must not delete its target."""
        real, written = self.locate(path), self.root / path
        if real == written or real == self.root or written.name == "..":
            return real
        return self.locate(written.parent) / written.name

    def find_file(self, path: str) -> tuple[PurePath, DirectoryEntry]:
        real = self.locate(path)
        if (entry := self.disk.look(real)) is None:
            raise FileNotFoundError(f"no such file.{self._hint(real)}".removesuffix("."))
        if entry.kind != "file":
            raise ValueError("is a folder, not a file." if entry.kind == "folder" else "is not an ordinary file.")
        return real, entry

    def versions(self, path: PurePath) -> FileVersions:
        return FileVersions(self.disk.address(path), self.owner and f"{self.owner}:{self.name(path)}")

    def _addresses(self, path: str, real: PurePath) -> set[untrusted_files.Address]:
        """Return where a file's mark may be: on the file, or on the link that leads to it."""
        entry = real if real == self.root / path else self.locate_link(path)
        return {self.disk.address(real), self.disk.address(entry)}

    @cached_property
    def _own(self) -> Path | None:
        """Langur's folder, if it lies in this one. It holds the copies, the marks and the user's key."""
        own, address = own_folder(), self.disk.address(self.root)
        return own if own and isinstance(address, Path) and own.is_relative_to(address) else None

    def _hint(self, missing: PurePath) -> str:
        """Suggest a neighbour's name. Among many names one is always alike, and finding it is slow."""
        with suppress(OSError):
            if missing != self.root and len(self.disk.scan(missing.parent, MAX_NEIGHBOURS + 1)) <= MAX_NEIGHBOURS:
                names = self.entries(missing.parent)[1]
                trusted = [name for name in names if self.name(missing.parent / name) not in self.marks]
                return did_you_mean(missing.name, trusted)
        return ""

    def _links_to_public_file(self, path: PurePath) -> bool:
        with suppress(ValueError, OSError):
            real = self.locate(path)
            return self.kind_of(real) == "file" and not any(map(PRIVATE.fullmatch, self.name(real).split("/")))
        return False

    def _walk(self, start: PurePath, depth: int | None) -> Iterator[str]:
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
