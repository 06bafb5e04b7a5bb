"""Translations, which are kept in gettext's PO format and keyed by their English text."""

from functools import cache
from pathlib import Path
from typing import Literal, get_args

import polib

from denselab.utils.errors import InputError

Language = Literal["en", "zh"]


@cache
def load_translations(directory: Path, language: Language) -> dict[str, str]:
    """Return the translation of each English text, from `directory/<language>.po`. English has none."""
    if language not in get_args(Language):
        raise InputError(f"language {language!r} is not available; use one of: {', '.join(get_args(Language))}")
    if language == "en":
        return {}
    catalogue = polib.pofile(str(directory / f"{language}.po"), encoding="utf-8")
    return {entry.msgid: entry.msgstr for entry in catalogue.translated_entries()}
