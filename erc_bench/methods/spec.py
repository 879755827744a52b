"""A method's class with its checked settings: all that is needed to build it on a backbone."""

import hashlib
import inspect
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from erc_bench.data import module, stream
from erc_bench.dialogue import LabelSet
from erc_bench.errors import UserError
from erc_bench.methods.backbones.loading import Backbone
from erc_bench.methods.base import Method
from erc_bench.settings import Settings

_METHODS = Path(__file__).parent


@dataclass(frozen=True)
class MethodSpec:
    name: str
    method: type[Method]
    groups: dict[str, Settings]

    @classmethod
    def parse(cls, groups: Mapping[str, Any], method: type[Method] | None = None) -> Self:
        """`groups` holds `model`, with its `name` and `_target_`, and the method's other groups."""
        model = dict(groups["model"])
        name, target = str(model.pop("name")), model.pop("_target_", None)
        method = method or _import(target)
        if foreign := [group for group in groups if group not in method.settings_groups]:
            raise UserError(f"{foreign[0]} is not a setting of model={name}.")
        values = {**groups, "model": model}
        checked = {
            group: settings.parse(values.get(group, {}), group)
            for group, settings in method.settings_groups.items()
        }
        return cls(name, method, checked)

    def build(self, backbone: Backbone, labels: LabelSet) -> Method:
        return self.method(backbone, labels, *self.groups.values())

    def described(self) -> dict[str, Any]:
        groups = {name: settings.model_dump(mode="json") for name, settings in self.groups.items()}
        return groups | {"model": {"name": self.name, **groups["model"]}}

    def source_hash(self) -> str:
        """A hash of the code behind the method's scores: its own, and what all methods share."""
        files = {*_METHODS.glob("backbones/*.py"), Path(stream.__file__), Path(module.__file__)}
        for base in self.method.__mro__:
            if issubclass(base, Method):
                path = Path(inspect.getfile(base))
                files |= set(path.parent.glob("*.py")) if _METHODS in path.parents else {path}
        sources = sorted(path.read_text(encoding="utf-8") for path in files)
        return hashlib.sha256("\0".join(sources).encode()).hexdigest()


def _import(target: str) -> type[Method]:
    try:
        method = pkgutil.resolve_name(target)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise UserError(f"model._target_={target} cannot be imported: {error}") from None
    if not (inspect.isclass(method) and issubclass(method, Method)):
        raise UserError(f"model._target_={target} is not a subclass of Method.")
    return method
