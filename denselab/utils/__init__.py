"""General utilities: errors, text formatting, atomic output, threads and the terminal."""
