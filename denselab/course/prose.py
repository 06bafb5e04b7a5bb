"""Translation of Markdown, paragraph by paragraph. A displayed formula is the same in every language."""

from collections.abc import Mapping


def extract_paragraphs(markdown: str) -> list[str]:
    """Return the paragraphs that need a translation."""
    return [_unwrap_lines(paragraph) for paragraph in markdown.split("\n\n") if not paragraph.startswith("$$")]


def translate_markdown(markdown: str, translations: Mapping[str, str]) -> str:
    return "\n\n".join(translations.get(_unwrap_lines(paragraph), paragraph) for paragraph in markdown.split("\n\n"))


def _unwrap_lines(paragraph: str) -> str:
    """Join wrapped lines, so that rewrapping makes no translation stale. List items and table rows stay apart."""
    return "".join(
        f"{'\n' if line.startswith(('- ', '|')) else ' '}{line.strip()}" for line in paragraph.splitlines()
    ).strip()
