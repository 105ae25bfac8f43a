"""Keeps the last few costly results in memory."""

from collections.abc import Callable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Recent(Generic[Value]):
    """Like `functools.lru_cache`, for arguments that are arrays and go by their digest."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.values: dict[str, Value] = {}

    def get(self, key: str, compute: Callable[[], Value]) -> Value:
        value = self.values.pop(key, None)
        self.values[key] = value = compute() if value is None else value
        self.values = dict(list(self.values.items())[-self.size :])
        return value
