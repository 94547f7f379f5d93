"""The command `run`."""

from typing import Any

COMMANDS: list[Any] = []
