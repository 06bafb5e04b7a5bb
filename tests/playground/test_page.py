"""The server and its page, in headless Chromium and Firefox. The tests share one `denselab play` process."""

import http.client
import io
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
import zipfile
from types import SimpleNamespace
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest
from helpers import parse_metrics, run_script
from marionette_driver import By, Wait
from marionette_driver.errors import ElementClickInterceptedException, NoSuchElementException, StaleElementException
from marionette_driver.marionette import Marionette
from playwright.sync_api import expect

from denselab.playground.page import STEPS_PER_FRAME
from denselab.recipes.recipe import load_recipe

TIMEOUT_SECONDS = 90
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("playground")]
expect.set_options(timeout=1000 * TIMEOUT_SECONDS)

WEBSOCKET_HEADERS = {
    "Upgrade": "websocket",
    "Connection": "Upgrade",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "A" * 22 + "==",
}
STEP_SCRIPT = "+document.querySelector('.counter').innerText.replace(/\\D/g, '')"
HAS_INK_SCRIPT = """(selector => {
    const canvas = document.querySelector(selector);
    const pixels = canvas?.width ? canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data : [];
    return pixels.some(Boolean);
})"""
RAGGED_CSV = b"a,b\n1,2\n3,4\n5\n"


@pytest.fixture(scope="module")
def servers():
    """The server's processes. A new one is started only if a test has stopped the last."""
    started = []
    yield started
    for server in started:
        if server.process.poll() is None:
            stop_server(server, signal.SIGINT)


@pytest.fixture
def server(servers, tmp_path_factory):
    if not servers or servers[-1].process.poll() is not None:
        command = [sys.executable, "-m", "denselab", "play", "--port", "0", "--no-browser"]
        environment = os.environ | {"TMPDIR": str(directory := tmp_path_factory.mktemp("server"))}
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=environment)
        servers.append(SimpleNamespace(process=process, temporary_directory=directory))
        servers[-1].url = re.search(r"http://\S+", process.stdout.readline())[0]
    return servers[-1]


@pytest.fixture(scope="module")
def shared_context(browser):
    """One cache for all pages, a low resolution and no animations make the tests much cheaper."""
    with browser.new_context(device_scale_factor=0.5, permissions=["clipboard-read", "clipboard-write"]) as context:
        context.set_default_timeout(1000 * TIMEOUT_SECONDS)
        context.add_init_script("""const sheet = new CSSStyleSheet();
            sheet.replaceSync("*, ::before, ::after { transition: none !important; animation: none !important }");
            document.adoptedStyleSheets = [sheet]""")
        yield context


@pytest.fixture
def open_playground(server, shared_context):
    """Fails the test if a page raises an error, or requests anything from another server."""
    problems = []

    def open_query(query="", width=1366):
        page = shared_context.new_page()
        page.set_viewport_size({"width": width, "height": 700})
        page.on("pageerror", lambda error: problems.append(error))
        page.on(
            "request", lambda each: each.url.startswith((server.url, "data:", "blob:")) or problems.append(each.url)
        )
        page.goto(server.url + query)
        return page

    yield open_query
    for page in shared_context.pages:
        page.close()
    assert problems == []


def stop_server(server, signal_number):
    server.process.send_signal(signal_number)
    output = server.process.communicate(timeout=TIMEOUT_SECONDS)
    assert (output, server.process.returncode) == (("The playground has stopped.\n", ""), 0)


def get_button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def get_step(page):
    return page.evaluate(STEP_SCRIPT)


def get_score(page):
    (score,) = parse_metrics(page.locator(".score").first.inner_text()).values()
    return score


def get_chart_options(page, selector):
    return page.locator(f"{selector} .chart").evaluate("element => getElement(element).chart.getOption()")


def pause_at_step(page, min_step):
    """The button's label changes after the last training frame, so the counter and the score are then final."""
    page.wait_for_function(f"{STEP_SCRIPT} >= {min_step}", polling=50)
    get_button(page, "Pause").click()
    expect(get_button(page, "Play")).to_be_visible()


def train_to_step(page, min_step, steps_per_frame=100):
    """Drawing a frame is the main cost, so few frames are cheaper. But the run may pass `min_step` by several."""
    for key in ["Home", *["ArrowRight"] * STEPS_PER_FRAME.index(steps_per_frame)]:
        page.get_by_role("slider").press(key)
    get_button(page, "Play").click()
    pause_at_step(page, min_step)


