"""The chapter's report, in a browser."""

import shutil

import pytest

from denselab.pipelines.registry import load_saved_results
from denselab.report.pages import render_chapter_page

pytestmark = pytest.mark.slow


def test_report_is_complete_self_contained_and_fits_phone(full_run, open_page, tmp_path):
    all_results = load_saved_results(full_run.directory)
    page, requests = open_page(shutil.copy(full_run.directory / "report.html", tmp_path), width=375)

    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    images = page.evaluate("[...document.images].map(image => [image.naturalWidth, image.alt.length])")
    assert len(images) == sum(len(results.figures) for results in all_results)
    assert all(300 < width < 700 and alt_length > 30 for width, alt_length in images)  # the narrow renderings
    titles = [f"{number}. {results.title}" for number, results in enumerate(all_results, start=1)]
    assert page.locator("section h2").all_inner_texts()[:-1] == titles
    assert page.locator("pre.keras").count() >= len(all_results) == page.locator(".next").count()
    terms = page.locator("dt").all_inner_texts()
    for term in ("RMSE", "Training set", "Validation set", "Overfitting", "Outlier", "Ablation"):
        assert terms.count(f"{term}.") == 1

    claims = [claim for results in all_results for claim in results.claims]
    assert len(claims) >= 14 and {claim.source for claim in claims} == {"book", "blog", "notebooks", "denselab"}
    assert page.locator(".claims .verdict").all_inner_texts() == [claim.verdict for claim in claims]
    assert page.evaluate("[...document.links].every(link => document.getElementById(link.hash.slice(1)))")


def test_verdicts_link_to_figures_and_collapsed_tables_are_printed(full_run, open_page):
    all_results = load_saved_results(full_run.directory)
    page, _ = open_page(full_run.directory / "report.html")
    targets = page.evaluate(
        "[...document.querySelectorAll('.claims li')].map(li => document.querySelector(li.querySelector('a').hash).id)"
    )
    assert targets == [f"{results.pipeline}-{claim.figure}" for results in all_results for claim in results.claims]
    assert page.locator("section > figure").count() == len(all_results)  # one main figure each

    get_visibilities = (
        "[...new Set([...document.querySelectorAll('details table')].map(each => each.checkVisibility()))]"
    )
    assert page.evaluate(get_visibilities) == [False]
    page.emulate_media(media="print")
    assert page.evaluate(get_visibilities) == [True]


def test_escapes_html_in_results(full_run, open_page, tmp_path):
    markup = "<script>document.title = 'ran'</script>\"><img src=x_y>"
    results = load_saved_results(full_run.directory)[0]
    results.notes, results.command, results.tables[0].rows[0][0] = [markup], markup, markup
    results.figures[0].title = markup
    (tmp_path / "page.html").write_bytes(render_chapter_page(full_run.directory, [results]))
    page, _ = open_page(tmp_path / "page.html")
    assert page.locator("script").count() == 0
    assert page.locator("img").count() == len(results.figures)
    assert page.text_content("body").count(markup) == 3
