import errno
import hashlib
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import TEST_DATA

from denselab.model.serialization import load_model
from denselab.utils.csv_output import serialize_csv
from denselab.utils.errors import InputError
from denselab.utils.manifest import MANIFEST_FILE
from denselab.utils.output import read_files_atomically, write_files_atomically


def read_visible_files(directory):
    paths = (path.relative_to(directory) for path in directory.rglob("*") if path.is_file())
    return {path.as_posix(): (directory / path).read_bytes() for path in paths if not path.parts[0].startswith(".")}


def write_model_files(directory, files):
    write_files_atomically(directory, files, "model", delete_stale=True)


def test_rerun_replaces_and_deletes_only_its_own_unchanged_files(tmp_path):
    write_model_files(tmp_path, {"a": b"1", "stale/b": b"1", "edited": b"1"})
    write_files_atomically(tmp_path, {"lesson": b"1"}, "lessons")
    for name in ("stale/notes", "edited"):
        (tmp_path / name).write_bytes(b"mine")
    write_model_files(tmp_path, {"a": b"2"})
    assert read_visible_files(tmp_path) == {"a": b"2", "lesson": b"1", "stale/notes": b"mine", "edited": b"mine"}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("foreign", "not written by"),
        ("edited", "has changed"),
        ("lesson", "another command"),
        ("foreign/a", "is a file"),
    ],
)
def test_conflict_raises_and_changes_nothing(tmp_path, name, message):
    write_model_files(tmp_path, {"a": b"1", "edited": b"1"})
    write_files_atomically(tmp_path, {"lesson": b"1"}, "lessons")
    for each in ("foreign", "edited"):
        (tmp_path / each).write_bytes(b"mine")
    before = read_visible_files(tmp_path)
    with pytest.raises(InputError, match=message):
        write_model_files(tmp_path, {"a": b"2", name: b"2"})
    assert read_visible_files(tmp_path) == before


def test_manifest_entry_outside_the_directory_is_ignored(tmp_path):
    write_model_files(tmp_path / "out", {"a": b"1"})
    (tmp_path / "thesis").write_bytes(b"mine")
    entry = {"owner": "model", "sha256": hashlib.sha256(b"mine").hexdigest()}
    (tmp_path / "out" / MANIFEST_FILE).write_text(json.dumps({"files": {"../thesis": entry}}))
    write_model_files(tmp_path / "out", {"b": b"2"})
    assert (tmp_path / "thesis").exists()


def test_damaged_manifest_is_named(tmp_path):
    write_model_files(tmp_path, {"a": b"1"})
    (tmp_path / MANIFEST_FILE).write_bytes(b"\xff\xfe\x00")
    with pytest.raises(InputError, match=r"manifest\.json is damaged"):
        write_model_files(tmp_path, {"a": b"2"})


def test_directory_of_format_2_is_migrated_without_losing_notebooks_or_edits(tmp_path):
    names = ["model.json", "report.html", "edited.csv", "1_normalisers.ipynb", "sweep.csv"]
    for name in names:
        (tmp_path / name).write_bytes(b"old")
    (tmp_path / ".denselab-files").write_text("\n".join(names))
    os.utime(tmp_path / "edited.csv", (time.time() + 60,) * 2)
    write_model_files(tmp_path, {"model.json": b"new"})
    assert read_visible_files(tmp_path) == {"model.json": b"new", **dict.fromkeys(names[2:], b"old")}


