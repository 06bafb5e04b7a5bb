"""The base class of validated records, and the reader of versioned JSON files."""

import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator, ValidationError

from denselab.utils.errors import InputError

FORMAT_VERSION = 3  # of model.json and results.json


def _convert_to_array(values: Any) -> np.ndarray:
    """JSON has no NaN: it is written as null, which NumPy reads back as NaN."""
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, OverflowError) as error:  # pydantic reports the key only for a ValueError
        raise ValueError("expected a list of numbers") from error
    if not array.ndim and not isinstance(values, np.ndarray | np.generic):
        raise ValueError("expected a list of numbers")
    return array


Array = Annotated[np.ndarray, PlainValidator(_convert_to_array), PlainSerializer(np.ndarray.tolist)]
Migration = Callable[[dict[str, Any]], None]  # upgrades parsed JSON by one format version, in place


class Schema(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    def to_json(self) -> bytes:
        """Serialise as indented JSON, with each list of numbers on one line."""
        text = self.model_dump_json(indent=2, by_alias=True)
        return re.sub(r"\n +(?=[-\d\]]|null)", "", text).encode() + b"\n"


def create_damage_error(path: Path, key: str) -> InputError:
    return InputError(f"{path} is damaged at {key!r}; restore it, or train again")


def parse_versioned_json[S: Schema](path: Path, text: bytes, schema: type[S], migrations: Mapping[int, Migration]) -> S:
    """Parse the content of `path`. `migrations` maps each earlier format version to its upgrade."""
    try:
        content = json.loads(text)
        if (version := content["format"]) <= FORMAT_VERSION:
            for old_version in range(version, FORMAT_VERSION):
                migrations[old_version](content)
            return schema.model_validate(content | {"format": FORMAT_VERSION})
    except ValidationError as error:
        detail = error.errors()[0]
        if isinstance(cause := detail.get("ctx", {}).get("error"), InputError):
            raise InputError(f"{path}: {cause}") from error
        raise create_damage_error(path, ".".join(map(str, detail["loc"]))) from error
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        raise InputError(f"{path} is damaged or was not written by denselab; restore it, or train again") from error
    raise InputError(f"{path} has format {version}, from a newer denselab; upgrade denselab")
