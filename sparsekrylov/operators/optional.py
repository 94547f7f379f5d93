"""Recognising the objects of libraries that may not be installed."""

import sys
from typing import Any


def is_instance(value: Any, module: str, *classes: str) -> bool:
    """isinstance for an optional library, which is never imported for the question."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, c) for c in classes))
