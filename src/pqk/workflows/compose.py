"""Composing `conf/` and an invocation's overrides with Hydra."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError, safe_dump

import pqk
from pqk.errors import PQKError, suggestion
from pqk.workflows.invocation import Invocation, quoted

Values = dict[str, Any]
# Called with a sweep member's own invocation, its position, and the settings that set it apart.
Member = Callable[[Invocation, int, str], None]


def compose(invocation: Invocation) -> Values:
    """The settings as plain values, with interpolations resolved."""
    with _hydra_session(invocation):
        if swept := _swept(invocation):
            raise PQKError(
                f"{next(iter(swept))} has several values. Add -m to sweep over them, or write "
                "[a,b] for a setting that takes a list."
            )
        config = hydra.compose("config", invocation.overrides)
        values = cast(Values, OmegaConf.to_container(config, resolve=True))
    # Presets use this section only to hand values to whichever circuit is chosen.
    values.pop("preset", None)
    return values


def first_member(sweep: Invocation) -> Invocation:
    with _hydra_session(sweep):
        return _member(sweep, _swept(sweep))


def run_members(sweep: Invocation, folder: Path, member: Member) -> None:
    """Let Hydra's sweeper and launcher call `member` for each combination of values."""
    with _hydra_session(sweep):
        task = partial(_call_member, member, sweep, tuple(_swept(sweep)))
        overrides = [*sweep.overrides, f"hydra.sweep.dir={quoted(str(folder))}"]
        cast(Any, GlobalHydra.instance().hydra).multirun(
            "config", task, overrides, with_log_configuration=False
        )


def _call_member(member: Member, sweep: Invocation, swept: tuple[str, ...], _: DictConfig) -> None:
    job = HydraConfig.get()
    given = dict(override.partition("=")[::2] for override in job.overrides.task)
    chosen = {key: given[key] for key in swept}
    label = " ".join(f"{key}={value}" for key, value in chosen.items())
    member(_member(sweep, chosen), job.job.num, label)


def _member(sweep: Invocation, chosen: dict[str, str]) -> Invocation:
    settings = []
    for setting in sweep.settings:
        key = setting.partition("=")[0]
        if not key.lstrip("+").startswith("hydra"):
            settings.append(f"{key}={chosen[key]}" if key in chosen else setting)
    return replace(sweep, settings=tuple(settings), is_sweep=False)


def _swept(invocation: Invocation) -> dict[str, str]:
    """Each setting that was given several values, with the first of them."""
    parser = OverridesParser.create(cast(Any, GlobalHydra.instance().config_loader()))
    return {
        override.get_key_element(): next(override.sweep_string_iterator())
        for override in parser.parse_overrides(invocation.overrides)
        if override.is_sweep_override()
    }


def _config_folder() -> Path:
    package = Path(pqk.__file__).parent
    # A wheel carries its own copy; an editable install reads the checkout's.
    return package / "conf" if (package / "conf").is_dir() else package.parents[1] / "conf"


@contextmanager
def _hydra_session(invocation: Invocation) -> Iterator[None]:
    GlobalHydra.instance().clear()
    with hydra.initialize_config_dir(str(_config_folder()), version_base="1.3"):
        try:
            yield
        except PQKError:
            raise
        except (HydraException, OmegaConfBaseException, YAMLError, ValueError) as error:
            raise PQKError(_explain(error, invocation)) from error


def _explain(error: Exception, invocation: Invocation) -> str:
    message = str(error).strip()
    if isinstance(error, OverrideParseException):
        return f"Cannot read the setting {error.override}. Put text with punctuation in 'quotes'."
    if isinstance(error, MissingConfigException) and error.options and error.missing_cfg_file:
        group, _, name = error.missing_cfg_file.rpartition("/")
        hint = suggestion(name, error.options)
        return f"There is no {group} named {name!r}.{hint} Choose from {', '.join(error.options)}."
    if found := re.match(r"Could not override '([^']+)'", message):
        return (
            f"There is no setting {found[1]!r} here.{suggestion(found[1], _names(invocation))} "
            "Add --show to the other settings to list those that apply."
        )
    return " ".join(message.split("\n\n")[0].split())


def _names(invocation: Invocation) -> list[str]:
    """The settings that exist under the groups which the invocation chose."""
    groups = GlobalHydra.instance().config_loader().list_groups("")
    choices = [
        override.split(",")[0]
        for override in invocation.overrides
        if override.partition("=")[0] in (*groups, "hydra.searchpath")
    ]
    return [
        *groups,
        *flattened(cast(Values, OmegaConf.to_container(hydra.compose("config", choices)))),
    ]


def as_yaml(values: Values) -> str:
    return safe_dump(values, sort_keys=False, allow_unicode=True)


def flattened(values: Values, prefix: str = "") -> Values:
    """Nested settings under their dotted names."""
    flat = {}
    for key, value in values.items():
        is_section = isinstance(value, dict)
        flat.update(flattened(value, f"{prefix}{key}.") if is_section else {prefix + key: value})
    return flat
