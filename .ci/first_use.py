"""`train` and `predict`, run in the current directory by whichever denselab is installed."""

import io
import os
import subprocess

import pandas as pd

from denselab.datasets.housing import load_housing


def denselab(*words: str) -> str:
    """A library's FutureWarning would reach the user's terminal, so it fails the check."""
    strict = os.environ | {"PYTHONWARNINGS": "error::FutureWarning"}
    return subprocess.run(["denselab", *words], env=strict, check=True, stdout=subprocess.PIPE, text=True).stdout


houses = load_housing().sample(3000, random_state=0).rename(columns={"median_house_value": "price"})
houses["zone"] = houses.latitude.gt(36).map({True: "north", False: None})  # text with gaps
houses[:2500].to_csv("houses.csv", index=False)
houses[2500:].to_csv("new.csv", index=False)

denselab("train", "houses.csv", "--target", "price", "--out", "model")
houses.assign(price=houses.price > 200_000).to_csv("classes.csv", index=False)
denselab("train", "classes.csv", "--target", "price", "--out", "classifier", "--set", "epochs=2")
predicted = pd.read_csv(io.StringIO(denselab("predict", "model", "new.csv"))).prediction
error = (predicted - houses.price[2500:].to_numpy()).pow(2).mean() ** 0.5
if not error < 0.7 * houses.price.std():
    raise SystemExit(f"The predictions are poor: their RMSE is {error:,.0f}.")
