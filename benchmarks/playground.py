"""The playground's frame rate and latency, in a headless Chromium that shares the same cores."""

import gc
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable

import numpy as np
import pandas as pd
import psutil
from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.measuring import REPEAT_COUNT, print_markdown_table

TRIAL_COUNT = 7
DIGITS_QUERY = "?data=digits&hidden=36&activation=relu&rate=0.001"
# Counts the animation frames in which the step counter has changed.
FRAME_RATE_SCRIPT = """seconds => new Promise(resolve => {
    const endTime = performance.now() + 1000 * seconds;
    let frameCount = 0, previousText = "";
    const pollCounter = () => {
        const text = document.querySelector(".counter").innerText;
        frameCount += text !== previousText, previousText = text;
        performance.now() < endTime ? requestAnimationFrame(pollCounter) : resolve(frameCount / seconds);
    };
    pollCounter();
})"""
# Sets window.latency to the seconds from the next event of this type until the expression's value changes.
LATENCY_SCRIPT = """([eventType, expression]) => {
    const readValue = new Function("return " + expression), initialValue = readValue();
    window.latency = new Promise(resolve => document.addEventListener(eventType, () => {
        const startTime = performance.now();
        const hasChanged = () => ![initialValue, undefined, null].includes(readValue());
        const pollValue = () =>
            hasChanged() ? resolve((performance.now() - startTime) / 1000) : setTimeout(pollValue, 2);
        pollValue();
    }, { once: true, capture: true }));
}"""


def start_training(browser: Browser, url: str) -> Page:
    page = browser.new_page(viewport={"width": 1366, "height": 720})
    page.goto(url)
    page.wait_for_selector("text=Step 0")
    page.wait_for_selector("text=/linear baseline: [0-9]/")  # fitting it takes a core for up to three seconds
    page.get_by_role("button", name="Play").click()
    page.wait_for_timeout(1000)
    return page


def measure_latency(page: Page, event_type: str, expression: str, trigger_event: Callable[[], None]) -> float:
    page.evaluate(LATENCY_SCRIPT, [event_type, expression])
    trigger_event()
    return page.evaluate("window.latency")


def measure_map_page(page: Page) -> dict[str, float]:
    frame_rate, rate_latencies = page.evaluate(FRAME_RATE_SCRIPT, 5), []
    run_label = "document.querySelector('.score').innerText.split('\\n')[0]"
    for index in range(TRIAL_COUNT):
        page.locator(".q-select", has_text="Learning rate").click()
        page.wait_for_timeout(500)
        option = page.get_by_role("option", name=("0.003", "0.01")[index % 2], exact=True)
        rate_latencies.append(measure_latency(page, "click", run_label, option.click))
        page.wait_for_timeout(500)
    # Each click gives a new network shape, which has to be compiled.
    diagram_id, button = (
        "document.querySelector('.diagram:has(.unit)')?.id",
        page.get_by_role("button", name="Add a layer"),
    )
    layer_latencies = [measure_latency(page, "click", diagram_id, button.click) for _ in range(4)]
    return {
        "frames per second, on the map": frame_rate,
        "latency of a learning rate change (s)": np.median(rate_latencies),
        "latency of a new layer (s)": np.median(layer_latencies),
    }


def measure_digits_page(page: Page) -> dict[str, float]:
    frame_rate, canvas, latencies = page.evaluate(FRAME_RATE_SCRIPT, 5), page.locator(".digit-pad"), []
    for index in range(TRIAL_COUNT):
        canvas.hover(position={"x": 20 + 12 * index, "y": 20 + 15 * index})
        latencies.append(measure_latency(page, "pointerdown", "document.querySelector('.small').src", page.mouse.down))
        page.mouse.up()
        page.wait_for_timeout(200)
    return {
        "frames per second, on digits": frame_rate,
        "latency from a stroke to a prediction (s)": np.median(latencies),
    }


def measure_memory_growth() -> dict[str, float]:
    """Every change of settings gives a new network shape."""
    from denselab.playground.session import Session
    from denselab.playground.settings import Settings

    session, megabytes = Session(Settings(data="moons"), is_playing=True), []
    for width in range(1, 201):
        session.change_settings(hidden=(width,))
        for _ in range(2):  # one frame builds the run, and the next trains it
            session.advance_frame()
        if width % 20 == 0:
            gc.collect()
        megabytes.append(psutil.Process().memory_info().rss / 1e6)
    return {
        "memory growth over the first 60 shapes (MB)": megabytes[59] - megabytes[0],
        "memory growth from 140 shapes to 200 (MB)": megabytes[-1] - megabytes[139],
    }


def measure_pages() -> dict[str, float]:
    """Start a new server, so that it has compiled nothing."""
    command = [sys.executable, "-m", "denselab", "play", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
        try:
            assert server.stdout is not None
            server_url = re.findall(r"http://\S+", server.stdout.readline())[0]
            chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            results = dict[str, float]()
            for query, measure_page in (("", measure_map_page), (DIGITS_QUERY, measure_digits_page)):
                with start_training(chromium, server_url + query) as tab:
                    results |= measure_page(tab)
        finally:
            server.send_signal(signal.SIGINT)
    return results


if __name__ == "__main__":
    medians = pd.DataFrame([measure_pages() for _ in range(REPEAT_COUNT)]).median()
    print_markdown_table("The playground during training", medians.to_frame("median"))
    print_markdown_table("Its memory", pd.Series(measure_memory_growth()).to_frame("one run"))
