"""The reader of image files."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from denselab.io.files import check_file
from denselab.io.limits import MAX_ASPECT_RATIO, MAX_PIXELS
from denselab.utils.errors import InputError

FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP")
HEIC_SIGNATURES = (b"ftyphei", b"ftypmif1")
MAX_SIDE = 1024  # a pen stroke in a photo of a whole page is still about one pixel wide


def read_rgb_image(path: Path) -> np.ndarray:
    """Return (height, width, 3) values from 0 to 1, oriented by the EXIF tag and no larger than `MAX_SIDE`."""
    check_file(path)
    with path.open("rb") as file:
        if file.read(12)[4:].startswith(HEIC_SIGNATURES):
            raise InputError(f"{path} is a HEIC image, which is not supported; export it as JPEG or PNG")
    try:
        # Pillow warns of unusual metadata, and of sizes that are within MAX_PIXELS.
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            image.draft(None, (MAX_SIDE, MAX_SIDE))  # a JPEG can be decoded at a fraction of its size
            ImageOps.exif_transpose(image, in_place=True)
            rgba = _convert_to_8_bits(image).convert("RGBA")
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} exceeds the limit of {MAX_PIXELS:,} pixels; crop or resize it") from error
    except Exception as error:  # Pillow's decoders raise many exception types
        raise InputError(f"{path} is damaged or is not an image; save it again as PNG or JPEG") from error
    if max(rgba.size) > MAX_ASPECT_RATIO * min(rgba.size):
        raise InputError(
            f"{path} is {rgba.width:,} x {rgba.height:,} pixels, past the aspect ratio limit of {MAX_ASPECT_RATIO}; "
            "crop it"
        )
    rgba.thumbnail((MAX_SIDE, MAX_SIDE), Image.Resampling.BOX)
    return _composite_alpha(rgba)


def _convert_to_8_bits(image: Image.Image) -> Image.Image:
    """Rescale 16-bit and floating-point greyscale, which Pillow's own conversion would clip."""
    if not image.mode.startswith(("I", "F")):
        return image
    pixels = np.nan_to_num(np.array(image, dtype=np.float32), copy=False).clip(min=0)
    pixels *= 255 / (pixels.max() or 1)
    return Image.fromarray(pixels.round().astype(np.uint8))


def _composite_alpha(image: Image.Image) -> np.ndarray:
    """Return RGB values from 0 to 1, composited over an inferred background colour."""
    pixels = np.asarray(image, dtype=np.float32) / 255
    rgb, alpha = pixels[..., :3], pixels[..., 3:]
    if alpha.min() == 1:
        return rgb
    visible = rgb[alpha[..., 0] >= alpha.max() / 2]
    background = np.median(visible, axis=0)
    has_background = len(visible) > alpha.size / 2 and np.abs(visible - background).max() > 0.25
    if not has_background:  # every visible pixel is foreground, so use the contrasting one of black and white
        background = np.full_like(background, background.mean() < 0.5)
    return alpha * rgb + (1 - alpha) * background