def select_option(page, label, option):
    page.locator(".q-select", has_text=label).click()
    page.get_by_role("option", name=option, exact=True).click()
    page.keyboard.press("Escape")  # a multiple selection stays open
    expect(page.get_by_role("listbox")).to_have_count(0)


def upload_file(page, name, content):
    page.set_input_files("input[type=file]", {"name": name, "mimeType": "text/csv", "buffer": content})


def download_file(page, button_name, path):
    with page.expect_download() as download:
        get_button(page, button_name).click()
    download.value.save_as(path)
    return path


def test_page_trains_within_viewport_and_isolates_tabs(server, open_playground):
    page = open_playground()
    phone_page = open_playground("?data=xor&self=1&utm_source=mail", 390)
    expect(page.locator(".counter")).to_have_text("Step 0")
    initial_image = page.get_attribute(".layer", "src")
    train_to_step(page, 100)
    expect(page.locator(".layer").first).not_to_have_attribute("src", initial_image)
    assert get_score(page) < 110
    expect(page.locator(".baseline")).to_have_text(re.compile(r"linear baseline: \d"))
    assert [len(series["data"]) > 1 for series in get_chart_options(page, ".gradients")["series"]] == [True] * 3
    page.wait_for_function(f"{HAS_INK_SCRIPT}('.diagram canvas')")

    predictions = page.get_attribute(".layer", "src")
    page.get_by_label("Layer 2, unit 3").hover()
    expect(page.locator(".unit-caption")).to_contain_text("Layer 2, unit 3: ")
    expect(page.locator(".layer").first).not_to_have_attribute("src", predictions)
    page.mouse.move(0, 0)
    expect(page.locator(".layer").first).to_have_attribute("src", predictions)
    assert page.evaluate("[document.documentElement.scrollWidth, document.documentElement.scrollHeight]") == [1366, 700]

    phone_page.get_by_label("Input, x2").dispatch_event("click")  # a tap, which does not hover
    expect(phone_page.locator(".unit-caption")).to_contain_text("Input, x2: ")
    expect(phone_page).to_have_url(f"{server.url}?data=xor")
    assert (get_step(phone_page), phone_page.evaluate("document.documentElement.scrollWidth")) == (0, 390)


def test_run_survives_blocked_browser_and_reconnection(open_playground):
    page = open_playground()
    get_button(page, "Step").press("Enter")
    expect(page.locator(".counter")).to_have_text("Step 1")
    # With NiceGUI's default timeout, a tab that misses heartbeats for 6 seconds is reloaded. An alert blocks the tab.
    page.once("dialog", lambda dialog: (time.sleep(6.5), dialog.dismiss()))
    page.evaluate("window.isFirstLoad = true; alert()")
    page.evaluate("window.socket.io.engine.close()")
    page.wait_for_function("window.socket.connected")
    get_button(page, "Step").click()
    expect(page.locator(".counter")).to_have_text("Step 2")
    assert page.evaluate("window.isFirstLoad")


def test_divergence_warning_stays_and_lower_rate_recovers(open_playground):
    page = open_playground("?rate=10")
    train_to_step(page, 300)
    expect(page.locator(".warning:visible")).to_contain_text("Training diverged")
    chart = get_chart_options(page, ".loss")
    assert chart["yAxis"][0]["min"] <= chart["series"][0]["data"][-1][1] <= chart["yAxis"][0]["max"]
    select_option(page, "Learning rate", "0.01")
    expect(page.locator(".counter")).to_have_text("Step 0")
    train_to_step(page, 300)
    assert get_score(page) < 100 and page.locator(".warning:visible").count() == 0


def test_dead_units_are_marked_and_remedy_recovers(open_playground):
    page = open_playground("?activation=relu&hidden=40,16&rate=1")
    train_to_step(page, 300)
    message = page.locator(".warning:visible").inner_text()
    dead_count, layer = re.search(r"(\d+) of layer (\d)'s \d+ units are dead", message).groups()
    summaries = page.locator(".layer-summary").all_inner_texts()
    assert "16 of 40" in summaries[1] and f"{dead_count} dead" in summaries[int(layer)]
    assert page.get_by_label(re.compile(r"Layer 2, unit \d+, dead")).count() == int(summaries[2].split()[0])
    get_button(page, "Restart with learning rate 0.01").click()
    expect(page.locator(".score")).to_contain_text("learning rate 0.01")
    pause_at_step(page, 300)
    assert get_score(page) < 100 and page.locator(".warning:visible").count() == 0


