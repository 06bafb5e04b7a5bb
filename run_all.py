"""Run every pipeline, in the book's order. The first-layer weights come last.

Options: --out DIR, --seeds N, --data-dir DIR
"""

from denselab.cli import main

if __name__ == "__main__":
    main("run")
