"""Outperform the book's housing and digit models, using only dense layers and the same data sets."""

from denselab.cli import main

if __name__ == "__main__":
    main("run", "beat_the_book")
