"""Each English text has a Chinese translation, and each translation has an English text."""

import ast
import re

import polib
import pytest
from course_helpers import get_lessons
from helpers import PROJECT_ROOT

from denselab.course.notebooks import ANSWER_PLACEHOLDER
from denselab.course.prose import extract_paragraphs


def extract_lesson_texts():
    cells = [cell for notebook in get_lessons().values() for cell in notebook.cells if cell.cell_type == "markdown"]
    return {ANSWER_PLACEHOLDER, *(paragraph for cell in cells for paragraph in extract_paragraphs(cell.source))}


def extract_check_messages():
    trees = [ast.parse(path.read_text(encoding="utf-8")) for path in (PROJECT_ROOT / "denselab/checks").glob("*.py")]
    calls = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call)]
    return {call.args[0].value for call in calls if ast.unparse(call.func) == "_"}


def load_catalogue(directory):
    return {
        entry.msgid: entry.msgstr for entry in polib.pofile(PROJECT_ROOT / directory / "zh.po").translated_entries()
    }


@pytest.mark.parametrize(
    ("directory", "extract_texts"), [("lessons", extract_lesson_texts), ("denselab/checks", extract_check_messages)]
)
def test_no_translation_is_missing_or_stale(directory, extract_texts):
    texts, catalogue = extract_texts(), load_catalogue(directory)
    assert not texts - catalogue.keys(), "missing translations"
    assert not catalogue.keys() - texts, "stale translations"


@pytest.mark.parametrize("directory", ["lessons", "denselab/checks"])
def test_translation_keeps_code_formulas_links_and_numbers(directory):
    pattern = re.compile(r"`[^`]+`|\$[^$]+\$|\{[^}]+\}|http[^)]+|\d+(?:[.,]\d+)*")
    for english, chinese in load_catalogue(directory).items():
        assert set(pattern.findall(english)) == set(pattern.findall(chinese)), english
        assert re.search("[一-鿿]", chinese) or english in ("## Adam", "## AdaGrad"), english


def test_translation_gives_each_english_term_where_it_is_defined():
    for english, chinese in load_catalogue("lessons").items():
        for term in re.findall(r"(?<!\*)\*(\w[^*]*)\*(?!\*)", english):
            assert term.lower() in chinese.lower(), english
