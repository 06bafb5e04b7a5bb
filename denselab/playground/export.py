"""The Export dialog, which offers the Keras script, the recipe and the trained model of a run or a pin."""

import io
import zipfile
from dataclasses import replace

import tomli_w
from nicegui import run as workers
from nicegui import ui

from denselab.playground.live_run import Snapshot
from denselab.playground.messages import describe_export_limits, describe_snapshot
from denselab.playground.session import Session
from denselab.recipes.recipe import Recipe
from denselab.training.export import create_model_files
from denselab.training.listing import generate_listing


def generate_script(snapshot: Snapshot) -> str:
    model, dataset = snapshot.model, snapshot.dataset
    sizes = len(model.features.feature_names), model.target.output_dim, len(dataset.split.sets["train"])
    return generate_listing(_build_recipe(snapshot), sizes, dataset.listing_source, 0, snapshot.settings.schedule)


class ExportDialog(ui.dialog):
    async def show_choices(self, session: Session) -> None:
        """Call this between frames. The dialog then holds snapshots, which later training cannot change."""
        names = ["Run A", "Run B"] if len(session.runs) > 1 else ["This run"]
        snapshots = {name: run.take_snapshot() for name, run in zip(names, session.runs, strict=False)}
        snapshots |= {f"Pin {number}": pin for number, pin in sorted(session.pins.items())}
        with self.clear(), ui.card().classes("export"):
            with ui.element("div").classes("card-header"):
                ui.label("Export").classes("text-h6")
                ui.button("Close", on_click=self.close).props("no-caps flat")
            labels = {name: f"{name}: {describe_snapshot(each)}" for name, each in snapshots.items()}
            self._choice = ui.radio(labels, value=next(iter(labels), None)).props("dense")
            self._choice.on_value_change(lambda event: self._show_snapshot(snapshots[event.value]))
            self._details = ui.element("div").classes("contents")
        self.open()
        if snapshots:
            await self._show_snapshot(snapshots[str(self._choice.value)])

    async def _show_snapshot(self, snapshot: Snapshot) -> None:
        details, name = self._details.clear(), self._choice.value
        if not snapshot.step:
            with details:
                ui.label("This run is untrained, so there is nothing to export. Press Play first.").classes("limits")
            return
        script = await workers.io_bound(generate_script, snapshot) or ""
        if details is not self._details or name != self._choice.value:  # the user has chosen another
            return
        recipe_toml = tomli_w.dumps(_build_recipe(snapshot).model_dump(exclude_defaults=True))

        async def download_model() -> None:
            ui.download.content(await workers.io_bound(_zip_model, snapshot) or b"", "model.zip")

        with details.clear():
            with ui.row().classes("gap-2"):
                ui.button("Copy code", on_click=lambda: ui.clipboard.write(script)).props("no-caps unelevated")
                for label, handler in (
                    ("Download code", lambda: ui.download.content(script, "train_network.py")),
                    ("Download recipe", lambda: ui.download.content(recipe_toml, "recipe.toml")),
                ):
                    ui.button(label, on_click=handler).props("no-caps outline")
                model_button = ui.button("Download model", on_click=download_model).props("no-caps outline")
                model_button.enabled = not snapshot.is_stopped
            ui.label("This Keras script repeats the run and prints its score. Run it where denselab is installed.")
            ui.label(script).classes("code script")
            ui.label(f"The recipe is for denselab train --recipe recipe.toml. {describe_export_limits(snapshot)}")
            ui.label(recipe_toml).classes("code")
            ui.label("To use the model, unzip it and run: denselab predict model rows.csv")


def _build_recipe(snapshot: Snapshot) -> Recipe:
    return snapshot.dataset.build_recipe(snapshot.settings, snapshot.step)


def _zip_model(snapshot: Snapshot) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in create_model_files(replace(snapshot.model, recipe=_build_recipe(snapshot))).items():
            archive.writestr(f"model/{name}", content)
    return buffer.getvalue()
