"""`denselab lessons`: the lesson scripts as Jupyter notebooks, and the diagrams that they show."""
