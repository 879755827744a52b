"""The base of all settings: typed, checked, and closed to names it does not know."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from erc_bench.errors import UserError

_PACKAGE = Path(__file__).parent
# A wheel carries conf/ inside the package; a checkout has it alongside.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, values: Mapping[str, Any], group: str = "") -> Self:
        """Check `values`, naming each fault as it is typed on the command line."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = (_describe(fault, group) for fault in error.errors())
            raise UserError("\n".join(faults)) from None


def _describe(fault: Mapping[str, Any], group: str) -> str:
    name = ".".join(str(part) for part in (group, *fault["loc"]) if part != "")
    if fault["type"] == "extra_forbidden":
        return f"{name} is not a setting of this run. Add --cfg job to list those that are."
    if fault["type"] == "missing":
        return f"{name} needs a value."
    if fault["type"] == "value_error":
        return f"{name}: {fault['ctx']['error']}".removeprefix(": ")
    return f"{name}={fault['input']}: {fault['msg']}."


def dotted(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings by the names that the command line gives them."""
    flat: dict[str, Any] = {}
    for name, value in values.items():
        nested = isinstance(value, Mapping)
        flat |= dotted(value, f"{prefix}{name}.") if nested else {f"{prefix}{name}": value}
    return flat
