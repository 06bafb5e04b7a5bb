import gzip
import lzma
from pathlib import Path

import pytest

from denselab.io.files import is_image_file
from denselab.io.tables import read_table
from denselab.utils.errors import InputError


@pytest.mark.parametrize(("name", "compress"), [("t.csv.gz", gzip.compress), ("t.csv.xz", lzma.compress)])
def test_decompresses_file(read_content, name, compress):
    content = compress(b"size,kind\n1.5,flat\n-3,NA\n")
    assert read_content(content, name).frame.to_dict("list") == {"size": [1.5, -3], "kind": ["flat", "NA"]}
    with pytest.raises(InputError, match="damaged"):
        read_content(content[:-9], name)


def test_rejects_directory_and_missing_path(tmp_path):
    with pytest.raises(InputError, match="is a directory"):
        read_table(tmp_path)
    with pytest.raises(InputError, match="does not exist"):
        read_table(tmp_path / "missing.csv")


def test_detects_image_file_by_suffix():
    assert all(is_image_file(Path(name)) for name in ["a.png", "IMG_1.JPG", "b.Jpeg", "IMG_2.HEIC"])
    assert not any(is_image_file(Path(name)) for name in ["a.csv", "png", "a.png.gz"])
