"""The cards that change in each frame: the network, its predictions, the loss curves and the gradient norms."""

from collections.abc import Callable
from functools import partial
from itertools import cycle

import numpy as np
from nicegui import ui

from denselab.model.metrics import get_metric
from denselab.playground import charts, images, messages, network
from denselab.playground.pad import DigitPad
from denselab.playground.session import MAX_PINS, Session, State
from denselab.playground.widgets import Submit, Updates, add_card, add_chart, add_image, add_legend_entry, add_title
from denselab.preprocessing.targets import MulticlassTarget, RegressionTarget
from denselab.recipes.task import Task
from denselab.utils.text import format_number

LOSS_CHART_INTERVAL, GRADIENT_CHART_INTERVAL = 3, 6  # in frames


class Dashboard:
    """Built for the session's current runs, and rebuilt when they restart. Any thread may call `compute_updates`."""

    def __init__(self, session: Session, submit: Submit) -> None:
        self.session, self.runs, self._submit = session, session.runs, submit
        self._run_index, self._frame_count = 0, 0  # the diagram and the gradient norms show one run at a time
        self._selected_unit: network.Unit | None = None
        self._linear_loss = self.runs[0].dataset.linear_loss
        self._linear_loss.add_done_callback(lambda _: submit(lambda: None))  # redraws a paused page
        model = self.runs[0].model
        self.grids = list(map(images.FeatureGrid, self.runs)) if self.runs[0].dataset.is_two_dimensional else []
        layout = model.features.pixel_layout
        with add_card("network"):
            self._add_network_card()
        with ui.element("div").classes("stack outputs"):
            with add_card("predictions"):
                self._add_predictions_card()
            classifies_digits = layout and layout.is_handwriting and model.task is Task.MULTICLASS
            title = "Draw a digit" + " for run A" * (len(self.runs) > 1)
            self.pad = DigitPad(self.runs[0], title) if classifies_digits else None
        with ui.element("div").classes("stack curves"):
            with add_card("loss"):
                self._add_loss_card()
            self.gradient_card = add_card("gradients")
        self._select_run(0)

    def compute_updates(self) -> Updates:
        """The charts cost the browser most, so during training the slowly changing curves are drawn less often."""
        self._frame_count += 1
        run, is_training = self.runs[self._run_index], self.session.state is State.TRAINING
        updates = self._compute_network_updates() + self._compute_label_updates()
        if not is_training or self._frame_count % LOSS_CHART_INTERVAL == 0:
            updates.append(
                (self.loss_chart, charts.build_loss_chart(self.runs, self.session.pins, self._get_linear_loss()))
            )
        if not is_training or self._frame_count % GRADIENT_CHART_INTERVAL == 1:
            updates.append((self.gradient_chart, charts.build_gradient_chart(run)))
        return updates + (self.pad.compute_updates() if self.pad else [])

    def _add_network_card(self) -> None:
        with ui.element("div").classes("card-header"):
            add_title("Network")
            if len(self.runs) > 1:
                toggle = ui.toggle({0: "Run A", 1: "Run B"}, value=0).props("dense no-caps unelevated")
                toggle.on_value_change(lambda event: self._submit(partial(self._select_run, event.value)))
        self.diagram_container = ui.element("div").classes("contents")
        lines = "Red is positive and blue negative; a thicker line is a larger weight."
        ui.label(f"{network.describe_tiles(self.runs[0])} {lines} Point at a unit to see its output.").classes("hint")

    def _select_run(self, run_index: int) -> None:
        self._run_index, self._selected_unit = run_index, None
        with self.diagram_container.clear():
            self.diagram = network.NetworkDiagram(
                lambda unit: self._submit(partial(self._select_unit, run_index, unit))
            )
        # On a phone, the map of a tapped unit may be off the screen.
        view = f"document.querySelectorAll('.run-view')[{run_index}]"
        self.diagram.on("click", js_handler=f"() => {view}.scrollIntoView({{ block: 'nearest' }})")
        with self.gradient_card.clear():
            add_title(f"Gradient norms{f' of run {"AB"[run_index]}' * (len(self.runs) > 1)}")
            self.gradient_chart = add_chart("The gradient norm of each layer's weights against steps")
            *hidden_colours, output_colour = charts.get_layer_colours(len(self.runs[run_index].model.networks[0]))
            with ui.element("div").classes("legend"):
                for number, colour in enumerate(hidden_colours, 1):
                    add_legend_entry(f"layer {number}", colour)
                add_legend_entry("output", output_colour)
            self.zero_gradient_label = ui.label().classes("hint")

    def _select_unit(self, run_index: int, unit: network.Unit | None) -> None:
        if run_index == self._run_index:
            self._selected_unit = unit

    def _add_predictions_card(self) -> None:
        add_title("Predictions" if self.grids else "Predictions on the validation set")
        self.score_labels, self.unit_labels = list[ui.label](), list[ui.label]()
        self.prediction_views, self.unit_charts = list[ui.element](), list[ui.echart]()
        for index, colour in enumerate(charts.get_run_colours(self.runs)):
            with ui.element("div").classes("run-view"):
                self.score_labels.append(ui.label().classes("score").style(f"border-color: {colour}"))
                with ui.element("div").classes("map" if self.grids else "plot"):
                    self.unit_labels.append(ui.label().classes("unit-caption"))
                    self.prediction_views.append(self._add_map(index) if self.grids else add_chart("Predictions"))
                    if not self.grids:
                        self.unit_charts.append(add_chart("The selected unit's output").classes("unit-chart"))
        if self.grids:
            self._add_map_legend()

    def _add_map(self, index: int) -> ui.element:
        grid, dataset = self.grids[index], self.runs[index].dataset
        for axis, name, unit in zip("xy", dataset.numeric_sample, dataset.axis_units, strict=True):
            with ui.element("div").classes(f"axis {axis}"):
                ui.label(format_number(grid.minima[name], 3))
                ui.label(f"{name} ({unit})" if unit else name)
                ui.label(format_number(grid.maxima[name], 3))
        view = add_image("The prediction at each point", "layer")
        add_image("The training set", "layer points").props["src"] = grid.render_training_points()
        return view

    def _add_map_legend(self) -> None:
        grid, target = self.grids[0], self.runs[0].model.target
        with ui.element("div").classes("legend"):
            if grid.colormap == images.CLASS_COLORMAP and isinstance(target, MulticlassTarget):
                for name, colour in zip(target.class_names[:21], cycle(images.CLASS_COLOURS)):
                    ui.label(name).classes("swatch").style(f"border-color: {colour}")
            else:
                low, high = (format_number(limit, 3) for limit in grid.limits)
                unit = self.runs[0].dataset.target_unit
                labels = [low, f"{high} {unit}"] if isinstance(target, RegressionTarget) else target.class_names
                ui.label(labels[0])
                ui.element("div").classes("colour-bar").style["background"] = images.format_css_gradient(grid.colormap)
                ui.label(labels[-1])
        ui.label("Each point is a training row, coloured by its target.").classes("hint")

    def _add_loss_card(self) -> None:
        add_title("Loss curves")
        self.loss_chart = add_chart("Training and validation loss against steps")
        colour = charts.get_run_colours(self.runs)[0] if len(self.runs) == 1 else "#55606e"
        with ui.element("div").classes("legend"):
            add_legend_entry("validation", colour)
            add_legend_entry("training", colour, "dashed")
            self.baseline_label = add_legend_entry("", charts.BASELINE_COLOUR, "dotted").classes("baseline")
        self.pin_labels = dict[int, ui.label]()
        for number in range(1, MAX_PINS + 1):
            with ui.element("div").classes("pin"):
                self.pin_labels[number] = add_legend_entry("", charts.PIN_COLOURS[number - 1])
                remove_pin: Callable[[], None] = partial(self._submit, partial(self.session.remove_pin, number))
                ui.button(icon="close", on_click=remove_pin).props(
                    f'flat dense round size=xs aria-label="Remove pin {number}"'
                )

    def _get_linear_loss(self) -> float | None:
        future = self._linear_loss
        return future.result() if future.done() and not future.exception() else None

    def _compute_label_updates(self) -> Updates:
        run, pins, linear_loss = self.runs[0], self.session.pins, self._get_linear_loss()
        baseline = "not available" if self._linear_loss.done() else "fitting…"
        baseline = baseline if linear_loss is None else get_metric(run.model.task.loss_metric).format_value(linear_loss)
        zero_count = self.runs[self._run_index].latest.gradient_norms.count(0)
        return [
            (self.baseline_label, f"linear baseline: {baseline}"),
            (self.zero_gradient_label, f"Layers with a gradient of exactly 0: {zero_count}." * bool(zero_count)),
            *((label, messages.describe_run(self.session, index)) for index, label in enumerate(self.score_labels)),
            *(
                (label, messages.describe_pin(number, pins[number], run) if number in pins else "")
                for number, label in self.pin_labels.items()
            ),
        ]

    def _compute_network_updates(self) -> Updates:
        updates: Updates = []
        for index, (run, view) in enumerate(zip(self.runs, self.prediction_views, strict=True)):
            unit = self._selected_unit if index == self._run_index else None
            inputs = self.grids[index].inputs if self.grids else run.evaluation_sets["validation"].inputs
            activations = run.compute_activations(inputs) if self.grids else run.activations["validation"]
            outputs = network.compute_unit_outputs(run, inputs, activations)
            if index == self._run_index:
                updates.append((self.diagram, network.build_diagram_props(run, outputs if self.grids else None)))
            if unit:
                updates += self._compute_unit_updates(index, unit, np.nan_to_num(outputs[unit.layer][:, unit.position]))
            elif self.grids:
                source = self.grids[index].render_predictions(run, activations[-1])
                updates += [(view, {"src": source}), (self.unit_labels[index], "")]
            else:
                updates += [(view, charts.build_prediction_chart(run)), (self.unit_labels[index], "")]
        return updates

    def _compute_unit_updates(self, index: int, unit: network.Unit, values: np.ndarray) -> Updates:
        run, label, limit = self.runs[index], self.unit_labels[index], float(np.abs(values).max()) or 1
        caption = f"{network.describe_unit(run, unit)}: {values.min():z.3g} to {values.max():z.3g}"
        if not self.grids:
            return [(label, caption), (self.unit_charts[index], charts.build_unit_chart(run, values))]
        source = images.render_image(values.reshape(images.GRID_SIZE, -1), "RdBu_r", -1.2 * limit, 1.2 * limit)
        return [(label, caption), (self.prediction_views[index], {"src": source})]
