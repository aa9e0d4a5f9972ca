"""Node parameters as the fields of a dataclass: declared, described and checked in one place."""

from __future__ import annotations

import difflib
import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, fields
from typing import Any, Generic, TypeVar

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from recap_ros.errors import RecapError

Settings = TypeVar("Settings")

_TYPE_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
_TYPO_LIKENESS = 0.75


@dataclass(frozen=True)
class Rule:
    """What a parameter means and may hold. A `live` one takes effect on the next frame."""

    default: bool | int | float | str
    description: str
    choices: tuple[str, ...] = ()
    limits: tuple[float, float] = (0, math.inf)
    live: bool = False

    @property
    def constraint(self) -> str:
        """The values that are allowed, in words."""
        kind = type(self.default)
        if self.choices:
            return f"one of {', '.join(self.choices)}"
        if kind not in (int, float):
            return _TYPE_NAMES[kind]
        low, high = self.limits
        return f"{_TYPE_NAMES[kind]} from {low:g}" + (f" to {high:g}" if high < math.inf else " up")

    def check(self, name: str, value: Any) -> Any:
        """The value in the default's type. YAML makes an integer of `70`, text of `"70"` and a list of `[a, b]`."""
        kind = type(self.default)
        if (type(value), kind) in ((int, float), (int, str), (str, float), (str, int)):
            with suppress(ValueError):
                value = kind(value)
        elif kind is str and isinstance(value, list) and all(isinstance(item, str) for item in value):
            value = ",".join(value)
        valid = type(value) is kind and (not self.choices or value in self.choices)
        if not valid or (kind in (int, float) and not self.limits[0] <= value <= self.limits[1]):
            raise RecapError(f"parameter {name} must be {self.constraint}, not {value!r}")
        return value


def setting(default: Any, description: str, **options: Any) -> Any:
    """A dataclass field that is also a parameter; the arguments are those of `Rule`."""
    return field(default=default, metadata={"rule": Rule(default, description, **options)})


def rules_of(settings: Any) -> dict[str, Rule]:
    """The parameters of a dataclass, by name."""
    return {item.name: item.metadata["rule"] for item in fields(settings)}


def given_names(node: Node) -> Iterable[str]:
    """The parameters that files and arguments set, declared or not. rclpy has no public name for them."""
    return node._parameter_overrides.keys()


class Parameters(Generic[Settings]):
    """Declares a node's parameters and keeps `values` current. Those that are not live are fixed while `locked()`."""

    def __init__(self, node: Node, settings: type[Settings], locked: Callable[[], bool], **extra: Rule) -> None:
        self._locked = locked
        self._rules = rules_of(settings) | extra
        self.values = settings()
        for name, rule in self._rules.items():
            descriptor = ParameterDescriptor(
                description=rule.description, additional_constraints=rule.constraint, dynamic_typing=True
            )
            setattr(self.values, name, rule.check(name, node.declare_parameter(name, rule.default, descriptor).value))
        for name in given_names(node):
            if not node.has_parameter(name):
                for meant in difflib.get_close_matches(name, self._rules, 1, _TYPO_LIKENESS):
                    node.get_logger().warning(f"there is no parameter '{name}'; did you mean '{meant}'?")
        node.add_on_set_parameters_callback(self._on_set)

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        ours = [parameter for parameter in parameters if parameter.name in self._rules]
        try:
            changes = {item.name: self._rules[item.name].check(item.name, item.value) for item in ours}
            for name, value in changes.items():
                if value != getattr(self.values, name) and self._locked() and not self._rules[name].live:
                    raise RecapError(f"{name} is read when the node is configured, and cannot change now")
        except RecapError as error:
            return SetParametersResult(successful=False, reason=str(error))
        vars(self.values).update(changes)
        return SetParametersResult(successful=True)