def test_full_disk_leaves_the_old_files(tmp_path, monkeypatch):
    def fail_to_sync(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    write_model_files(tmp_path, {"a": b"1", "b": b"1"})
    monkeypatch.setattr(os, "fsync", fail_to_sync)
    with pytest.raises(OSError, match="No space"):
        write_model_files(tmp_path, {"a": b"2", "b": b"2"})
    assert read_visible_files(tmp_path) == {"a": b"1", "b": b"1"}
    assert not (tmp_path / ".denselab/staging").exists()


def test_file_in_use_is_named_and_the_old_files_stay(tmp_path, monkeypatch):
    write_model_files(tmp_path, {"a": b"1", "table.csv": b"1", "stale": b"1"})
    before, replace = read_visible_files(tmp_path), Path.replace

    def replace_as_on_windows(path, destination):
        if tmp_path / "table.csv" in (path, destination):
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(path, destination)

    monkeypatch.setattr(Path, "replace", replace_as_on_windows)
    with pytest.raises(InputError, match=r"table\.csv cannot be replaced .* close any program"):
        write_model_files(tmp_path, {"a": b"2", "table.csv": b"2", "new": b"2"})
    assert read_visible_files(tmp_path) == before


def test_concurrent_writers_wait_and_readers_see_one_transaction(tmp_path):
    def write_and_read(index):
        write_model_files(tmp_path, dict.fromkeys("abc", bytes([index])))
        return len(set(read_files_atomically(tmp_path, "abc")))

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(write_and_read, range(40))) == {1}


# For each step count, forks a writer that is sent the signal before that many file-system calls have been made.
KILL_PROGRAM = """
import itertools, os, shutil, signal, sys
from pathlib import Path
import filelock
from denselab.utils.output import write_files_atomically

IO_FUNCTIONS = {"open", "write", "fsync", "mkdir", "replace", "unlink", "rmdir"}
start, source, prefix, signal_number = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], int(sys.argv[4])
files = {prefix + path.name: path.read_bytes() for path in source.iterdir()}
write_files_atomically(start.with_name("warm_up"), files, "model")  # or each child would repeat the lazy imports
for step in itertools.count():
    directory = shutil.copytree(start, start.with_name(f"killed_{step}"))
    if not (child := os.fork()):
        calls = itertools.count()
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits SIG_IGN

        def count_call(frame, event, function):
            is_io = event == "c_call" and function.__name__ in IO_FUNCTIONS and not isinstance(function.__self__, str)
            if is_io and next(calls) == step:
                os.kill(os.getpid(), signal_number)

        try:
            sys.setprofile(count_call)
            write_files_atomically(directory, files, "model", delete_stale=True)
            os._exit(0)
        finally:
            os._exit(1)
    if os.waitpid(child, 0)[1] == 0:
        break
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and POSIX signals")
@pytest.mark.parametrize(("signal_name", "prefix"), [("SIGKILL", "models/best/"), ("SIGINT", "")])
def test_kill_at_every_file_system_call_leaves_one_complete_model(tmp_path, signal_name, prefix):
    old_source, new_source = TEST_DATA / "format_1/model", TEST_DATA / "format_2/model"
    old, new = (
        {prefix + name: content for name, content in read_visible_files(each).items()}
        for each in (old_source, new_source)
    )
    old["stale.png"] = b"old"
    write_model_files(tmp_path / "start", old)
    (tmp_path / "start/notes.txt").write_bytes(b"mine")
    arguments = [tmp_path / "start", new_source, prefix, str(getattr(signal, signal_name).value)]
    subprocess.run(
        [sys.executable, "-c", KILL_PROGRAM, *arguments], check=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    )

    is_new = []
    for directory in sorted(tmp_path.glob("killed_*"), key=lambda path: int(path.name.removeprefix("killed_"))):
        unread_copy = shutil.copytree(directory, directory.with_suffix(".copy"))
        load_model(directory / prefix)
        files = read_visible_files(directory)
        assert files.pop("notes.txt") == b"mine" and files in (old, new)
        is_new.append(files == new)
        write_model_files(unread_copy, {"next": b"3"})
        assert read_visible_files(unread_copy) == {"next": b"3", "notes.txt": b"mine"}
    assert [(value, len(list(group)) > 10) for value, group in itertools.groupby(is_new)] == [
        (False, True),
        (True, True),
    ]


def test_csv_formulas_stay_text_and_numbers_stay_numbers():
    text = serialize_csv(["=1+1"], [["@a"], ["-2+3"], ["-2.5"], [-3], ["-"], ["模型"]]).decode("utf-8-sig")
    assert text.split() == ["'=1+1", "'@a", "'-2+3", "-2.5", "-3", "-", "模型"]
