"""Folds and validation schemes: random, stratified, by group and by time."""
