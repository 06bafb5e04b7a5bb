"""The record of which files denselab wrote in a directory, by which command, and with what content."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

from denselab.utils.errors import InputError
from denselab.utils.schema import Schema

STATE_DIRECTORY = Path(".denselab")
MANIFEST_FILE = STATE_DIRECTORY / "manifest.json"

Owner = Literal["model", "pipeline", "report", "curves", "sweep", "lessons", "predict", "export"]

# Formats 1 and 2 listed names only, so their owners are inferred from the names and their changes from the times.
_NAME_LIST_FILE = ".denselab-files"
_OWNER_BY_NAME: dict[str, Owner] = {r"sweep\.(csv|png)": "sweep", r".*\.seen\.png": "predict"}
_MAX_SAVE_SECONDS = 2


class Entry(Schema):
    owner: Owner | None  # None if unknown
    sha256: str  # empty if unknown, and then the file counts as changed

    def matches(self, path: Path) -> bool:
        return path.is_file() and not path.is_symlink() and _hash_content(path.read_bytes()) == self.sha256


class Manifest(Schema):
    files: dict[str, Entry] = {}  # by relative POSIX path

    @classmethod
    def load(cls, directory: Path) -> Manifest:
        if (directory / MANIFEST_FILE).exists():
            return cls.read(directory / MANIFEST_FILE, directory)
        return _migrate_name_list(directory) if (directory / _NAME_LIST_FILE).exists() else cls()

    @classmethod
    def read(cls, path: Path, directory: Path) -> Manifest:
        """Read a manifest, without any entry that points outside `directory`."""
        try:
            files = cls.model_validate_json(path.read_bytes()).files
            return cls(files={name: entry for name, entry in files.items() if _is_inside(directory, name)})
        except ValueError as error:
            raise InputError(f"the manifest {path} is damaged; choose another output directory") from error

    def add_files(self, files: Mapping[str, bytes], owner: Owner, delete_stale: bool) -> Manifest:
        """Return the manifest as it will be once `owner` has written `files`."""
        kept = {
            name: entry for name, entry in self.files.items() if not (delete_stale and entry.owner in (owner, None))
        }
        added = {name: Entry(owner=owner, sha256=_hash_content(content)) for name, content in files.items()}
        return Manifest(files=kept | added)

    def check_replaceable(
        self, directory: Path, names: Iterable[str], owner: Owner | None, new_manifest: Manifest | None = None
    ) -> None:
        """Raise if writing `names` would lose a file of the user's, or of another command than `owner`."""
        for name in names:
            path, entry = directory / name, self.files.get(name)
            if not _is_inside(directory, name):
                problem = f"leads outside {directory} through a symbolic link"
            elif blocking_file := next((each for each in path.parents if each.is_file()), None):
                path, problem = blocking_file, "is a file, not a directory"
            elif not path.exists(follow_symlinks=False) or (new_manifest and new_manifest.files[name].matches(path)):
                continue
            elif entry is None:
                problem = "was not written by denselab"
            elif owner and entry.owner not in (owner, None):
                problem = f"is the output of another command ({entry.owner})"
            elif not entry.matches(path):
                problem = "has changed since denselab wrote it"
            else:
                continue
            raise InputError(f"{path} {problem}; move it, or choose another output directory")


def _hash_content(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _is_inside(directory: Path, name: str) -> bool:
    return (directory / name).resolve().is_relative_to(directory.resolve())


def _migrate_name_list(directory: Path) -> Manifest:
    name_list, files = directory / _NAME_LIST_FILE, {}
    for name in name_list.read_text(encoding="utf-8", errors="replace").splitlines():
        path = directory / name
        # A notebook can be older than the list and yet edited, so it is always the user's.
        if path.is_file() and _is_inside(directory, name) and path.suffix != ".ipynb":
            is_unchanged = path.stat().st_mtime < name_list.stat().st_mtime + _MAX_SAVE_SECONDS
            owner = next((owner for pattern, owner in _OWNER_BY_NAME.items() if re.fullmatch(pattern, name)), None)
            files[name] = Entry(owner=owner, sha256=_hash_content(path.read_bytes()) if is_unchanged else "")
    return Manifest(files=files)
