"""One table that sets feature maps side by side on a data set."""

import warnings
from collections.abc import Mapping
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from sparsekrylov import arguments, memory, progress
from sparsekrylov.circuits.circuit import Circuit
from sparsekrylov.circuits.unitary import prepared_state
from sparsekrylov.entropy import states
from sparsekrylov.entropy.data import as_data, minmax_scale
from sparsekrylov.entropy.features import (
    SCALES,
    SMALLER,
    EncodedData,
    kernel_concentration,
)
from sparsekrylov.entropy.pseudo import entropies
from sparsekrylov.operators.algebra import across_cut
from sparsekrylov.operators.pauli import count_qubits

if TYPE_CHECKING:
    from pandas import DataFrame

DEFAULT_MAPS = ("angle", "amplitude", "iqp")
_FOLDS = 5  # the usual number in cross-validation
# However large the states, a sample keeps enough rows for a standard error.
_FEWEST_STATE_ROWS = 8
_FEWEST_KERNEL_ROWS = 50
_KERNEL_WORK = 400**2 * 2**20  # rows^2 x D, which is some ten seconds
_ENTROPY_WORK = 2**31  # rows x D^(3/2), a few seconds


def compare_feature_maps(
    X: Any,
    y: Any = None,
    maps: Any = DEFAULT_MAPS,
    scale: str = "minmax",
    max_rows: int | None = 2000,
    seed: int | None = 0,
    C: float = 1.0,
) -> "DataFrame":
    """A table with one row for each map: qubits, entropies, kernel variance and SVM accuracy.

    X is an array, a DataFrame or the path of a file; the last two may hold the label.
    `maps` are names, functions from a row to a circuit, or a mapping of your own names to either.
    "minmax" puts each column on [0, 1] and then encodes as "unit" does, since raw measurements
    saturate the maps. S covers all rows. The kernel and the state entropies take a random sample
    of `max_rows`, or fewer if the states are large, and state its size and errors. None takes all.
    `C` is the SVM's penalty, which must be large for a kernel that stays near 1.

    >>> table = compare_feature_maps([[1, 200], [2, 900], [4, 300]])
    >>> table["qubits"].to_dict()
    {'angle': 2, 'amplitude': 2, 'iqp': 2}
    """
    return analyse_feature_maps(X, y, maps, scale, max_rows, seed, C)[0]


def analyse_feature_maps(
    X: Any,
    y: Any = None,
    maps: Any = DEFAULT_MAPS,
    scale: str = "minmax",
    max_rows: int | None = 2000,
    seed: int | None = 0,
    C: float = 1.0,
) -> tuple["DataFrame", "DataFrame"]:
    """The table of `compare_feature_maps`, and the values behind it, indexed by map and row."""
    import pandas as pd

    arguments.one_of(scale, "scale", ("minmax", *SCALES))
    if arguments.real(C, "C") <= 0:
        raise ValueError(f"C must be positive, got {C}")
    rows, y = as_data(X, y)
    if y is None and C != 1:
        raise ValueError("C is the SVM's penalty, which needs labels; give y (--label), or no C")
    rows = minmax_scale(rows) if scale == "minmax" else rows
    most = len(rows) if max_rows is None else arguments.integer(max_rows, "max_rows", 2)
    encodings = _encode_all(rows, _named(maps), scale)
    sizes = {name: encoding.dimension() for name, encoding in encodings.items()}
    costs = {
        name: sizes[name] if e.product_overlaps is None else 1 for name, e in encodings.items()
    }
    order = np.random.default_rng(arguments.seed(seed)).permutation(len(rows))[:most]
    if max_rows is not None:  # one sample for all maps, so that their accuracies compare
        most = min(most, max(_FEWEST_KERNEL_ROWS, int((_KERNEL_WORK / max(costs.values())) ** 0.5)))
    chosen = np.sort(order[:most])
    classes = _classes(y, len(rows), chosen)
    for name, encoding in encodings.items():
        _check_memory(name, encoding, encoding.unitary(0), len(chosen))
    summaries, details = {}, {}
    for name, encoding in progress.track(encodings.items(), "maps"):
        qubits = count_qubits(sizes[name], "a feature map")
        K = encoding.kernel(chosen)
        kernel = _concentration(K, len(rows)) | (
            {} if classes is None else _svm(K, classes, seed, C)
        )
        del K
        S, minus_ones = encoding.entropies()
        affordable = max(_FEWEST_STATE_ROWS, int(_ENTROPY_WORK / costs[name] ** 1.5))
        sample = order if max_rows is None else order[:affordable]
        entangled, transition = _state_entropies(encoding, sample, qubits)
        details[name] = frame = pd.DataFrame(
            {
                "re_S": S.real,
                "im_S": S.imag,
                "minus_ones": np.rint(minus_ones).astype(int),
                "von_neumann": entangled,
                "re_transition": transition.real,
                "im_transition": transition.imag,
            }
        )
        summaries[name] = {"qubits": qubits, "scale": scale, **_summary(frame), **kernel}
    table = pd.DataFrame.from_dict(summaries, orient="index").rename_axis("map")
    return table, pd.concat(details, names=["map", "row"])


