"""Classify MNIST's digits with a linear softmax model, and plot its confusion matrix."""

from denselab.cli import main

if __name__ == "__main__":
    main("run", "mnist_linear")
