import os

import pytest


def lacking(what):
    """Skip a test for want of something outside the project. CI must have everything."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
