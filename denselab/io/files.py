"""File validation and decompression."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from pathlib import Path
from typing import Any

from denselab.io.limits import check_byte_count
from denselab.utils.errors import InputError

COMPRESSION_MODULES: dict[str, Any] = {".gz": gzip, ".xz": lzma, ".bz2": bz2}
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".heic", ".heif")
REJECTED_SIGNATURES = {
    rb"version https://git-lfs": "a Git LFS pointer, not the data; run `git lfs pull` or download the file",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html)": "a web page, not the data; download the raw file",
    rb"[#%] (Created by Octave|name: )": "in Octave's text format; in Octave, save it again with `save -v7`",
}


def is_image_file(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def check_file(path: Path) -> None:
    """Raise `InputError` unless `path` is a readable, non-empty data file within the size limit."""
    if path.is_dir():
        raise InputError(f"{path} is a directory; pass a file inside it")
    if not path.exists():
        raise InputError(f"{path} does not exist; check the path and the working directory")
    if not path.is_file():
        raise InputError(f"{path} is a pipe or a device; save the data to a file first")
    try:
        with path.open("rb") as file:
            prefix = file.read(512)
    except OSError as error:
        raise InputError(f"{path} cannot be opened ({error.strerror}); check its permissions") from error
    if not prefix:
        raise InputError(f"{path} is empty; save or download it again")
    for signature, description in REJECTED_SIGNATURES.items():
        if re.match(signature, prefix):
            raise InputError(f"{path} is {description}")
    check_byte_count(path, path.stat().st_size)


def read_decompressed_bytes(path: Path) -> bytes:
    """Return the file's content, decompressed if its suffix is .gz, .xz or .bz2."""
    suffix = path.suffix.lower()
    if suffix not in COMPRESSION_MODULES:
        return path.read_bytes()
    buffer = io.BytesIO()
    try:
        with COMPRESSION_MODULES[suffix].open(path) as file:
            while block := file.read(2**22):
                buffer.write(block)
                check_byte_count(path, buffer.tell())
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{path} is damaged or is not a {suffix} file; download it again") from error
    return buffer.getvalue()
