"""The results schema, and results as figures, HTML pages and terminal tables."""
