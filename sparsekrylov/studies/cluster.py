"""Running on a Dask cluster."""

from contextlib import ExitStack
from typing import Any

from sparsekrylov.operators.optional import is_instance


def client(given: Any, stack: ExitStack) -> Any:
    if is_instance(given, "distributed", "Client"):
        return given
    if not isinstance(given, str) and not hasattr(given, "scheduler_address"):
        raise TypeError(
            "executor must be a concurrent.futures executor, or a Dask client, cluster or "
            f"scheduler address; got {given!r}. For local processes, give workers="
        )
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("Dask is not installed; pip install 'sparsekrylov[cluster]'") from None
    return stack.enter_context(Client(given, set_as_default=False))
