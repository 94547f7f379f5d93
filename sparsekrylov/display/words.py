"""The words on figures and in tables."""

import math
from collections.abc import Mapping
from typing import Any

_LONGEST = 40  # characters of a user's label, beyond which it would crowd out the plot
_SHOWN_ERROR = 1e-6  # relative: a smaller one does not reach the six digits that are printed
_TITLES = {
    "T": "clock cycle $T$",
    "V": "samples per cycle $V$",
    "times": r"time $t$ ($\hbar = 1$)",
    "omega": r"frequency $\omega$",
    "n": "$n$",
    "qubits": "qubits $N$",
    "grade": "Krylov grade",
    "dimensions": "Krylov dimension",
    "observability": "Krylov observability",
    "spectral_function": r"spectral function $\Phi(\omega)$",
    "moments": r"moment $\mu_k$",
    "lanczos": "Lanczos coefficient $b_n$",
    "arnoldi": "Arnoldi coefficient",
    "arnoldi_subdiagonal": "Arnoldi coefficient $h_{n,n-1}$",
    "level_spacing_ratio": r"level spacing ratio $\langle r \rangle$",
    "complexity": "Krylov complexity $K(t)$",
    "spread_complexity": "spread complexity",
    "ipc": "information processing capacity",
    **dict.fromkeys(["by_degree", "ipc_by_degree"], "capacity"),
    **dict.fromkeys(["per_observable", "observability_per_observable"], "share of observability"),
    **dict.fromkeys(["entropy", "complexity_entropy"], "Krylov entropy"),
    "krylov_capacity": "predicted IPC (Krylov capacity)",
    "linear_memory": "linear memory",
    "ipc_linear_memory": "linear memory",
    **dict.fromkeys(["memory_time", "ipc_memory_time"], "memory time"),
    "pseudo_entropy_real": "pseudo-entropy, real part",
    "pseudo_entropy_imag": "pseudo-entropy, imaginary part",
    "zeno_time": "Zeno time",
    "heisenberg_time": "Heisenberg time",
}


def literal(text: Any) -> str:
    """A user's text, which matplotlib must not read as mathematics."""
    return str(text).replace("$", r"\$")


def title(name: Any, degree: int | None = None) -> str:
    """Of an axis or a measure, for matplotlib. A capacity may be that of one `degree`."""
    if degree and str(name).endswith("by_degree"):
        return "linear memory capacity" if degree == 1 else f"capacity of degree {degree}"
    return _TITLES.get(name) or literal(name)


def label(value: Any) -> str:
    """A point on an axis. A long text keeps both its ends, which tell files apart."""
    text, half = f"{value:g}" if isinstance(value, float) else str(value), _LONGEST // 2
    return text if len(text) <= _LONGEST else f"{text[: half - 1]}…{text[-half:]}"


def place(labels: Mapping[Any, Any]) -> str:
    return ", ".join(f"{axis} = {label(value)}" for axis, value in labels.items())


def uncertain(value: Any, error: Any) -> str:
    """A value with its error. An error of NaN is unknown."""
    if math.isnan(error) and math.isfinite(abs(value)):
        return f"{value:.6g} +- ?"
    if not error > _SHOWN_ERROR * abs(value):
        return _in_full(value) if abs(value) >= 1e6 else f"{value:.6g}"
    digits = 2 + math.ceil(math.log10(abs(value) / error)) if abs(value) > error else 0
    return f"{value:.{max(digits, 4)}g} +- {error:.2g}"


def bracket(lower: float, upper: float) -> str:
    return _in_full(lower) if lower == upper else f"{_in_full(lower)} to {_in_full(upper)}"


def _in_full(value: Any) -> str:
    """A count keeps all its digits."""
    is_whole = abs(value) < 2**63 and value == round(abs(value))
    return str(round(abs(value))) if is_whole else f"{value:.7g}"
