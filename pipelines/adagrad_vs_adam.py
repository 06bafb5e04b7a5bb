"""Train the same housing network with AdaGrad and with Adam, and compare their learning curves."""

from denselab.cli import main

if __name__ == "__main__":
    main("run", "adagrad_vs_adam")
