"""The language of the checks' messages. As in gettext, `_` marks and translates a message."""

from pathlib import Path

from denselab.utils.translations import Language, load_translations

_translations: dict[str, str] = {}


def set_language(language: Language) -> None:
    """Select the language of every later message.

    Args:
        language: "en" for English, which is the default, or "zh" for Chinese.

    Raises:
        InputError: If `language` is neither.

    Example:
        >>> from denselab import checks
        >>> checks.set_language("en")
    """
    global _translations
    _translations = load_translations(Path(__file__).parent, language)


def _(message: str, /, **values: object) -> str:
    return _translations.get(message, message).format(**values)
