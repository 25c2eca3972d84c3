# What MLproject's entry points run: mlflow-entry.sh COMMAND FOLDER OVERRIDES
set -e

# An environment that MLflow has cached may hold an older pqk, so run this checkout's code.
export PYTHONPATH="$PWD/src${PYTHONPATH:+:$PYTHONPATH}"
# `.venv/bin/mlflow run` should work without activating the environment.
export PATH="${VIRTUAL_ENV:-$PWD/.venv}/bin:$PATH"

# MLflow deletes its clone of a git URL, so work in the folder where it was called.
cd "$2"
exec python -P -c '
import shlex, sys
from pqk.cli import program
program([sys.argv[1], *shlex.split(sys.argv[2])])' "$1" "$3"
