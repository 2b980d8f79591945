"""JSON objects whose keys are also attributes."""

from collections.abc import Mapping
from typing import Any


class Result(dict[str, Any]):
    """A JSON object, read as `result.status` or `result["status"]`, at any depth.

    A key that is also a method of `dict`, such as `items`, can only be read by key.
    """

    __slots__ = ()

    def __init__(self, fields: Mapping[str, object] | None = None) -> None:
        super().__init__({key: _wrapped(value) for key, value in (fields or {}).items()})

    def __getattr__(self, name: str) -> Any:  # noqa: ANN401
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"No field {name!r} among {list(self)}") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]


def _wrapped(value: object) -> object:
    if isinstance(value, Mapping):
        return Result(value)
    return [_wrapped(item) for item in value] if isinstance(value, list) else value
