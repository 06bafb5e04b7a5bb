import pytest

from denselab.io.tables import read_table


@pytest.fixture
def read_content(tmp_path):
    """A function that writes text or bytes to a file, and returns its `ParsedTable`."""

    def write_and_read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return write_and_read
