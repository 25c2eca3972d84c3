"""The one source of time for waits and deadlines, so that tests can skip ahead."""

from time import sleep
from time import time as now

__all__ = ["now", "sleep"]
