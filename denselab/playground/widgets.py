"""The elements that several parts of the page use, and the updates that a frame applies to them."""

from collections.abc import Callable
from typing import Any

from nicegui import ui

FIELD_PROPS, BUTTON_PROPS = "dense outlined options-dense", "outline dense no-caps no-wrap"

Updates = list[tuple[ui.element, Any]]  # each element with its chart options, its text or its props
Submit = Callable[[Callable[[], object]], None]  # queues a change to the session, which runs before the next frame


def add_dropdown(
    label: str, options: Any, on_change: Callable[..., Any], value: Any = None, **keywords: Any
) -> ui.select:
    return ui.select(options, label=label, value=value, on_change=on_change, **keywords).props(FIELD_PROPS)


def add_image(description: str, classes: str = "") -> ui.element:
    element = ui.element("img").classes(classes)
    element.props["alt"] = description
    return element


def add_title(text: str = "") -> ui.label:
    return ui.label(text).classes("card-title").props("role=heading aria-level=2")


def add_card(classes: str) -> ui.element:
    return ui.element("section").classes(f"card {classes}")


def add_chart(description: str) -> ui.echart:
    element = ui.echart({}).classes("chart").props("role=img")
    element.props["aria-label"] = description
    return element


def add_legend_entry(text: str, colour: str, line_style: str = "solid") -> ui.label:
    return ui.label(text).classes("legend-entry").style(f"--line: {line_style} {colour}")


def apply_updates(updates: Updates) -> None:
    """Skip what has not changed, which the browser would otherwise draw again."""
    for element, content in updates:
        if isinstance(element, ui.echart):
            if content != element.options:
                element.options.clear()
                element.options.update(content)
        elif isinstance(element, ui.label):
            element.text = content
        elif any(element.props.get(name) != value for name, value in content.items()):
            element.props.update(content)
