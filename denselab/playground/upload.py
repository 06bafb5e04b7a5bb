"""The controls for the user's own file, and for how it is read."""

import math
import shutil
import tempfile
from collections.abc import Awaitable
from functools import partial
from pathlib import Path

from nicegui import events, ui
from nicegui import run as workers

from denselab.io.limits import MAX_BYTES
from denselab.io.tables import read_table
from denselab.playground.data import load_uploaded_dataset
from denselab.playground.session import Session
from denselab.playground.widgets import FIELD_PROPS, Submit, add_dropdown
from denselab.preprocessing.structure import RANDOM_SPLIT
from denselab.utils.errors import InputError

TASK_NAMES = {"auto": "Automatic", "regression": "Regression", "classification": "Classification"}
SPLIT_NAMES = {"": "Automatic", RANDOM_SPLIT: "Random rows"}


class UploadControls:
    """A file or an option that is refused leaves the session's dataset as it was."""

    def __init__(self, session: Session, submit: Submit, parent_directory: Path) -> None:
        self.session, self._submit = session, submit
        self._directory = Path(tempfile.mkdtemp(dir=parent_directory))
        self._path: Path | None = None  # the file whose columns the controls list
        self._request_count = 0
        ui.context.client.on_delete(lambda: shutil.rmtree(self._directory, ignore_errors=True))

        upload = ui.upload(label="A CSV, Excel or .mat file", auto_upload=True, max_file_size=MAX_BYTES)
        upload.on_upload(self._handle_upload).props("flat bordered").classes("w-full upload")
        # The labels name the options of `denselab train` that a note or an error may recommend.
        with ui.element("div").classes("contents") as self.options:
            with ui.element("div").classes("two-columns"):
                self.target = add_dropdown("Target column", [], self._handle_option_change)
                self.task = add_dropdown("Task (--task)", TASK_NAMES, self._handle_option_change, "auto")
            self.ignored = add_dropdown(
                "Ignored columns (inputs.NAME=ignore)", [], self._handle_option_change, [], multiple=True
            ).props("stack-label")
            self.split_by = add_dropdown("Validation (--split-by)", SPLIT_NAMES, self._handle_option_change, "")
            self.missing_codes = ui.input("Missing-value codes (gaps)", on_change=self._handle_option_change)
            self.missing_codes.props(f"{FIELD_PROPS} debounce=500 hide-bottom-space no-error-icon stack-label")
            self.missing_codes.without_auto_validation()
        self.options.visible = False

    async def _handle_upload(self, event: events.UploadEventArguments) -> None:
        event.sender.reset()  # type: ignore[attr-defined]
        file_name = Path(event.file.name.replace("\\", "/")).name.strip(".")[-100:] or "table"
        path = Path(tempfile.mkdtemp(dir=self._directory), file_name)  # an earlier file may have the same name
        request = self._begin_request(path)
        try:
            await event.file.save(path)
            columns = list((await workers.io_bound(read_table, path)).frame.columns)
        except (InputError, OSError) as error:
            shutil.rmtree(path.parent)
            self._end_request(request, path, str(error))
            return
        if request != self._request_count:
            shutil.rmtree(path.parent)
            return
        previous_path, self._path = self._path, None  # without a path, the options' changes load nothing
        self.target.set_options(columns, value=columns[-1])
        self.ignored.set_options(columns, value=[])
        self.split_by.set_options(SPLIT_NAMES | {name: f"By {name}" for name in columns}, value="")
        self.task.value, self.missing_codes.value, self.options.visible, self._path = "auto", "", True, path
        await self._load_dataset(path, [])
        if previous_path:  # its dataset is in memory
            shutil.rmtree(previous_path.parent, ignore_errors=True)

    def _handle_option_change(self) -> Awaitable[None] | None:
        try:
            codes = [float(code) for code in (self.missing_codes.value or "").replace(",", " ").split()]
        except ValueError:
            codes = [math.nan]
        is_valid = all(map(math.isfinite, codes))
        self.missing_codes.error = None if is_valid else "Give numbers, such as -999, 9999."
        return self._load_dataset(self._path, codes) if self._path and is_valid else None

    async def _load_dataset(self, path: Path, missing_codes: list[float]) -> None:
        request, target = self._begin_request(path), self.target.value
        ignored_columns = [name for name in self.ignored.value if name != target]
        try:
            dataset = await workers.io_bound(
                load_uploaded_dataset,
                path,
                target,
                self.task.value,
                ignored_columns,
                missing_codes,
                self.split_by.value,
            )
        except InputError as error:
            self._end_request(request, path, str(error))
            return
        if dataset and request == self._request_count:
            self._submit(partial(self.session.set_upload, dataset))
        self._end_request(request, path)

    def _begin_request(self, path: Path) -> int:
        """Return a number that identifies this request. Only the latest one may change the session."""
        self._request_count += 1
        self._submit(partial(self.session.set_upload_status, loading_file=path.name))
        return self._request_count

    def _end_request(self, request: int, path: Path, error: str = "") -> None:
        if request == self._request_count:
            self._submit(partial(self.session.set_upload_status, error=error.replace(str(path), path.name)))
