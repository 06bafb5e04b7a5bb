"""Seeded random edits of a JSON document, of the kinds that a text editor allows."""

import json
import math
import random

REPLACEMENTS = [
    None,
    math.nan,
    math.inf,
    -1,
    0,
    0.5,
    10**6,
    10**400,
    1e300,
    True,
    "",
    "text",
    [],
    [1],
    [[1]],
    ["a"],
    {},
]


def list_key_paths(value, prefix=()):
    """Yield the path of each value, including the first and last element of each list."""
    keys = (
        value if isinstance(value, dict) else sorted({0, len(value) - 1}) if value and isinstance(value, list) else ()
    )
    for key in keys if len(keys) < 50 else list(keys)[:2]:
        yield (*prefix, key)
        yield from list_key_paths(value[key], (*prefix, key))


def generate_edits(text, count, seed=0):
    """Yield a description of one edit, and the edited text."""
    rng, key_paths = random.Random(seed), list(list_key_paths(json.loads(text)))
    for _ in range(count):
        *parents, key = key_path = rng.choice(key_paths)
        container = document = json.loads(text)
        for parent in parents:
            container = container[parent]
        value = container[key]
        action = rng.choice(["delete", "replace", "replace", "extend"])
        if action == "delete":
            del container[key]
        elif action == "extend" and isinstance(value, list | str | int | float):
            container[key] = value + (value[:1] if isinstance(value, list | str) else 1)
        else:
            container[key] = action = rng.choice(REPLACEMENTS)
        yield f"{key_path}: {action!r:.20}", json.dumps(document)
