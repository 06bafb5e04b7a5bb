"""Predict house values from latitude and longitude only, and plot the predictions on a map."""

from denselab.cli import main

if __name__ == "__main__":
    main("run", "housing_location")
