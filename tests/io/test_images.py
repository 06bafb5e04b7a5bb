import struct
import zlib

import pytest
from PIL import Image

from denselab.io.images import read_rgb_image
from denselab.utils.errors import InputError

pytestmark = pytest.mark.filterwarnings("error")


def set_declared_size(png, side):
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


@pytest.mark.parametrize(
    ("corrupt_png", "message"),
    [
        (lambda png: b"", "is empty"),
        (lambda png: png[: len(png) // 2], "is damaged"),
        (lambda png: b"a,b\n1,2\n", "is not an image"),
        (lambda png: b"\0\0\0\x18ftypheic\0\0\0\0", "HEIC"),
        (lambda png: set_declared_size(png, 11_000), "limit of 120,000,000 pixels"),
        (lambda png: set_declared_size(png, 100_000), "limit of 120,000,000 pixels"),
    ],
)
def test_invalid_file_raises_one_line_error(tmp_path, corrupt_png, message):
    path = tmp_path / "digit.png"
    Image.linear_gradient("L").save(path)
    path.write_bytes(corrupt_png(path.read_bytes()))
    with pytest.raises(InputError, match=rf"^.*digit\.png .*{message}.*; .+$"):
        read_rgb_image(path)
