"""Redraw the loss curves from saved results, for a slide or a paper. Nothing is trained.

Try: --format pdf
"""

from denselab.cli import main

if __name__ == "__main__":
    main("curves")
