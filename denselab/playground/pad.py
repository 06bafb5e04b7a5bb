"""The pad on which the user draws a digit for the network to classify."""

import numpy as np
import pandas as pd
from nicegui import events, ui

from denselab.images.digits import resize_to_layout
from denselab.playground import charts, images
from denselab.playground.live_run import LiveRun
from denselab.playground.widgets import Updates, add_card, add_chart, add_image, add_title, apply_updates
from denselab.preprocessing.targets import MulticlassTarget

MAX_STROKE_POINTS = 5000


class DigitPad:
    """Classifies a drawn digit. The browser (`pad.js`) draws the strokes, and sends their points."""

    def __init__(self, run: LiveRun, title: str) -> None:
        assert run.model.features.pixel_layout is not None and isinstance(run.model.target, MulticlassTarget)
        self.run, self.layout, self.class_names = run, run.model.features.pixel_layout, run.model.target.class_names
        self.pixel_columns = run.model.features.numeric.numbers
        self.digit: np.ndarray | None = None  # (side, side), from 0 to 1
        self._is_example = False
        with add_card("pad"):
            add_title(title)
            with ui.element("div").classes("pad-row"):
                self._add_canvas()
                with ui.element("div"):
                    self.input_image = add_image("The preprocessed digit", "small")
                    ui.label("Input").classes("hint")
                with ui.element("div"):
                    self.activation_image = add_image("A square for each first-layer unit's activation", "small")
                    ui.label("Layer 1").classes("hint")
            self.prediction_label = ui.label().classes("prediction").props("aria-live=polite")
            self.probability_chart = add_chart("The probability of each digit")

    def _add_canvas(self) -> None:
        canvas = ui.element("canvas").props('width=280 height=280 aria-label="A pad to draw a digit on"')
        canvas.classes("digit-pad").on("strokes", self._handle_strokes, ["detail"], throttle=0.03)
        element = f"getHtmlElement({canvas.id})"
        with ui.element("div").classes("pad-buttons"):
            clear_button, example_button = (
                ui.button(text).props("flat dense no-caps") for text in ("Clear", "Example")
            )
        clear_button.on("click", js_handler=f"() => {{ clearPad({element}); sendStrokes({element}); }}")
        example_button.on("click", self._show_example, js_handler=f"() => {{ clearPad({element}); emit(); }}")

    def _handle_strokes(self, event: events.GenericEventArguments) -> None:
        strokes = event.args["detail"]
        if sum(map(len, strokes)) <= MAX_STROKE_POINTS:
            digit = images.rasterise_strokes(strokes)
            self.digit = None if digit is None else resize_to_layout(digit, self.layout)
            self._is_example = False
            apply_updates(self.compute_updates())

    def _show_example(self) -> None:
        """Classify a random validation image, which keyboard users can do instead of drawing."""
        row = self.run.dataset.split.sets["validation"][self.pixel_columns].sample(1).to_numpy(float)
        self.digit, self._is_example = self.layout.to_images(row)[0] / self.layout.max_value, True
        apply_updates(self.compute_updates())

    def compute_updates(self) -> Updates:
        model, digit = self.run.model, self.digit
        image = np.zeros((self.layout.side, self.layout.side)) if digit is None else digit
        row = pd.DataFrame(self.layout.to_rows(image[None]), columns=self.pixel_columns)
        activations = self.run.compute_activations(model.features.transform(row))
        probabilities = np.nan_to_num(model.compute_probabilities(activations[-1])[0]) * (digit is not None)
        text = f"Prediction{' for the example' * self._is_example}: {self.class_names[probabilities.argmax()]}"
        if not probabilities.any():
            text = "Draw on the pad." if digit is None else "The network has diverged."
        return [
            (self.input_image, {"src": images.render_image(image, "gray", 0, 1)}),
            (self.activation_image, {"src": images.render_activations(activations[0][0] * (digit is not None))}),
            (self.probability_chart, charts.build_probability_chart(self.class_names, probabilities)),
            (self.prediction_label, text),
        ]
