"""Load Theta1 and Theta2 into a 400-25-10 Keras network, and classify the digits by forward propagation."""

from denselab.cli import main

if __name__ == "__main__":
    main("run", "ex3_forward")
