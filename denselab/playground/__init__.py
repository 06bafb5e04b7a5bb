"""`denselab play`: an interactive page that uses the package's own recipes, preprocessing and trainer."""
