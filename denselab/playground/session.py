"""One browser tab's state. Every message, legend, link and export is derived from it.

The page calls the methods that change settings between frames, never while a worker thread is in `advance_frame`.
"""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from denselab.playground.data import Dataset, load_bundled_dataset
from denselab.playground.diagnosis import Diagnosis, diagnose_run
from denselab.playground.live_run import LiveRun, Snapshot
from denselab.playground.presets import DIGITS_SETTINGS, Preset, find_preset_name
from denselab.playground.settings import Settings
from denselab.training.backend import convert_memory_errors
from denselab.utils.errors import InputError
from denselab.utils.threads import cached

MAX_PINS = 4


class State(Enum):
    NO_DATA = auto()  # the dataset is an upload, and there is none yet
    LOADING = auto()  # the next frame builds the runs
    READY = auto()  # at step 0
    TRAINING = auto()
    PAUSED = auto()
    DIVERGED = auto()  # no run can continue
    FAILED = auto()  # the runs cannot be built or trained with these settings


@dataclass
class Session:
    settings: Settings
    comparison: Settings | None = None  # the settings of run B
    uploaded_dataset: Dataset | None = None
    loading_file: str = ""  # the name of an upload that is being read
    upload_error: str = ""  # why the latest upload was refused; `uploaded_dataset` is then an earlier one
    is_playing: bool = False
    steps_per_frame: int = 3
    pending_steps: int = 0  # requested with the Step button
    runs: list[LiveRun] = field(default_factory=list)  # run A, then the comparison run if there is one
    diagnoses: list[Diagnosis | None] = field(default_factory=list)  # of each run
    pins: dict[int, Snapshot] = field(default_factory=dict)  # by their numbers, from 1
    error: str = ""
    _needs_restart: bool = True

    @property
    def state(self) -> State:
        if self.error:
            return State.FAILED
        if self.settings.data == "upload" and self.uploaded_dataset is None:
            return State.NO_DATA
        if self._needs_restart:
            return State.LOADING
        if all(run.is_stopped for run in self.runs):
            return State.DIVERGED
        return State.TRAINING if self.is_playing else State.PAUSED if self.step else State.READY

    @property
    def has_work(self) -> bool:
        """Whether `advance_frame` would build or train the runs."""
        return self.state in (State.LOADING, State.TRAINING) or self.pending_steps > 0

    @property
    def step(self) -> int:
        return 0 if self._needs_restart else max(run.step for run in self.runs)

    @property
    def rate(self) -> float:
        """The current learning rate of run A."""
        return self.settings.rate if self._needs_restart else self.runs[0].rate

    @property
    def dataset(self) -> Dataset | None:
        """The selected dataset, with its whole training set. The first access loads it."""
        return self.uploaded_dataset if self.settings.data == "upload" else load_bundled_dataset(self.settings.data)

    @property
    def preset_name(self) -> str | None:
        return find_preset_name(self.settings, self.comparison)

    @property
    def can_pin(self) -> bool:
        if not self.step or len(self.pins) == MAX_PINS:
            return False
        return all(pin.model is not self.runs[0].model for pin in self.pins.values())

    def change_settings(self, **changes: Any) -> None:
        """Change run A. A learning rate is added to its history; anything else restarts the runs."""
        if changes.keys() == {"rate"} and not self._needs_restart:
            run, diagnosis = self.runs[0], self.diagnoses[0]
            if not (diagnosis and diagnosis.needs_restart):
                self.settings = run.settings = self.settings.change_rate(run.step, changes["rate"])
                return
        self.restart_runs()
        self.settings = self.settings.replace_fields(**changes)

    def select_dataset(self, name: str) -> None:
        """Keep the hyperparameters, unless they belong to a preset or the new dataset needs its own."""
        current = Settings() if self.preset_name else self.settings.change_rate(0, self.rate)
        base = DIGITS_SETTINGS if name == "digits" else current
        self._start_runs(base.replace_fields(data=name, columns={}, rows=None, noise=0), None)

    def set_upload(self, dataset: Dataset) -> None:
        self.uploaded_dataset = dataset
        if self.settings.data == "upload":  # the user may have selected another dataset while the file was read
            self.restart_runs()

    def set_upload_status(self, loading_file: str = "", error: str = "") -> None:
        self.loading_file, self.upload_error = loading_file, error

    def toggle_playing(self) -> None:
        self.is_playing, self.pending_steps = not self.is_playing, 0

    def request_step(self) -> None:
        self.is_playing, self.pending_steps = False, self.pending_steps + 1

    def start_preset(self, preset: Preset) -> None:
        self._start_runs(preset.settings, preset.comparison)
        self.is_playing, self.steps_per_frame = True, preset.steps_per_frame

    def restart_runs(self) -> None:
        """Return to the initial weights. Run A keeps its current learning rate, and starts a new history."""
        self._start_runs(self.settings.change_rate(0, self.rate), self.comparison)

    def toggle_comparison(self) -> None:
        if self.comparison:
            self.comparison, self.runs, self.diagnoses = None, self.runs[:1], self.diagnoses[:1]
        else:
            self.restart_runs()
            self.comparison = self.settings

    def get_diagnosis(self, run_index: int) -> Diagnosis | None:
        return self.diagnoses[run_index] if run_index < len(self.diagnoses) else None

    def apply_remedy(self, run_index: int) -> None:
        """Restart with the settings that the run's diagnosis recommends."""
        if not (diagnosis := self.get_diagnosis(run_index)):
            return
        self.restart_runs()
        if run_index == 0:
            self.settings = self.settings.replace_fields(**diagnosis.remedy)
        elif self.comparison:
            self.comparison = self.comparison.replace_fields(**diagnosis.remedy, schedule=())
        self.is_playing = True

    def pin_run(self) -> None:
        if self.can_pin:
            self.pins[min(set(range(1, MAX_PINS + 1)) - self.pins.keys())] = self.runs[0].take_snapshot()

    def remove_pin(self, number: int) -> None:
        self.pins.pop(number, None)

    def advance_frame(self) -> bool:
        """Build the runs, or train them for one frame. Return whether they changed."""
        if self.state in (State.NO_DATA, State.FAILED):
            self.runs, self.pending_steps = [], 0
            return False
        try:
            with convert_memory_errors():
                has_changed = self._build_runs() if self._needs_restart else self._train_runs()
        except (InputError, MemoryError) as error:
            self.error, self._needs_restart = str(error) or "out of memory; use smaller layers", True
            self.runs, self.diagnoses = [], []
            return False
        if has_changed:
            self.diagnoses = list(map(diagnose_run, self.runs, self.diagnoses, strict=True))
        return has_changed

    def _start_runs(self, settings: Settings, comparison: Settings | None) -> None:
        self.settings, self.comparison, self._needs_restart, self.error = settings, comparison, True, ""
        self.diagnoses = []

    def _build_runs(self) -> bool:
        dataset, previous_run = self.dataset, next(iter(self.runs), None)
        requested = filter(None, (self.settings, self.comparison))
        self.runs = [LiveRun(_sample_dataset(dataset, each.rows, each.noise), each, previous_run) for each in requested]
        self.diagnoses, self._needs_restart = [None] * len(self.runs), False
        return True

    def _train_runs(self) -> bool:
        active_runs = [run for run in self.runs if not run.is_stopped]
        requested_count = self.steps_per_frame if self.is_playing else self.pending_steps
        step_count = min([requested_count, *(run.max_steps_per_frame for run in active_runs)])  # the same for both runs
        self.pending_steps = max(self.pending_steps - step_count, 0)
        for run in active_runs if step_count else ():
            run.train_steps(step_count)
        return bool(step_count and active_runs)


_sample_dataset = cached(4)(Dataset.sample_training_set)  # so that a restart reuses the encoding and the baseline
