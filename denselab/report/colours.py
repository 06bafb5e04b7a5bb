"""Okabe and Ito's colour-blind-safe palette, shared by the figures and the playground."""

OPTIMISER_COLOURS = {"sgd": "#4D4D4D", "adagrad": "#D55E00", "adam": "#0072B2"}
RUN_COLOURS = ["#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
