"""`pqk fetch`."""

import json
from pathlib import Path

from pqk.data.fetch import fetch
from pqk.workflows.terminal import say, showing_events


def fetch_published_data(digests: Path | None) -> None:
    with showing_events():
        files = fetch()
    if digests is not None:
        digests.parent.mkdir(parents=True, exist_ok=True)
        digests.write_text(json.dumps(files.digests, indent=2) + "\n")
    say(f"{len(files.digests)} files in {files.train.parent} hold the published values.")