def test_rate_change_in_comparison_is_marked_linked_and_exported(server, open_playground, tmp_path):
    page = open_playground("?rows=200&noise=0.1&rival.rate=0.003")
    expect(page.locator(".counter")).to_have_text("Step 0")
    get_button(page, "Export").click()
    expect(page.locator(".export")).to_contain_text("untrained, so there is nothing to export")
    assert get_button(page, "Download model").count() == 0
    get_button(page, "Close").click()

    get_button(page, "Play").click()
    pause_at_step(page, 10)
    change_step = get_step(page)
    select_option(page, "Learning rate", "0.03")
    history = f"learning rate 0.01, then 0.03 from step {change_step:,}"
    expect(page.locator(".score").first).to_contain_text(history)
    get_button(page, "Play").click()
    pause_at_step(page, change_step + 30)
    assert get_chart_options(page, ".loss")["series"][0]["markLine"]["data"][0]["xAxis"] == change_step
    assert page.url == f"{server.url}?rows=200&noise=0.1&schedule={change_step}:0.03&rival.rate=0.003&rival.schedule="
    curves = [dict(series["data"]) for series in get_chart_options(page, ".loss")["series"][:4]]

    get_button(page, "Export").click()
    expect(page.get_by_role("radio", name=re.compile(f"Run A: .*{history}"))).to_be_checked()
    get_button(page, "Copy code").click()
    script = page.wait_for_function("navigator.clipboard.readText().then(text => text.includes('keras') && text)")
    page.get_by_role("radio", name="Run B").click()
    expect(page.locator(".script")).to_contain_text("Adam(learning_rate=0.003")
    assert run_script(script.json_value(), tmp_path) == {"validation RMSE": pytest.approx(get_score(page), rel=2e-3)}

    last_step = get_step(page)
    page.reload()
    get_button(page, "Play").click()
    pause_at_step(page, last_step)
    expect(page.locator(".q-select", has_text="Learning rate")).to_contain_text("0.03")
    replayed = [dict(series["data"]) for series in get_chart_options(page, ".loss")["series"][:4]]
    steps = sorted(curves[0].keys() & replayed[0].keys())
    assert steps[-1] > change_step
    assert [[each[step] for step in steps] for each in replayed] == [[each[step] for step in steps] for each in curves]


def test_pins_keep_their_runs_and_invalid_width_is_shown_at_field(open_playground):
    page = open_playground()
    pins = page.locator(".pin:visible")
    expect(page.locator(".counter")).to_have_text("Step 0")
    expect(get_button(page, "Pin")).to_be_disabled()
    get_button(page, "Play").click()
    page.get_by_label("Units in each hidden layer").fill("300")
    expect(page.get_by_role("alert")).to_have_text("Give up to 6 sizes from 1 to 256. The network still has 16, 16.")
    get_button(page, "Pin").dblclick()
    expect(pins).to_contain_text("Pin 1: validation RMSE")
    pause_at_step(page, get_step(page) + 10)  # neither the invalid width nor the pin has stopped the run
    assert pins.count() == 1

    step, score = get_step(page), page.inner_text(".score").splitlines()[1]
    get_button(page, "Pin").click()
    expect(pins.last).to_contain_text(f"Pin 2: {score} at step {step:,}")
    assert get_step(page) == step
    get_button(page, "Reset").click()
    expect(page.locator(".counter")).to_have_text("Step 0")
    select_option(page, "Learning rate", "0.1")
    get_button(page, "Remove pin 1").click()
    expect(pins).to_have_text([re.compile(rf"Pin 2: {score} at step {step:,}; learning rate 0\.01")])
    get_button(page, "Export").click()
    page.get_by_role("radio", name="Pin 2").click()
    expect(page.locator(".script")).to_contain_text(f"step_count, batch_size = {step}, 64")


def test_preset_link_shows_both_curves_and_its_caption_ends_with_it(open_playground):
    page = open_playground("?preset=feature-scaling")
    pause_at_step(page, 20)
    expect(page.locator(".info")).to_contain_text("Run B's features are not normalised")
    chart = get_chart_options(page, ".loss")
    losses = [loss for series in chart["series"] for _, loss in series["data"]]
    assert chart["yAxis"][0]["min"] <= min(losses) < max(losses) / 10 < max(losses) <= chart["yAxis"][0]["max"]
    get_button(page, "Run B").click()
    expect(page.locator(".gradients")).to_contain_text("Gradient norms of run B")
    step = get_step(page)
    get_button(page, "Remove B").click()
    expect(page.locator(".score")).to_have_count(1)
    expect(page.locator(".info")).to_contain_text("Paused")
    assert get_step(page) == step


