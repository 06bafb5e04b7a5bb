"""The bundled datasets, as DataFrames and as the splits that the recipes train on."""