def _encode_all(rows: np.ndarray, maps: dict[str, Any], scale: str) -> dict[str, EncodedData]:
    scales: dict[str, str | None] = dict.fromkeys(maps, scale.replace("minmax", "unit"))
    own = [name for name, feature_map in maps.items() if not isinstance(feature_map, str)]
    if scale == "sigmoid" and 0 < len(own) < len(maps):
        warnings.warn(f"The sigmoid is not applied for your own maps {own}.", stacklevel=4)
        scales |= dict.fromkeys(own)
    return {name: EncodedData(rows, maps[name], scales[name]) for name in maps}


@memory.capped
def _check_memory(name: str, encoding: EncodedData, U: Any, kernel_rows: int) -> None:
    """Refuse a map that cannot fit, given the unitary U of one row."""
    qubits = count_qubits(U.dimension, "a feature map")
    subject = f"the {name} map on {qubits} qubits"
    if isinstance(U, Circuit) and encoding.product_overlaps is None:
        need = states.walk_bytes(U, qubits // 2)
        memory.require(need, f"each layer entropy of {subject}", None, SMALLER)
    need, job = encoding.kernel_bytes(kernel_rows, U.dimension), f"the kernel of {subject}"
    memory.require(need, job, None, f"take fewer rows (--max-rows), or {SMALLER}")
    if encoding.map:
        memory.require(encoding.map.entropy_bytes(1, qubits), f"S of {subject}", None, SMALLER)
        return
    try:  # only a look at its structure tells what a user's unitary takes
        entropies(U)
    except MemoryError as error:
        raise MemoryError(f"for S of {subject}, {error}; {SMALLER}") from None


def _summary(frame: "DataFrame") -> dict[str, Any]:
    """Means, each with the standard error of sampling the rows, which is 0 if all were taken."""
    sampled, defined = frame["von_neumann"].count(), frame["re_transition"].count()
    summary = {
        "rows": len(frame),
        "re_S": frame["re_S"].mean(),
        "im_S": frame["im_S"].mean(),
        "abs_im_S": frame["im_S"].abs().mean(),
        "minus_one_rows": np.count_nonzero(frame["minus_ones"]),
        "state_rows": sampled,
        "orthogonal_rows": sampled - defined,
    }
    unseen = (1 - sampled / len(frame)) ** 0.5
    for name in ("von_neumann", "re_transition", "im_transition"):
        summary[name] = frame[name].mean()
        summary[f"{name}_error"] = unseen and unseen * frame[name].sem()
    return summary


def _state_entropies(
    encoding: EncodedData, sample: np.ndarray, qubits: int
) -> tuple[np.ndarray, np.ndarray]:
    """Across the middle. NaN marks rows outside the sample, and undefined transitions."""
    entangled = np.full(len(encoding.rows), np.nan)
    transition = np.full(len(encoding.rows), complex(np.nan, np.nan))
    if encoding.product_overlaps is not None:
        overlaps = encoding.product_overlaps[sample]
        entangled[sample], transition[sample[overlaps > states.ORTHOGONAL]] = 0, 0
        return entangled, transition
    half = list(range(qubits // 2))
    for row in progress.track(sample, "state entropies"):
        U = encoding.unitary(row)
        try:
            if not (isinstance(U, Circuit) and U.layers):
                # One layer, from a product state.
                last = across_cut(prepared_state(U, "U"), half)
                transition[row] = 0 if abs(last[0, 0]) > states.ORTHOGONAL else transition[row]
            else:
                values, last = states.walk_layers(U, half)
                transition[row] = values.mean()
        except states.OrthogonalStates:
            last = across_cut(prepared_state(U, "U"), half)
        entangled[row] = states.entanglement(last)
    return entangled, transition


def _concentration(K: np.ndarray, rows: int) -> dict[str, Any]:
    """Means over pairs. Sampling the rows moves one by twice the error of the mean over rows."""
    mean, variance = kernel_concentration(K) if len(K) > 1 else (np.nan, np.nan)
    columns = {"kernel_rows": len(K), "kernel_mean": mean, "kernel_variance": variance}
    factor = 2 * (1 / len(K) - 1 / rows) ** 0.5 / max(len(K) - 1, 1)
    columns["kernel_mean_error"] = factor and factor * K.sum(axis=1).std()
    columns["kernel_variance_error"] = factor and factor * np.square(K - mean).sum(axis=1).std()
    return columns


def _svm(K: np.ndarray, classes: np.ndarray, seed: int | None, C: float) -> dict[str, Any]:
    from sklearn.model_selection import StratifiedKFold
    from sklearn.svm import SVC

    sizes, state = np.bincount(classes), int(arguments.seed(seed).generate_state(1)[0])
    folds = StratifiedKFold(min(_FOLDS, sizes.max()), shuffle=True, random_state=state)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        splits = list(folds.split(K, classes))
    scores = [
        SVC(C=C, kernel="precomputed", random_state=0)
        .fit(K[np.ix_(train, train)], classes[train])
        .score(K[np.ix_(test, train)], classes[test])
        for train, test in splits
    ]
    mean = np.mean(scores)
    # Folds can agree by chance, so the error is never under the binomial one.
    variance = max(np.var(scores, ddof=1) / len(scores), mean * (1 - mean) / len(classes))
    return {
        "accuracy": mean,
        "accuracy_error": variance**0.5,
        "majority": sizes.max() / len(classes),
    }


def _classes(y: Any, count: int, chosen: np.ndarray) -> np.ndarray | None:
    """The chosen rows' classes from 0, or None with a warning if they can give no accuracy."""
    import pandas as pd

    if y is None:
        return None
    labels = np.asarray(y, object)
    if labels.shape not in ((count,), (count, 1)):
        raise ValueError(
            f"y must hold one label for each of {count} rows, got shape {labels.shape}"
        )
    codes = pd.factorize(labels.ravel())[0]
    if codes.min() < 0:
        raise ValueError(f"y must hold a label for every row, but row {codes.argmin()} has none")
    classes = pd.factorize(codes[chosen])[0]
    sizes = np.bincount(classes)
    if np.count_nonzero(sizes > 1) < 2 or len(sizes) > len(classes) / 2:
        reason = (
            "classes of two rows or more, and at least two of them; "
            f"these {len(classes)} rows have {len(sizes)} different labels"
        )
    elif find_spec("sklearn") is None:
        reason = "scikit-learn: pip install 'sparsekrylov[ml]'"
    else:
        return classes
    warnings.warn(f"No accuracy is given. It needs {reason}.", stacklevel=4)
    return None


def _named(maps: Any) -> dict[str, Any]:
    if isinstance(maps, Mapping):
        named = dict(maps)
    else:
        named = {}
        for each in maps if isinstance(maps, list | tuple) else [maps]:
            name = each.lower() if isinstance(each, str) else getattr(each, "__name__", "custom")
            named[f"{name} {len(named) + 1}" if name in named else name] = each
    if not named:
        raise ValueError("maps must hold at least one feature map, got none")
    return named