def test_digits_learn_after_adagrad_preset_and_pad_classifies(open_playground):
    page = open_playground("?data=upload")
    expect(page.locator(".info")).to_contain_text("Upload a file")
    select_option(page, "Preset experiment", "AdaGrad vs Adam")
    pause_at_step(page, 1)
    page.evaluate("""window.messages = []; const info = document.querySelector(".info");
        new MutationObserver(() => messages.push(info.textContent))
            .observe(info, { childList: true, characterData: true, subtree: true })""")
    select_option(page, "Dataset", "Handwritten digits")
    expect(page.locator(".digit-pad")).to_be_visible()
    expect(page.locator(".counter")).to_have_text("Step 0")
    assert page.evaluate("messages") == [
        "Preparing the network for Handwritten digits…",
        "Press Play to train the network.",
    ]
    expect(page.locator(".baseline")).to_have_text(re.compile(r"linear baseline: 0\.\d"))
    train_to_step(page, 400)
    assert get_score(page) > 85  # AdaGrad at this learning rate reaches 70 %

    pad = page.locator(".digit-pad").bounding_box()
    for digit, points in {"7": [(0.25, 0.2), (0.75, 0.2), (0.45, 0.85)], "1": [(0.52, 0.15), (0.48, 0.85)]}.items():
        get_button(page, "Clear").click()
        expect(page.locator(".prediction")).to_have_text("Draw on the pad.")
        for index, (x, y) in enumerate(points):
            page.mouse.move(pad["x"] + x * pad["width"], pad["y"] + y * pad["height"], steps=2)
            if index == 0:
                page.mouse.down()
        page.mouse.up()
        expect(page.locator(".prediction")).to_have_text(f"Prediction: {digit}")
    assert page.evaluate(f"{HAS_INK_SCRIPT}('.digit-pad')")
    get_button(page, "Example").click()
    expect(page.locator(".prediction")).to_contain_text("Prediction for the example")
    assert not page.evaluate(f"{HAS_INK_SCRIPT}('.digit-pad')")


def test_upload_survives_refused_file_escapes_html_and_exports(open_playground, run_cli, tmp_path, monkeypatch, capsys):
    html_column, target, rng = "<img src=x onerror=alert(1)>", "<b>y</b>", np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(600, 4)), columns=[html_column, *"bcd"])
    frame[target] = (2 * frame[html_column] - frame.b).round().clip(-4, 4).astype(int)
    frame.loc[::40, "b"] = -999
    frame.to_csv(tmp_path / "table.csv", index=False, sep=";", decimal=",")
    page = open_playground("?data=upload")
    units = page.locator(".unit span")
    expect(page.locator(".upload")).to_be_visible()
    page.set_input_files("input[type=file]", tmp_path / "table.csv")
    expect(units).to_have_text([html_column, *"bcd", *map(str, range(-4, 5))])

    upload_file(page, "table.csv", RAGGED_CSV)
    expect(page.locator(".warning:visible")).to_contain_text(re.compile("table.csv, line 4.*still shows table.csv"))
    select_option(page, "Task", "Regression")  # which reads the first file again
    select_option(page, "Ignored columns", "d")
    page.get_by_label("Missing-value codes").fill("none")
    expect(page.get_by_role("alert")).to_contain_text("Give numbers")
    page.get_by_label("Missing-value codes").fill("-999")
    expect(units).to_have_text([html_column, "b", "c", "b is missing", target])
    select_option(page, re.compile("Column"), html_column)
    upload_file(page, "other.csv", b"a,y\n1,2\n")
    expect(page.locator(".warning:visible")).to_contain_text(f"still shows table.csv, predicting {target}")
    train_to_step(page, 100, steps_per_frame=10)

    get_button(page, "Export").click()
    expect(page.get_by_role("radio")).to_have_accessible_name(re.compile("This run: table.csv, predicting <b>y"))
    with zipfile.ZipFile(download_file(page, "Download model", tmp_path / "model.zip")) as archive:
        archive.extractall(tmp_path)
    assert page.locator("b, img[src=x]").count() == 0
    output = run_cli("predict", tmp_path / "model", tmp_path / "table.csv").out
    assert pd.read_csv(io.StringIO(output)).prediction.corr(frame[target]) > 0.95
    recipe = load_recipe(download_file(page, "Download recipe", tmp_path / "recipe.toml"))
    assert (recipe.steps, recipe.gaps, recipe.inputs["d"]) == (get_step(page), [-999], ["ignore"])
    monkeypatch.chdir(tmp_path)
    exec(download_file(page, "Download code", tmp_path / "script.py").read_text(encoding="utf-8"), {})
    assert parse_metrics(capsys.readouterr().out) == {"validation RMSE": pytest.approx(get_score(page), rel=0.02)}


