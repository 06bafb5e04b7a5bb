"""The panel of dataset and hyperparameter controls."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from nicegui import events, ui

from denselab.playground.charts import build_histogram
from denselab.playground.data import DATASET_TITLES, Dataset
from denselab.playground.session import Session, State
from denselab.playground.settings import MAX_LAYERS, MAX_UNITS, Settings
from denselab.playground.upload import UploadControls
from denselab.playground.widgets import FIELD_PROPS, Submit, add_chart, add_dropdown, apply_updates
from denselab.preprocessing.normalisers import NormaliserChain
from denselab.report.wording import OPTIMISER_NAMES
from denselab.utils.errors import InputError

ALL_COLUMNS, ALL_ROWS = "", 0
NORMALISER_NAMES = {"none": "None", "linear": "Linear", "zscore": "Z-score", "log": "Log", "clip": "Clip"}
ACTIVATION_NAMES = {"relu": "ReLU", "tanh": "Tanh", "sigmoid": "Sigmoid", "silu": "SiLU", "linear": "None"}
DROPDOWNS: dict[str, tuple[str, dict[Any, str]]] = {  # the label and options of each setting
    "rows": ("Training rows", {ALL_ROWS: "All"} | {count: str(count) for count in (20, 50, 100, 200, 1000, 5000)}),
    "noise": ("Label noise", {fraction: f"{100 * fraction:g} %" for fraction in (0, 0.1, 0.2, 0.3, 0.5)}),
    "activation": ("Activation", ACTIVATION_NAMES),
    "initialiser": ("Initial weights", {"glorot": "Random", "zeros": "Zeros"}),
    "optimiser": ("Optimiser", {key: name for key, name in OPTIMISER_NAMES.items() if key != "adamw"}),
    "rate": ("Learning rate", {rate: f"{rate:g}" for rate in (0.0001, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10)}),
    "dropout": ("Dropout rate", {rate: f"{rate:g}" for rate in (0, 0.1, 0.2, 0.5)}),
    "l2": ("L2 (lambda)", {strength: f"{strength:g}" for strength in (0, 0.1, 1, 10, 100)}),
    "batch": ("Batch size", {size: str(size) for size in (1, 8, 32, 64, 128, 512)}),
}


class Controls:
    def __init__(self, session: Session, submit: Submit, upload_directory: Path) -> None:
        self.session, self._submit, self._is_refreshing = session, submit, False
        self._shown_sizes: tuple[int, ...] | None = None  # the last valid content of the layers field
        self._histogram_key: object = None
        self.dropdowns = dict[str, ui.select]()

        self.dataset = add_dropdown(
            "Dataset", DATASET_TITLES, lambda event: self._emit(session.select_dataset, event.value)
        )
        with ui.element("div").classes("contents") as self.upload_section:
            UploadControls(session, submit, upload_directory)
        self._add_dropdowns("rows", "noise")
        self.hidden = ui.input("Units in each hidden layer", placeholder="none: a linear model")
        self.hidden.props(f"{FIELD_PROPS} stack-label debounce=350 hide-bottom-space no-error-icon")
        self.hidden.without_auto_validation().on_value_change(self._handle_layer_sizes)
        with self.hidden.add_slot("append"):
            self.remove_button = self._add_depth_button("remove", "Remove a layer", -1)
            self.add_button = self._add_depth_button("add", "Add a layer", 1)
        self._add_dropdowns("activation", "initialiser", "optimiser", "rate", "dropout", "l2", "batch")
        with ui.element("div").classes("two-columns") as self.normaliser_section:
            self.column = add_dropdown("Column", {ALL_COLUMNS: "All"}, lambda: self._emit(lambda: None), ALL_COLUMNS)
            self.normaliser = add_dropdown("Normaliser", NORMALISER_NAMES, self._select_normaliser)
            self.raw_histogram = add_chart("The column before normalisation").classes("histogram")
            self.normalised_histogram = add_chart("The column after normalisation").classes("histogram")
            self.histogram_title = ui.label().classes("hint col-span-2")
        self.normaliser_section.visible = False

    def refresh_widgets(self) -> None:
        """Set every widget from the session, without emitting changes."""
        session, settings, self._is_refreshing = self.session, self.session.settings, True
        try:
            self.dataset.value, self.upload_section.visible = settings.data, settings.data == "upload"
            if settings.hidden != self._shown_sizes:
                self._shown_sizes, self.hidden.value = settings.hidden, ", ".join(map(str, settings.hidden))
            self.remove_button.enabled, self.add_button.enabled = (
                bool(settings.hidden),
                len(settings.hidden) < MAX_LAYERS,
            )
            if session.state is not State.LOADING:
                self._refresh_normaliser_section(session.runs[0].dataset if session.runs else None)
            values = dict(settings) | {"rate": session.rate, "rows": settings.rows or ALL_ROWS}
            for key, dropdown in self.dropdowns.items():  # a URL may give a value that is not among the options
                value, options = values[key], self._get_options(key)
                _set_dropdown(dropdown, options if value in options else options | {value: f"{value:g}"}, value)
        finally:
            self._is_refreshing = False

    def _add_dropdowns(self, *keys: str) -> None:
        with ui.element("div").classes("two-columns"):
            for key in keys:
                self.dropdowns[key] = add_dropdown(*DROPDOWNS[key], partial(self._select_option, key))

    def _add_depth_button(self, icon: str, label: str, delta: int) -> ui.button:
        def change_depth() -> None:
            sizes = self._shown_sizes or ()
            self.hidden.value = ", ".join(map(str, sizes[:-1] if delta < 0 else (*sizes, sizes[-1] if sizes else 8)))

        return ui.button(icon=icon, on_click=change_depth).props(f'flat dense round size=sm aria-label="{label}"')

    def _get_options(self, key: str) -> dict[Any, str]:
        options, is_loaded = DROPDOWNS[key][1], self.session.runs and self.session.state is not State.LOADING
        if key != "rows" or not is_loaded or not (dataset := self.session.dataset):
            return options
        row_count = len(dataset.split.sets["train"])
        return {count: text for count, text in options.items() if count < row_count} | {ALL_ROWS: f"All {row_count:,}"}

    def _refresh_normaliser_section(self, dataset: Dataset | None) -> None:
        self.normaliser_section.visible = dataset is not None and not dataset.numeric_sample.columns.empty
        if dataset is None or not self.normaliser_section.visible:
            return
        sample, settings = dataset.numeric_sample, self.session.settings
        column = self.column.value if self.column.value in sample else ALL_COLUMNS
        _set_dropdown(self.column, {ALL_COLUMNS: "All"} | {name: name for name in sample}, column)
        # If the columns' normalisers differ, select none, so that any selection emits a change.
        is_mixed = column == ALL_COLUMNS and set(settings.columns.values()) - {settings.normaliser}
        self.normaliser.value = None if is_mixed else settings.get_normaliser(column)
        if (key := (dataset, column, settings.normaliser, settings.columns)) != self._histogram_key:
            self._histogram_key = key
            # Normalisers differ most on a skewed column.
            self._draw_histograms(dataset, column or sample.skew().abs().fillna(0).idxmax())

    def _draw_histograms(self, dataset: Dataset, column: str) -> None:
        chain = dataset.get_normaliser_chain(column, self.session.settings.get_normaliser(column))
        values = dataset.numeric_sample[[column]].to_numpy()
        normalised = NormaliserChain.fit(chain, [column], values).transform(values)
        before, after = build_histogram("before", values), build_histogram("after", normalised)
        apply_updates([(self.raw_histogram, before), (self.normalised_histogram, after)])
        self.histogram_title.text = f"{column}: {', then '.join(chain) or 'not normalised'}"

    def _emit(self, command: Callable[..., None], *arguments: Any, **keywords: Any) -> None:
        if not self._is_refreshing:
            self._submit(partial(command, *arguments, **keywords))

    def _select_option(self, key: str, event: events.ValueChangeEventArguments) -> None:
        self._emit(
            self.session.change_settings, **{key: None if (key, event.value) == ("rows", ALL_ROWS) else event.value}
        )

    def _handle_layer_sizes(self, event: events.ValueChangeEventArguments) -> None:
        try:
            sizes = Settings().replace_fields(hidden=event.value or "").hidden
        except InputError:
            current = ", ".join(map(str, self._shown_sizes or ())) or "no hidden layer"
            self.hidden.error = f"Give up to {MAX_LAYERS} sizes from 1 to {MAX_UNITS}. The network still has {current}."
            return
        self.hidden.error = None
        if sizes != self._shown_sizes:
            self._shown_sizes = sizes
            self._emit(self.session.change_settings, hidden=sizes)

    def _select_normaliser(self, event: events.ValueChangeEventArguments) -> None:
        session, column = self.session, self.column.value
        if column == ALL_COLUMNS:
            self._emit(session.change_settings, normaliser=event.value, columns={})
        else:
            self._emit(lambda: session.change_settings(columns=session.settings.columns | {column: event.value}))


def _set_dropdown(dropdown: ui.select, options: dict[Any, str], value: Any) -> None:
    """`set_options` would send the widget to the browser even if nothing has changed."""
    if options != dropdown.options:
        dropdown.set_options(options, value=value)
    dropdown.value = value
