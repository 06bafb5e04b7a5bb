"""One browser tab's page: its toolbar, its messages, and the timer that trains and draws each frame."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from inspect import isawaitable
from pathlib import Path

from nicegui import events, ui
from nicegui import run as workers

from denselab.playground import messages
from denselab.playground.controls import Controls
from denselab.playground.dashboard import Dashboard
from denselab.playground.export import ExportDialog
from denselab.playground.presets import PRESETS
from denselab.playground.session import MAX_PINS, Session, State
from denselab.playground.settings import build_url
from denselab.playground.widgets import BUTTON_PROPS, Updates, add_dropdown, apply_updates
from denselab.utils.threads import limit_blas_threads

FRAMES_PER_SECOND = 30
STEPS_PER_FRAME = (1, 3, 10, 30, 100, 300, 1000)


class Page:
    """Event handlers only queue commands. Each frame runs them, advances the session, and shows its state."""

    def __init__(self, session: Session, upload_directory: Path) -> None:
        self.session, self.client = session, ui.context.client
        self.dashboard: Dashboard | None = None
        self._commands = deque[Callable[[], object]]()
        self._needs_redraw, self._is_frame_in_flight, self._url = False, False, ""
        self._widgets_key: object = None
        ui.colors(primary="#005a8e")
        ui.add_css(Path(__file__).with_name("page.css").read_text(encoding="utf-8"))
        ui.add_head_html(f"<script>{Path(__file__).with_name('pad.js').read_text(encoding='utf-8')}</script>")
        self.export_dialog = ExportDialog()
        with ui.element("header").classes("toolbar"):
            ui.label("denselab").classes("brand").props("role=heading aria-level=1")
            self._add_training_controls()
            self._add_run_controls()
        with ui.element("aside").classes("panel"):
            self.controls = Controls(session, self.submit_command, upload_directory)
        with ui.element("div").classes("messages").props("aria-live=polite"):
            self._add_messages()
        self.dashboard_container = ui.element("main").classes("dashboard")
        self._show_state()
        ui.timer(1 / FRAMES_PER_SECOND, self.update_frame)

    def submit_command(self, command: Callable[[], object]) -> None:
        """Queue `command` to run before the next frame, which is then redrawn. Any thread may call this."""
        self._commands.append(command)

    async def update_frame(self) -> None:
        is_idle = not (self._commands or self._needs_redraw or self.session.has_work)
        if is_idle or not self.client.has_socket_connection:  # a closed tab stops training
            return
        if self._commands:
            while self._commands:
                if isawaitable(result := self._commands.popleft()()):
                    await result
            self._needs_redraw, self._widgets_key = True, None
            self._show_state()
        updates, _ = await asyncio.gather(workers.io_bound(self._compute_frame), self._wait_for_browser())
        if updates:
            apply_updates(updates)
            self._is_frame_in_flight = True
        elif (self.dashboard.runs if self.dashboard else []) != self.session.runs:
            with self.dashboard_container.clear():
                self.dashboard = Dashboard(self.session, self.submit_command) if self.session.runs else None
            self._needs_redraw = True
        self._needs_redraw &= self.dashboard is not None
        self._show_state()

    def _add_button(self, text: str, icon: str, command: Callable[[], object], props: str = BUTTON_PROPS) -> ui.button:
        return ui.button(text, icon=icon, on_click=lambda: self.submit_command(command)).props(props)

    def _add_training_controls(self) -> None:
        session = self.session
        self.play_button = self._add_button("Play", "play_arrow", session.toggle_playing, "unelevated no-caps no-wrap")
        self.play_button.classes("play")
        self.step_button = self._add_button("", "skip_next", session.request_step, "flat round aria-label=Step")
        self.step_button.tooltip("Train for one step")
        reset_button = self._add_button("", "replay", session.restart_runs, "flat round aria-label=Reset")
        reset_button.tooltip("Restart from the initial weights")
        self.counter = ui.label().classes("counter")
        with ui.element("label").classes("speed"):
            ui.label("Steps per frame")
            self.slider = ui.slider(min=0, max=len(STEPS_PER_FRAME) - 1).props('snap aria-label="Steps per frame"')
            self.slider.on_value_change(
                lambda event: setattr(session, "steps_per_frame", STEPS_PER_FRAME[int(event.value or 0)])
            )

    def _add_run_controls(self) -> None:
        with ui.element("nav").classes("actions"):
            titles = {name: preset.title for name, preset in PRESETS.items()}
            self.preset = add_dropdown("Preset experiment", titles, self._select_preset).classes("preset")
            self.pin_button = ui.button("Pin", icon="push_pin").props(BUTTON_PROPS)
            self.pin_button.tooltip(f"Keep run A's curve and model. There can be {MAX_PINS} pins.")
            pin_run = partial(self.submit_command, self.session.pin_run)
            self.pin_button.on("click", pin_run, js_handler="event => event.detail < 2 && emit()")  # not a double-click
            self.compare_button = self._add_button("Compare", "compare", self.session.toggle_comparison)
            self.export_button = self._add_button("Export", "download", self._export_runs)

    def _add_messages(self) -> None:
        self.warnings = list[tuple[ui.label, ui.button]]()
        self.info = ui.label().classes("info")
        with ui.element("div").classes("warning"):
            self.upload_error = ui.label()
        for run_index in range(2):
            with ui.element("div").classes("warning"):
                label = ui.label()
                button = self._add_button("", "replay", partial(self.session.apply_remedy, run_index))
            self.warnings.append((label, button))
        self.notes = ui.label().classes("notes")

    def _select_preset(self, event: events.ValueChangeEventArguments) -> None:
        if event.value and event.value != self.session.preset_name:
            self.submit_command(partial(self.session.start_preset, PRESETS[event.value]))

    async def _export_runs(self) -> None:
        self.session.is_playing = False
        await self.export_dialog.show_choices(self.session)

    async def _wait_for_browser(self) -> None:
        """Apply backpressure. Otherwise frames would queue up for a slow browser, and input latency would grow."""
        if self._is_frame_in_flight:
            self._is_frame_in_flight = False
            with suppress(TimeoutError):
                await self.client.run_javascript("0", timeout=2)

    @limit_blas_threads()
    def _compute_frame(self) -> Updates:
        has_changed = self.session.advance_frame()
        if not (self.dashboard and self.dashboard.runs == self.session.runs and (has_changed or self._needs_redraw)):
            return []
        self._needs_redraw = False
        return [*self.dashboard.compute_updates(), (self.counter, f"Step {self.session.step:,}")]

    def _show_state(self) -> None:
        """Derive the messages, the buttons, the controls and the URL from the session."""
        session, state = self.session, self.session.state
        self.info.text = messages.describe_session(session)
        self.notes.text, self.upload_error.text = messages.describe_upload(session)
        for run_index, (label, button) in enumerate(self.warnings):
            label.text, button.text = messages.describe_diagnosis(session, run_index)
        if state in (State.NO_DATA, State.LOADING, State.FAILED):
            self.counter.text = ""
        is_blocked = state in (State.NO_DATA, State.DIVERGED, State.FAILED)
        is_playing = session.is_playing and not is_blocked
        self.play_button.text, self.play_button.icon = ("Pause", "pause") if is_playing else ("Play", "play_arrow")
        self.play_button.enabled = self.step_button.enabled = not is_blocked
        self.pin_button.enabled, self.export_button.enabled = session.can_pin, bool(session.runs or session.pins)
        # A widget with a queued command already has a newer value than the session.
        if not self._commands and (key := (state, session.rate)) != self._widgets_key:
            self._widgets_key = key
            self._refresh_widgets()

    def _refresh_widgets(self) -> None:
        session = self.session
        self.compare_button.text = "Remove B" if session.comparison else "Compare"
        self.preset.value, self.slider.value = session.preset_name, STEPS_PER_FRAME.index(session.steps_per_frame)
        self.controls.refresh_widgets()
        if (url := build_url(session.settings, session.comparison)) != self._url:
            self._url = url
            ui.navigate.history.replace(url)
