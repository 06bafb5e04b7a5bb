"""The sentences that describe a session's state and its runs."""

from denselab.playground.data import DATASET_TITLES
from denselab.playground.live_run import LiveRun, Snapshot
from denselab.playground.presets import PRESETS
from denselab.playground.session import Session, State
from denselab.playground.settings import Settings
from denselab.report.wording import OPTIMISER_NAMES
from denselab.utils.text import format_list

_STATE_MESSAGES = {
    State.NO_DATA: "Upload a file, or select another dataset.",
    State.READY: "Press Play to train the network.",
    State.TRAINING: "Training. A new learning rate applies from the current step; any other change restarts the run.",
    State.PAUSED: "Paused. Press Play to continue, or pin the run to keep it before you change a setting.",
    State.DIVERGED: "Training has stopped, because the loss diverged.",
}


def describe_session(session: Session) -> str:
    if (state := session.state) is State.FAILED:
        return f"Error: {session.error}"
    if session.loading_file and session.settings.data == "upload":
        return f"Reading {session.loading_file}…"
    if state is State.LOADING:
        upload = session.uploaded_dataset if session.settings.data == "upload" else None
        return f"Preparing the network for {upload.title if upload else DATASET_TITLES[session.settings.data]}…"
    if session.preset_name:
        return PRESETS[session.preset_name].description
    if session.comparison and state not in (State.NO_DATA, State.DIVERGED):
        return "The controls change run A, and run B keeps its settings. Both runs use the same seed."
    return _STATE_MESSAGES[state]


def describe_upload(session: Session) -> tuple[str, str]:
    """Return the notes on how the uploaded table was read, and the reason why a later one was refused."""
    if session.settings.data != "upload":
        return "", ""
    upload, error = session.uploaded_dataset, session.upload_error and f"Error: {session.upload_error}."
    if upload is None:
        return "", error
    return " ".join(upload.notes), error and f"{error} The page still shows {upload.title}."


def describe_diagnosis(session: Session, run_index: int) -> tuple[str, str]:
    """Return the run's warning, and the label of the button that applies its remedy."""
    if not (diagnosis := session.get_diagnosis(run_index)):
        return "", ""
    return f"Run {'AB'[run_index]}: " * (len(session.runs) > 1) + diagnosis.message, diagnosis.remedy_label


def describe_snapshot(snapshot: Snapshot) -> str:
    settings = snapshot.settings
    others = settings.describe_differences(Settings(), exclude=("data", "optimiser", "rate"))
    result = f"{snapshot.score} at step {snapshot.step:,}" if snapshot.step else "untrained"
    return f"{snapshot.dataset.title}; {', '.join([describe_optimiser(settings), *others])}; {result}"


def describe_export_limits(snapshot: Snapshot) -> str:
    """Return a sentence on the settings that the script has, but a recipe cannot express."""
    settings = snapshot.settings
    omitted = {
        "the changes of learning rate": settings.schedule,
        "the number of training rows": settings.rows,
        "the label noise": settings.noise,
    }
    names = [name for name, value in omitted.items() if value]
    return f"Unlike the script, it omits {format_list(names)}." if names else ""


def describe_optimiser(settings: Settings) -> str:
    return f"{OPTIMISER_NAMES[settings.optimiser]}, learning rate {settings.describe_rates()}"


def describe_run(session: Session, run_index: int) -> str:
    """Return the run's settings, as far as they differ from the other run's, and its score on a second line."""
    run, other_run = session.runs[run_index], session.runs[-1 - run_index]
    differences = run.settings.describe_differences(other_run.settings, exclude=("optimiser", "rate"))
    prefix = f"{'AB'[run_index]}: " if len(session.runs) > 1 else ""
    return f"{prefix}{', '.join([describe_optimiser(run.settings), *differences])}\n{run.score}"


def describe_pin(number: int, pin: Snapshot, run: LiveRun) -> str:
    """Return the pin's score, and how it differs from `run`."""
    texts = pin.settings.describe_differences(run.settings, exclude=("data",))
    texts = [pin.dataset.title] if pin.dataset.title != run.dataset.title else texts
    if not texts and pin.dataset is not run.dataset and run.dataset.file_name:
        texts = ["an earlier reading of the file"]
    return f"Pin {number}: {pin.score} at step {pin.step:,}; {', '.join(texts) or 'same settings'}"
