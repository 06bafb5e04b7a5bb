"""Atomic writes to an output directory, which never replace or delete a user's file.

A write is a transaction. The files are staged under `.denselab/`, and one rename of that staging directory commits
them. They are then moved to their destinations. If the process dies after the commit, the next reader or writer
completes the moves; if it dies before, the old files are untouched.
"""

import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from denselab.utils.errors import InputError
from denselab.utils.manifest import MANIFEST_FILE, STATE_DIRECTORY, Manifest, Owner

_STAGING, _COMMITTED, _LOCK = (STATE_DIRECTORY / name for name in ("staging", "committed", "lock"))
_NEW_FILES, _NEW_MANIFEST = "files", "manifest.json"  # inside the staging and committed directories


def write_files_atomically(
    directory: Path, files: Mapping[str, bytes], owner: Owner, *, delete_stale: bool = False
) -> None:
    """Write all of `files`, keyed by relative POSIX path, or none of them.

    Only a file that `owner` wrote, and that has not changed since, is replaced. With `delete_stale`, those of its
    unchanged files that are not in `files` are deleted.
    """
    _check_is_directory(directory)
    (directory / STATE_DIRECTORY).mkdir(parents=True, exist_ok=True)
    with _lock_directory(directory):
        _complete_transaction(directory)
        old_manifest = Manifest.load(directory)
        new_manifest = old_manifest.add_files(files, owner, delete_stale)
        old_manifest.check_replaceable(directory, files, owner, new_manifest)
        staging = directory / _STAGING
        try:
            for name, content in files.items():
                _write_durably(staging / _NEW_FILES / name, content)
            _write_durably(staging / _NEW_MANIFEST, new_manifest.to_json())
            for name in {*files, *(old_manifest.files.keys() - new_manifest.files.keys())}:
                _check_not_in_use(directory / name)
            staging.replace(directory / _COMMITTED)
            _complete_transaction(directory)
        finally:  # after an error or Ctrl-C, this rolls back or completes
            _complete_transaction(directory)


def check_writable(directory: Path, names: Iterable[str], owner: Owner) -> None:
    """Raise now, before any training, if `directory` is a file or `owner` could not replace one of `names`."""
    _check_is_directory(directory)
    if not (directory / STATE_DIRECTORY).is_dir():
        Manifest.load(directory).check_replaceable(directory, names, owner)
        return
    with _lock_directory(directory):
        _complete_transaction(directory)
        Manifest.load(directory).check_replaceable(directory, names, owner)


def read_files_atomically(directory: Path, names: Sequence[str]) -> list[bytes | None]:
    """Read files that belong to one transaction, even during a write or after an interrupted one. Missing is None."""
    paths = [directory / name for name in names]
    while True:
        versions = _get_versions(paths)
        contents = [path.read_bytes() if version else None for path, version in zip(paths, versions, strict=True)]
        if root := _find_transaction(directory):
            with _lock_directory(root):
                _complete_transaction(root)
        elif _get_versions(paths) == versions:
            return contents


def _check_is_directory(directory: Path) -> None:
    if directory.exists() and not directory.is_dir():
        raise InputError(f"{directory} is a file, not a directory; choose another output directory")


def _get_versions(paths: Sequence[Path]) -> list[tuple[int, int] | None]:
    statuses = (path.stat() if path.is_file() else None for path in paths)
    return [status and (status.st_ino, status.st_mtime_ns) for status in statuses]


def _find_transaction(directory: Path) -> Path | None:
    """Return the root of a committed transaction that writes to `directory`. A pipeline's models are nested in it."""
    directory = directory.resolve()
    for root in (directory, *directory.parents):
        pending = root / _COMMITTED / _NEW_FILES / directory.relative_to(root)
        # Another user can create this path in a shared ancestor such as /tmp.
        if pending.is_dir() and (root == directory or _has_same_user(pending, directory)):
            return root
    return None


def _has_same_user(path: Path, other: Path) -> bool:
    return other.exists() and path.stat().st_uid == other.stat().st_uid


def _complete_transaction(directory: Path) -> None:
    """Discard an uncommitted transaction, and apply a committed one. This is idempotent, and needs the lock."""
    committed = directory / _COMMITTED
    if (committed / _NEW_MANIFEST).exists():
        old_manifest, new_manifest = Manifest.load(directory), Manifest.read(committed / _NEW_MANIFEST, directory)
        names = [name for name in new_manifest.files if (committed / _NEW_FILES / name).exists()]
        # The user may have edited a file between an interrupted write and now.
        old_manifest.check_replaceable(directory, names, None, new_manifest)
        for name in names:
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (committed / _NEW_FILES / name).replace(directory / name)
        for name, entry in old_manifest.files.items():
            if name not in new_manifest.files and entry.matches(directory / name):
                (directory / name).unlink()
        (committed / _NEW_MANIFEST).replace(directory / MANIFEST_FILE)
    for leftover in (committed, directory / _STAGING):
        if leftover.exists():
            shutil.rmtree(leftover)


def _write_durably(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())  # or a power failure could keep the rename and lose the content


def _check_not_in_use(path: Path) -> None:
    """On Windows, a file that is open in Excel cannot be renamed. Renaming it to itself detects that."""
    try:
        path.replace(path)
    except FileNotFoundError:
        pass
    except OSError as error:
        raise InputError(
            f"{path} cannot be replaced ({error.strerror}); close any program that has it open, and run again"
        ) from error


def _lock_directory(directory: Path) -> AbstractContextManager[object]:
    """Wait for other writers. The operating system releases the lock of a process that dies."""
    from filelock import FileLock  # imported late, because prediction rarely needs it

    return FileLock(directory / _LOCK)
