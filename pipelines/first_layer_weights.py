"""Plot each first-layer unit's weights as an image, after 10, 100 and 1,000 training steps."""

from denselab.cli import main

if __name__ == "__main__":
    main("run", "first_layer_weights")
