"""Detection of a text file's encoding, and its conversion to UTF-8."""

import io
import re
from itertools import islice
from pathlib import Path

import chardet

from denselab.utils.errors import InputError

MAX_SAMPLE_LINES = 200
NOT_TEXT_MESSAGE = "is not a text file; save it as CSV, or set --encoding"


def convert_to_utf8(path: Path, content: bytes, encoding: str | None) -> tuple[bytes, str]:
    """Return the content as UTF-8 with LF line endings, and its original encoding, or "" if it is ASCII."""
    sample = b"" if content.isascii() and b"\0" not in content else _sample_non_ascii_lines(content)
    codec = encoding or (
        chardet.detect(sample, encoding_era=chardet.EncodingEra.MODERN_WEB)["encoding"] if sample else "utf-8"
    )
    if codec is None:
        raise InputError(f"{path} {NOT_TEXT_MESSAGE}")
    try:
        content = content.decode(codec).removeprefix("\ufeff").encode() if sample or encoding else content
    except LookupError as error:
        raise InputError(f"--encoding {codec!r} is unknown; try utf-8, cp1252, gbk or cp949") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not {codec} text; set --encoding to its encoding") from error
    if b"\0" in content:
        raise InputError(f"{path} {NOT_TEXT_MESSAGE}")
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content, codec if sample else ""


def _sample_non_ascii_lines(content: bytes) -> bytes:
    """Return the header and the non-ASCII lines, with numbers shortened, since digits dilute encoding detection."""
    lines = (line for index, line in enumerate(io.BytesIO(content)) if not index or not line.isascii() or b"\0" in line)
    shortened = (re.sub(rb"(?<![\x80-\xff])[\d.]+", b"1", line) for line in islice(lines, MAX_SAMPLE_LINES))
    return b"".join(dict.fromkeys(shortened))
