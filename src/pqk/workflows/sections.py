"""Checking one section of the settings against the type that it fills."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, TypeAdapter, ValidationError, validate_call

from pqk.errors import PQKError, suggestion

Section = TypeVar("Section")
# The shell leaves ~ alone in a word such as store.folder=~/results.
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]


def fill(dataclass: type[Section], values: Any, name: str) -> Section:
    """Build a settings dataclass. One value is accepted where a list of them is wanted."""
    lists = {field.name for field in fields(dataclass) if "tuple[" in str(field.type)}  # type: ignore[arg-type]
    given = {
        key: [value] if key in lists and isinstance(value, str | int | float) else value
        for key, value in section(values, name).items()
    }
    with _explained(name, given):
        return TypeAdapter(dataclass).validate_python(given, extra="forbid")


def call(function: Callable[..., Section], values: Mapping[str, Any], name: str) -> Section:
    """Call `function` with the section's values, checked against its annotations."""
    with _explained(name, values):
        return validate_call(function)(**values)


def choose(kinds: Mapping[str, Section], kind: Any, name: str) -> Section:
    if not isinstance(kind, str) or kind not in kinds:
        hint = suggestion(str(kind), kinds)
        raise PQKError(f"{name}.kind is {kind!r}.{hint} Choose from {', '.join(kinds)}.")
    return kinds[kind]


def section(values: Any, name: str) -> dict[str, Any]:
    if not isinstance(values, Mapping):
        raise PQKError(f"{name} is a group of settings; set one of them, as {name}.NAME=VALUE.")
    return dict(values)


@contextmanager
def _explained(name: str, values: Mapping[str, Any]) -> Iterator[None]:
    try:
        yield
    except ValidationError as invalid:
        error = invalid.errors()[0]
        if isinstance(cause := error.get("ctx", {}).get("error"), PQKError):
            raise cause from None
        # Pydantic's path goes on into list positions and the members of unions.
        path, value = [name], values
        for key in error["loc"]:
            if not isinstance(value, Mapping) or key not in value:
                break
            path, value = [*path, str(key)], value[str(key)]
        setting = ".".join(filter(None, path))
        if error["type"] in ("unexpected_keyword_argument", "extra_forbidden"):
            raise PQKError(f"There is no setting {setting!r}; --show lists them.") from None
        if value is None:
            raise PQKError(f"{setting} needs a value: add {setting}=VALUE.") from None
        wanted = error["msg"].removeprefix("Input ").split(", unable")[0].replace("tuple", "list")
        raise PQKError(f"{setting} is {value!r}, but it {wanted}.") from None
