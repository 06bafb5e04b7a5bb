"""Classify ex3's 5,000 digits with ten one-vs-all logistic classifiers."""

from denselab.cli import main

if __name__ == "__main__":
    main("run", "ex3_one_vs_all")
