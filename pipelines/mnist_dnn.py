"""Classify MNIST's digits with two hidden layers, and compare with the linear model."""

from denselab.cli import main

if __name__ == "__main__":
    main("run", "mnist_dnn")
