import denselab.training.backend  # noqa: F401 - before pandas, as the commands do

# isort: split
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import PROJECT_ROOT, TEST_DATA
from playwright.sync_api import sync_playwright

from denselab.cli import main
from denselab.datasets.data_directory import DataDirectory
from denselab.datasets.registry import DatasetRegistry


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep the tests that share an expensive fixture in one worker, so that it is created once."""
    for item in items:
        if "full_run" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.xdist_group("full_run"))


@pytest.fixture(scope="session")
def project_root():
    return PROJECT_ROOT


@pytest.fixture(scope="session")
def cases_directory():
    return TEST_DATA / "cases"


@pytest.fixture(scope="session")
def originals_directory():
    if not (directory := PROJECT_ROOT.parent / "shared/data").is_dir():
        pytest.skip("the third-party originals are not in ../shared/data")
    return directory


@pytest.fixture(scope="session")
def dataset_registry():
    return DatasetRegistry(DataDirectory())


@pytest.fixture
def run_cli(capsys):
    """Run the command line in this process, which avoids importing TensorFlow again."""

    def run_command(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit_info:
            main(arguments=list(map(str, arguments)))
        out, err = capsys.readouterr()
        return SimpleNamespace(status=exit_info.value.code or 0, out=out, err=err)

    return run_command


@pytest.fixture
def run_failing_cli(run_cli):
    """Run a command that must fail with one line of error, and return that line."""

    def run_command(*arguments):
        result = run_cli(*arguments)
        assert result.status != 0
        assert len(result.err.splitlines()) == 1, result.err
        return result.err

    return run_command


@pytest.fixture(scope="session")
def full_run(tmp_path_factory):
    """The output of `python run_all.py`, run once as a user runs it."""
    directory = tmp_path_factory.mktemp("full")
    process = subprocess.run(
        [sys.executable, PROJECT_ROOT / "run_all.py"], cwd=directory, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    return SimpleNamespace(directory=directory / "outputs", out=process.stdout, err=process.stderr)


@pytest.fixture(scope="module")
def browser():
    if not (executable := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on the path")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=executable, args=["--disable-quic"]) as instance,
    ):
        yield instance


@pytest.fixture
def open_page(browser):
    """Open a file or URL in headless Chromium. Return the page, and the URLs that it requested."""

    def open_url(url_or_path, width=1000, height=800):
        page, requests = browser.new_page(viewport={"width": width, "height": height}), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(url_or_path if str(url_or_path).startswith("http") else Path(url_or_path).as_uri())
        return page, requests

    yield open_url
    for context in browser.contexts:
        context.close()
