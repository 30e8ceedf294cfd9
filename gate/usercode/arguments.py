"""The arguments that a suite gives a plug-in's function: a mapping, or `true` for none."""

import inspect
from collections.abc import Callable
from typing import Any

import msgspec


def arguments_schema(name: str, function: Callable[..., Any]) -> Any:
    """The type that the function's signature calls for. An argument declared as `str` stays as it was written."""
    parameters = _parameters(function)
    if any(each.kind is each.VAR_KEYWORD for each in parameters):
        return bool | dict[str, Any]
    fields: list[Any] = [
        (each.name, str if each.annotation in (str, "str") else Any, *([] if _is_needed(each) else [msgspec.UNSET]))
        for each in parameters
    ]
    return bool | msgspec.defstruct(f"arguments_of_{name}", fields, kw_only=True, forbid_unknown_fields=True)


def arguments_from(function: Callable[..., Any], written: Any) -> dict[str, Any]:
    """The keyword arguments in a value of that type. Raises ValueError."""
    if written is False:
        raise ValueError("write `true`, or a mapping of its arguments; to switch it off, remove it")
    given = {} if written is True else written if isinstance(written, dict) else msgspec.structs.asdict(written)
    if missing := [each.name for each in _parameters(function) if _is_needed(each) and each.name not in given]:
        raise ValueError(f"needs the key `{missing[0]}`")
    return {name: value for name, value in given.items() if value is not msgspec.UNSET}


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """The function's named parameters after the conversation, and its `**` if it has one."""
    return [p for p in list(inspect.signature(function).parameters.values())[1:] if p.kind is not p.VAR_POSITIONAL]


def _is_needed(parameter: inspect.Parameter) -> bool:
    return parameter.default is parameter.empty and parameter.kind is not parameter.VAR_KEYWORD
