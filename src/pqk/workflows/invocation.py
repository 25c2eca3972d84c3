"""What the user typed, and how Hydra is to read it."""

import csv
import math
import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from uuid import uuid4

from hydra.core.override_parser.types import Quote, QuotedString

from pqk.errors import PQKError

SPENDING_LIMIT = "backend.max_qpu_minutes"

# Names of files and columns are taken as typed: Hydra's grammar would trip over their commas,
# brackets and accents, and read a column called 2024 as a number.
TEXT_SETTINGS = {
    "name",
    "output_dir",
    "extra_rows",
    "data.path",
    "data.test_path",
    "data.folder",
    "data.target",
    "data.group",
    "data.sheet",
    "circuit.path",
    "store.folder",
    "store.source",
    "store.export",
    "dask.scheduler",
}
TEXT_LIST_SETTINGS = {"data.drop", "data.categorical", "backend.files"}


@dataclass(frozen=True)
class Invocation:
    """One typed command. A sweep's members share its id, and so its spending limit."""

    command: str
    settings: tuple[str, ...]
    config_dir: Path | None
    is_sweep: bool
    max_qpu_minutes: float | None
    id: str

    @classmethod
    def typed(
        cls,
        command: str,
        words: Sequence[str],
        config_dir: Path | None = None,
        is_sweep: bool = False,
    ) -> Self:
        settings, limit = [], None
        for word in filter(None, words):
            key, equals, value = word.partition("=")
            if not equals or key.startswith("~"):
                raise PQKError(
                    f"{word!r} is not a setting. Write NAME=VALUE, such as experiment=cart, and "
                    "quote a value that holds spaces."
                )
            if key.lstrip("+") == SPENDING_LIMIT:
                limit = _spending_limit(value)
            else:
                settings.append(word)
        if config_dir is not None and not config_dir.is_dir():
            raise PQKError(f"The config folder {config_dir} does not exist.")
        return cls(command, tuple(settings), config_dir, is_sweep, limit, uuid4().hex)

    def sets(self, name: str) -> bool:
        return any(setting.partition("=")[0].lstrip("+") == name for setting in self.settings)

    @property
    def overrides(self) -> list[str]:
        overrides = [_as_override(setting) for setting in self.settings]
        if self.config_dir is None:
            return overrides
        return [*overrides, f"hydra.searchpath=[{quoted(f'file://{self.config_dir.resolve()}')}]"]

    def __str__(self) -> str:
        """The command that repeats this one. Pasted, it spends nothing and overwrites nothing."""
        options = ["-m"] if self.is_sweep else []
        if self.config_dir is not None:
            options += ["--config-dir", str(self.config_dir)]
        settings = [setting for setting in self.settings if not setting.startswith("output_dir=")]
        return shlex.join(["pqk", self.command, *options, *settings])


def under_dvc() -> bool:
    return "DVC_STAGE" in os.environ


def quoted(text: str) -> str:
    """`text` as a Hydra value that is neither parsed nor interpolated."""
    literal = re.sub(r"(\\*)\$\{", lambda found: 2 * found[1] + r"\${", text)
    return QuotedString(literal, Quote.single).with_quotes()


def _spending_limit(value: str) -> float:
    if under_dvc():
        raise PQKError(
            f"{SPENDING_LIMIT} does not count under DVC, which reruns stages unasked. Type "
            "`pqk project` with the limit yourself; `dvc repro` then finds the results."
        )
    if not re.fullmatch(r"\d*\.?\d+", value) or not math.isfinite(float(value)):
        raise PQKError(f"{SPENDING_LIMIT} must be one number of minutes, not {value!r}.")
    return float(value)


def _as_override(setting: str) -> str:
    key, _, value = setting.partition("=")
    name = key.lstrip("+")
    if value == "null" or name not in TEXT_SETTINGS | TEXT_LIST_SETTINGS:
        return setting
    if name in TEXT_SETTINGS:
        return f"{key}={quoted(_unquoted(value)) if value else 'null'}"
    items = [value] if value else []
    if value.startswith("[") and value.endswith("]"):
        items = next(csv.reader([value[1:-1]], skipinitialspace=True))
    return f"{key}=[{','.join(quoted(_unquoted(item)) for item in items)}]"


def _unquoted(value: str) -> str:
    """People who know Hydra add its inner quotes out of habit."""
    return value[1:-1] if re.fullmatch(r"'[^']*'|\"[^\"]*\"", value) else value
