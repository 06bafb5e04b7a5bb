"""Predict California house values from raw, linearly scaled and mixed (linear, log, clip) features.

Does feature scaling lower the error, and does a normaliser chosen for each feature lower it further?
Try: --set housing_mixed.inputs.population=log
"""

from denselab.cli import main

if __name__ == "__main__":
    main("run", "housing_scaling")
