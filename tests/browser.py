"""Headless Chromium, for tests of pages."""

import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.needs import lacking

FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--hide-scrollbars",
    # Pages under test are files or on loopback; no other name resolves.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
)


def find_chromium():
    """The browser's path. Without one the test is skipped, but never in CI."""
    for name in ("chromium", "chromium-browser"):
        if path := shutil.which(name):
            return path
    return lacking("chromium on PATH")


def open_page(page, *, screenshot=None, size=(1100, 900), patience_ms=5000):
    """Load a URL or a `Path`, let its scripts run, and return the resulting DOM as HTML.

    `patience_ms` is on the page's own clock, which stands still while requests are pending.
    """
    url = page.resolve().as_uri() if isinstance(page, Path) else page
    with TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [
            find_chromium(),
            *FLAGS,
            *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
            *([f"--screenshot={screenshot}"] if screenshot else []),
            f"--user-data-dir={profile}",
            f"--window-size={size[0]},{size[1]}",
            f"--virtual-time-budget={patience_ms}",
            "--dump-dom",
            url,
        ]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=180)
    assert done.returncode == 0 and done.stdout, done.stderr
    return done.stdout
