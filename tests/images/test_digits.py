"""Digit extraction from image files of many formats and lighting conditions."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps
from redraw import redraw_digit, simulate_photo
from scipy import ndimage
from sklearn.neighbors import KNeighborsClassifier

from denselab.images.digits import read_digit, read_image_row
from denselab.images.layout import PixelLayout, images_to_rows
from denselab.utils.errors import InputError

pytestmark = pytest.mark.filterwarnings("error")

SEVEN_STROKE = [(70, 50), (140, 50), (95, 150)]


@pytest.fixture(scope="module")
def save_and_read_digit(tmp_path_factory):
    directory = tmp_path_factory.mktemp("digits")

    def save_and_read(image, name="digit.png", **options):
        image.save(directory / name, **options)
        return read_digit(directory / name)

    return save_and_read


@pytest.fixture(scope="module")
def reference_digit(save_and_read_digit):
    return save_and_read_digit(draw_seven())


def draw_seven(foreground="black", background="white", mode="RGB", width=10, extra_strokes=()):
    image = Image.new(mode, (260, 200), background)
    for stroke in (SEVEN_STROKE, *extra_strokes):
        ImageDraw.Draw(image).line(stroke, fill=foreground, width=width, joint="curve")
    return image


def add_shadow(image):
    rgb = np.array(image, dtype=float)
    rgb[:, :110] *= 0.5
    return simulate_photo(rgb, np.random.default_rng(0))


def add_dots(image):
    for centre in [(10, 10), (60, 120), (150, 100), (240, 180)]:
        ImageDraw.Draw(image).circle(centre, 2, fill="black")
    return image


def compute_correlation(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


IMAGE_VARIANTS = {
    "light_on_dark.png": lambda: draw_seven("white", "darkgreen"),
    "yellow.png": lambda: draw_seven("yellow"),
    "blue_on_yellow.bmp": lambda: draw_seven("blue", "yellow"),
    "low_contrast.png": lambda: draw_seven("#b0b0b0", "#e0e0e0"),
    "thin_stroke.png": lambda: draw_seven(width=1),
    "thick_stroke.png": lambda: draw_seven(width=26),
    "shadow.jpg": lambda: add_shadow(draw_seven()),
    "dots.png": lambda: add_dots(draw_seven()),
    "dark_border.jpg": lambda: ImageOps.expand(draw_seven(), 30, "#403020"),
    "tight_crop.png": lambda: draw_seven().crop(ImageOps.invert(draw_seven()).getbbox()),
    "small.png": lambda: draw_seven().resize((26, 20)),
    "small_and_noisy.png": lambda: simulate_photo(np.array(draw_seven().resize((39, 30))), np.random.default_rng(1)),
    "large.jpg": lambda: draw_seven(mode="L").resize((4160, 3200), Image.Resampling.NEAREST),
    "dark_on_transparent.png": lambda: draw_seven("black", (0, 0, 0, 0), "RGBA"),
    "light_on_transparent.png": lambda: draw_seven("white", (255, 255, 255, 0), "RGBA"),
    "transparent_margin.png": lambda: ImageOps.expand(draw_seven(mode="RGBA"), 10, (0, 0, 0, 0)),
    "palette.gif": lambda: draw_seven("red").convert("P"),
    "transparent_palette.png": lambda: draw_seven("black", (0, 0, 0, 0), "RGBA").quantize(),
    "1_bit.png": lambda: draw_seven(mode="1"),
    "16_bit.png": lambda: Image.fromarray(np.array(draw_seven(mode="L"), np.uint16) * 200 + 5000),
    "float.tiff": lambda: Image.fromarray(np.array(draw_seven(mode="L"), np.float32) / 255),
    "cmyk.jpg": lambda: draw_seven().convert("CMYK"),
    "plain.webp": draw_seven,
}


@pytest.mark.parametrize("name", IMAGE_VARIANTS)
def test_image_variants_give_same_digit(save_and_read_digit, reference_digit, name):
    digit = save_and_read_digit(IMAGE_VARIANTS[name](), name)
    assert (digit.shape, digit.dtype, digit.max()) == ((28, 28), np.uint8, 255)
    assert max(np.count_nonzero(digit.any(axis=axis)) for axis in (0, 1)) == 20
    assert ndimage.center_of_mass(digit) == pytest.approx((14, 14), abs=0.51)
    assert compute_correlation(digit, reference_digit) > 0.75


def test_applies_exif_orientation(save_and_read_digit, reference_digit):
    exif = Image.Exif()
    exif[0x0112] = 6  # the orientation tag
    digit = save_and_read_digit(draw_seven().rotate(90, expand=True), "photo.jpg", exif=exif)
    assert compute_correlation(digit, reference_digit) > 0.95


def test_keeps_disconnected_stroke(save_and_read_digit):
    digit = save_and_read_digit(draw_seven(extra_strokes=[[(60, 170), (130, 170)]]))
    assert ndimage.label(digit > 128)[1] == 2


def test_mnist_images_are_unchanged(save_and_read_digit, mnist_images):
    for image in mnist_images[:10]:
        assert np.array_equal(save_and_read_digit(Image.fromarray(image)), image)
        assert np.array_equal(save_and_read_digit(Image.fromarray(255 - image)), image)


@pytest.mark.parametrize("thin_strokes", [False, True])
def test_redrawn_digits_are_classified_correctly(save_and_read_digit, mnist_sample, mnist_images, thin_strokes):
    X, y = images_to_rows(mnist_images), mnist_sample["label"].to_numpy()
    model = KNeighborsClassifier(3).fit(X[16:], y[16:])
    correct_indices = np.flatnonzero(model.predict(X[:16]) == y[:16])
    rng = np.random.default_rng(0)
    photos = (redraw_digit(image, rng, thin_strokes) for image in mnist_images[correct_indices])
    assert model.score([save_and_read_digit(photo, "digit.bmp").ravel() for photo in photos], y[correct_indices]) >= 0.9


BLANK_IMAGES = {
    "white": lambda: draw_seven("white"),
    "black": lambda: draw_seven("black", "black"),
    "transparent": lambda: Image.new("RGBA", (50, 50)),
    "one pixel": lambda: Image.new("L", (1, 1)),
    "uneven lighting": lambda: simulate_photo(np.full((200, 260, 3), 230), np.random.default_rng(0)),
    "small and noisy": lambda: simulate_photo(np.full((30, 30, 3), 130), np.random.default_rng(1)),
    "shadow": lambda: add_shadow(draw_seven("white")),
    "dots": lambda: add_dots(draw_seven("white")),
}


@pytest.mark.parametrize("name", BLANK_IMAGES)
def test_rejects_blank_image(save_and_read_digit, name):
    with pytest.raises(InputError, match=r"digit\.png shows no digit; "):
        save_and_read_digit(BLANK_IMAGES[name]())


@pytest.mark.parametrize("x", [165, 240])
def test_rejects_two_digits(save_and_read_digit, x):
    with pytest.raises(InputError, match="several digits"):
        save_and_read_digit(draw_seven(extra_strokes=[[(x, 50), (x, 150)]]))


@pytest.mark.parametrize("is_handwriting", [True, False])
@pytest.mark.parametrize("side", [20, 28])
def test_image_is_resized_to_layout(tmp_path, side, is_handwriting):
    draw_seven().save(tmp_path / "digit.png")
    layout = PixelLayout(side=side, column_major=False, max_value=255, is_handwriting=is_handwriting)
    image = read_image_row(tmp_path / "digit.png", layout)
    assert image.shape == (side, side)
    assert image[0, 0] == (0 if is_handwriting else 1)  # only handwriting is inverted
