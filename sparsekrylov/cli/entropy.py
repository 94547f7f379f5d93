"""The command `entropy`."""

from typing import Any

COMMANDS: list[Any] = []
