# Fill uv's cache for each given Python that is installed, so that the tests which build clean
# environments need no network.
set -e

for python in "$@"; do
  scratch=$(mktemp -d)
  if .venv/bin/uv venv --quiet --no-python-downloads --python "$python" "$scratch" 2>/dev/null; then
    .venv/bin/uv pip install --quiet --python "$scratch" --constraint constraints.txt . hatchling pip
    touch ".venv/cached-$python"
  fi
  rm -rf "$scratch"
done
