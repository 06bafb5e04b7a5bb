"""Preprocessing of tables into features and targets: column types, validation, normalisers and encoders."""