@pytest.fixture
def firefox(tmp_path):
    """Playwright cannot drive a stock Firefox ESR, so this uses Mozilla's own protocol."""
    if not (executable := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("there is no firefox on the path")
    (profile := tmp_path / "profile").mkdir()
    (profile / "user.js").write_text('user_pref("marionette.port", 0);\nuser_pref("network.dns.disabled", true);\n')
    command = [executable, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port_file = profile / "MarionetteActivePort"
            port = Wait(None, TIMEOUT_SECONDS, ignored_exceptions=OSError).until(lambda _: port_file.read_text())
            (driver := Marionette(port=int(port))).start_session()
            driver.set_window_rect(width=1366, height=800)
            yield driver
            driver.delete_session()
        finally:
            process.terminate()


def test_main_uses_in_firefox(server, firefox):
    errors = (NoSuchElementException, StaleElementException, ElementClickInterceptedException)
    wait_until = Wait(firefox, TIMEOUT_SECONDS, ignored_exceptions=errors).until

    def find_element(selector):
        return wait_until(lambda _: firefox.find_element(By.CSS_SELECTOR, selector))

    def click_button(text):
        wait_until(lambda _: firefox.find_element(By.XPATH, f"//button[.//*[text()='{text}']]").click() or True)

    def wait_for_text(selector, text):
        wait_until(lambda _: text in firefox.find_element(By.CSS_SELECTOR, selector).text)

    def wait_for_script(script):
        wait_until(lambda _: firefox.execute_script(f"return {script}"))

    firefox.navigate(f"{server.url}?rate=10")
    wait_for_text(".counter", "Step 0")
    click_button("Play")
    wait_for_text(".messages", "Training diverged")
    click_button("Restart with learning rate 0.01")
    wait_for_text(".score", "learning rate 0.01")
    wait_for_script(f"{STEP_SCRIPT} >= 20")
    click_button("Pause")
    wait_for_text(".info", "Paused")
    assert parse_metrics(find_element(".score").text)["validation RMSE"] < 116  # that of the mean
    for selector in (".diagram canvas", ".loss canvas", ".gradients canvas"):
        wait_for_script(f"{HAS_INK_SCRIPT}('{selector}')")
    find_element("[aria-label='Layer 1, unit 2']").click()
    wait_for_text(".unit-caption", "Layer 1, unit 2")
    click_button("Export")
    wait_for_text(".script", "model.fit(")

    firefox.navigate(f"{server.url}?data=digits&hidden=36&activation=relu&rate=0.001")
    pad, pointer = find_element(".digit-pad"), firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
    pointer.pointer_move(0, -30, origin=pad).pointer_down().pointer_move(0, 30, origin=pad).pointer_up().perform()
    wait_for_text(".prediction", "Prediction: ")


@pytest.mark.parametrize(
    ("path", "headers", "expected_status"),
    [
        ("/", {"Host": "other.example"}, 403),
        ("/_nicegui_ws/socket.io/?EIO=4&transport=polling", {"Origin": "http://other.example"}, 403),
        ("/_nicegui_ws/socket.io/?EIO=4&transport=websocket", {"Origin": "null"} | WEBSOCKET_HEADERS, 403),
        ("/?hidden=100000", {}, 400),
        ("/?preset=absent", {}, 400),
        ("/?hidden=", {}, 200),
    ],
)
def test_server_validates_host_origin_and_query(server, path, headers, expected_status):
    url = urlsplit(server.url)
    connection = http.client.HTTPConnection(url.netloc)
    connection.request("GET", path, headers=headers)
    assert (url.hostname, connection.getresponse().status) == ("127.0.0.1", expected_status)
    connection.close()


def test_port_in_use_is_rejected(run_failing_cli):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert "is in use; choose another with --port" in run_failing_cli("play", "--port", listener.getsockname()[1])


def test_sigterm_removes_uploads(server, open_playground):
    """This is the last test, so that no second server is needed."""
    page = open_playground("?data=upload")
    expect(page.locator(".upload")).to_be_visible()
    upload_file(page, "table.csv", b"a,y\n1,2\n")  # readable, so it is kept, but too short to train on
    expect(page.locator(".warning:visible")).to_contain_text("Error")
    assert len(list(server.temporary_directory.rglob("table.csv"))) == 1
    stop_server(server, signal.SIGTERM)
    assert list(server.temporary_directory.rglob("table.csv")) == []
