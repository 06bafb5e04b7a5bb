#!/bin/sh
# Creates .venv on the Python in .python-version, and installs denselab into it.
# Usage: sh install.sh [EXTRAS]    EXTRAS is a comma-separated list of the extras in pyproject.toml; the default is play.
set -eu
cd "$(dirname "$0")"
root=$(pwd)
version=$(cat .python-version)

# uv finds that Python or downloads it, whichever version python3 is.
uv=$root/.uv/bin/uv
if [ ! -x "$uv" ]; then
  # In this directory, pyenv's python3 fails unless pyenv has the version in .python-version.
  (cd / && python3 -m venv "$root/.uv")
  .uv/bin/pip install --quiet uv
fi

[ -e .venv ] || "$uv" venv --quiet --seed --python "$version" .venv
if ! .venv/bin/python --version 2>/dev/null | grep -qF "Python $version."; then
  echo "install.sh: .venv does not use Python $version; delete .venv and run this again" >&2
  exit 1
fi
"$uv" pip install --quiet --compile-bytecode --python .venv --editable ".[${1:-play}]"
