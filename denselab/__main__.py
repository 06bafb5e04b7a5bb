"""`python -m denselab`, for where the `denselab` command is not on the path."""

from denselab.cli import main

main()
