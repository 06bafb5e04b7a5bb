"""Compare multiclass outputs: separate binary networks, sigmoids, a softmax and a sampled softmax."""

from denselab.cli import main

if __name__ == "__main__":
    main("run", "softmax_variants")
