"""Parsing of table cells into numbers, dates and categories."""
