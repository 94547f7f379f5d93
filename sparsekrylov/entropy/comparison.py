"""One table that sets feature maps side by side on a data set."""

import warnings
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from sparsekrylov import arguments, memory, progress
from sparsekrylov.circuits.circuit import Circuit
from sparsekrylov.circuits.unitary import prepared_state
from sparsekrylov.entropy import states
from sparsekrylov.entropy.accuracy import (
    BANDWIDTHS,
    WIDER_BANDWIDTHS,
    Kernel,
    rbf_kernel,
    svm_accuracy,
)
from sparsekrylov.entropy.data import as_data, minmax_scale, principal_components
from sparsekrylov.entropy.expressibility import BINS, bin_of, is_resolved, log_ratios, meyer_wallach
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
# However large the states, a sample keeps enough rows for a standard error.
_FEWEST_STATE_ROWS = 8
_FEWEST_KERNEL_ROWS = 50
_KERNEL_WORK = 400**2 * 2**20  # rows^2 x D, which is some ten seconds
_TUNING_ROWS = 600  # they rank the settings to about 0.01, and an SVM of them takes milliseconds
_MOST_ENTANGLED_QUBITS = 22  # beyond, even the smallest samples take many minutes
_ENTROPY_WORK = 2**31  # rows x D^(3/2), a few seconds
_STACKED_AMPLITUDES = 2**14  # of small states that share each call to NumPy, within the cache


def compare_feature_maps(
    X: Any,
    y: Any = None,
    maps: Any = DEFAULT_MAPS,
    scale: str = "minmax",
    max_rows: int | None = 2000,
    seed: int | None = 0,
    C: float | None = None,
    *,
    bandwidth: float | None = None,
    pca: int | None = None,
) -> "DataFrame":
    """A table with one row for each map: qubits, entropies, kernel variance and SVM accuracy.

    X is an array, a DataFrame or the path of a file; the last two may hold the label.
    `maps` are names, functions from a row to a circuit, or a mapping of your own names to either.
    "minmax" puts each column on [0, 1] and then encodes as "unit" does, since raw measurements
    saturate the maps. S covers all rows. The kernel and the state entropies take a random sample
    of `max_rows`, or fewer if the states are large, and state its size and errors. None takes all.
    The accuracy is of an SVM whose penalty `C` and `bandwidth`, a factor on the inputs, are tuned
    by nested cross-validation unless given; `rbf_accuracy` is that of a classical kernel. `pca`
    first reduces the features to that many. A map that is too large is left out with a warning.

    >>> table = compare_feature_maps([[1, 200], [2, 900], [4, 300]])
    >>> table["qubits"].to_dict()
    {'angle': 2, 'amplitude': 2, 'iqp': 2}
    """
    return analyse_feature_maps(X, y, maps, scale, max_rows, seed, C, bandwidth=bandwidth, pca=pca)[
        0
    ]


def analyse_feature_maps(
    X: Any,
    y: Any = None,
    maps: Any = DEFAULT_MAPS,
    scale: str = "minmax",
    max_rows: int | None = 2000,
    seed: int | None = 0,
    C: float | None = None,
    *,
    bandwidth: float | None = None,
    pca: int | None = None,
) -> tuple["DataFrame", "DataFrame"]:
    """The table of `compare_feature_maps`, and the values behind it, indexed by map and row."""
    import pandas as pd

    rows, y, _ = as_data(X, y)
    for name, value in {"C": C, "bandwidth": bandwidth}.items():
        if value is not None and arguments.real(value, name) <= 0:
            raise ValueError(f"{name} must be positive, got {value}")
        if y is None and value not in (None, 1):
            raise ValueError(
                f"{name} is for the SVM, which needs labels; give y (--label), or none"
            )
    rows = prepared(rows, scale, pca)
    most = len(rows) if max_rows is None else arguments.integer(max_rows, "max_rows", 2)
    order = np.random.default_rng(arguments.seed(seed)).permutation(len(rows))[:most]
    encodings = _affordable(
        _encode_all(rows, _named(maps), scale), len(order), max_rows is not None
    )
    costs = {name: _cost(encoding) for name, encoding in encodings.items()}
    # One sample for all maps, so that their accuracies compare.
    chosen = np.sort(order if max_rows is None else order[: _kernel_rows(max(costs.values()))])
    classes, summaries, details, baseline = _classes(y, len(rows), chosen), {}, {}, {}
    few = min(_TUNING_ROWS, _kernel_rows(len(BANDWIDTHS) * max(costs.values())))
    tuning = np.flatnonzero(np.isin(chosen, order[:few]))
    if classes is not None:
        rbf = svm_accuracy(rbf_kernel(rows[chosen]), classes, tuning, WIDER_BANDWIDTHS, None, seed)
        baseline = {f"rbf_{key}": rbf[key] for key in ("accuracy", "accuracy_error")}
        baseline["majority"] = np.bincount(classes).max() / len(classes)
    for name, encoding in progress.track(encodings.items(), "maps"):
        qubits = count_qubits(encoding.dimension(), "a feature map")
        K = encoding.kernel(chosen)
        kernel = _concentration(K, len(rows)) | _expressibility(K, len(rows), 2**qubits)
        if classes is not None:
            tried = _bandwidths(encoding) if bandwidth is None else [bandwidth]
            stretched = _stretched_kernel(encoding, chosen, K)
            kernel |= svm_accuracy(stretched, classes, tuning, tried, C, seed) | baseline
            del stretched
        del K
        S, minus_ones = encoding.entropies()
        affordable = max(_FEWEST_STATE_ROWS, int(_ENTROPY_WORK / costs[name] ** 1.5))
        sample = order if max_rows is None else order[:affordable]
        entangled, transition, spread = _state_entropies(encoding, sample, qubits)
        details[name] = frame = pd.DataFrame(
            {
                "re_S": S.real,
                "im_S": S.imag,
                "minus_ones": np.rint(minus_ones).astype(int),
                "von_neumann": entangled,
                "re_transition": transition.real,
                "im_transition": transition.imag,
                "meyer_wallach": spread,
            }
        )
        summaries[name] = {"qubits": qubits, "scale": scale, **_summary(frame), **kernel}
    table = pd.DataFrame.from_dict(summaries, orient="index").rename_axis("map")
    return table, pd.concat(details, names=["map", "row"])


def prepared(rows: np.ndarray, scale: str, pca: int | None) -> np.ndarray:
    """The rows as the maps get them. Neither step sees a label."""
    arguments.one_of(scale, "scale", ("minmax", *SCALES))
    if pca is not None and scale == "unit":
        raise ValueError("principal components do not lie in [0, 1]; give pca another scale")
    rows = rows if pca is None else principal_components(rows, pca)
    return minmax_scale(rows) if scale == "minmax" else rows


def _encode_all(rows: np.ndarray, maps: dict[str, Any], scale: str) -> dict[str, EncodedData]:
    scales: dict[str, str | None] = dict.fromkeys(maps, scale.replace("minmax", "unit"))
    own = [name for name, feature_map in maps.items() if not isinstance(feature_map, str)]
    if scale == "sigmoid" and 0 < len(own) < len(maps):
        warnings.warn(f"The sigmoid is not applied for your own maps {own}.", stacklevel=4)
        scales |= dict.fromkeys(own)
    return {name: EncodedData(rows, maps[name], scales[name]) for name in maps}


def _cost(encoding: EncodedData) -> int:
    """The amplitudes that one row's state takes."""
    dimension = encoding.dimension()  # which refuses too many qubits
    return dimension if encoding.product_overlaps is None else 1


def _kernel_rows(cost: int) -> int:
    return max(_FEWEST_KERNEL_ROWS, int((_KERNEL_WORK / cost) ** 0.5))


def _affordable(
    encodings: dict[str, EncodedData], rows: int, sampled: bool
) -> dict[str, EncodedData]:
    """Without the maps that are too large, of which it warns. If all are, that is an error."""
    kept, reasons = {}, {}
    for name, encoding in encodings.items():
        try:
            cost = _cost(encoding)
            count = min(rows, _kernel_rows(cost)) if sampled else rows
            _check_memory(name, encoding, encoding.unitary(0), count)
            kept[name] = encoding
        except MemoryError as error:
            reasons[name] = str(error)
    if not kept:
        raise MemoryError(next(iter(reasons.values())))
    slow = [name for name in kept if sampled and _cost(kept[name]) > 2**_MOST_ENTANGLED_QUBITS]
    for name in slow if len(slow) < len(kept) else ():
        del kept[name]
        reasons[name] = (
            f"on more than {_MOST_ENTANGLED_QUBITS} qubits it may take hours; "
            "ask for it alone (--map), or choose fewer features (--features, --pca)"
        )
    for name, reason in reasons.items():
        warnings.warn(f"The {name} map is left out: {reason}.", stacklevel=4)
    return kept


def _bandwidths(encoding: EncodedData) -> Sequence[float]:
    """Those that the map can take. A user's own may need whole numbers, for one."""
    if encoding.map:
        unbounded = encoding.name == "amplitude" or encoding.scale == "sigmoid"
        return (*WIDER_BANDWIDTHS, *BANDWIDTHS[5:]) if unbounded else BANDWIDTHS
    try:
        encoding.stretched(BANDWIDTHS[-1]).kernel(np.arange(min(len(encoding.rows), 8)))
    except (ValueError, TypeError, LookupError) as error:
        warnings.warn(f"A map's bandwidth stays 1, as smaller inputs fail: {error}", stacklevel=4)
        return [1.0]
    return BANDWIDTHS


def _stretched_kernel(encoding: EncodedData, chosen: np.ndarray, K: np.ndarray) -> Kernel:
    """K is that of the `chosen` rows at bandwidth 1."""
    return lambda rows, bandwidth: (
        K[np.ix_(rows, rows)]
        if bandwidth == 1
        else encoding.stretched(bandwidth).kernel(chosen[rows])
    )


@memory.capped
def _check_memory(name: str, encoding: EncodedData, U: Any, kernel_rows: int) -> None:
    """Refuse a map that cannot fit, given the unitary U of one row."""
    qubits = count_qubits(U.dimension, "a feature map")
    subject = f"the {name} map on {qubits} qubits"
    if isinstance(U, Circuit) and encoding.product_overlaps is None:
        need = states.walk_bytes(U, qubits // 2)
        memory.require(need, f"each layer entropy of {subject}", None, SMALLER)
    need, job = (
        encoding.kernel_bytes(kernel_rows, kernel_rows**2, U.dimension),
        f"the kernel of {subject}",
    )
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
    for name in ("von_neumann", "re_transition", "im_transition", "meyer_wallach"):
        summary[name] = frame[name].mean()
        summary[f"{name}_error"] = unseen and unseen * frame[name].sem()
    return summary


def _state_entropies(
    encoding: EncodedData, sample: np.ndarray, qubits: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Entropies across the middle, and Meyer and Wallach's Q. NaN is unsampled or undefined."""
    entangled, spread = np.full((2, len(encoding.rows)), np.nan)
    transition = np.full(len(encoding.rows), complex(np.nan, np.nan))
    if encoding.product_overlaps is not None:
        overlaps = encoding.product_overlaps[sample]
        entangled[sample], transition[sample[overlaps > states.ORTHOGONAL]] = 0, 0
        return entangled, transition, entangled
    half = list(range(qubits // 2))
    step = max(_STACKED_AMPLITUDES >> qubits, 1) if encoding.map else 1
    for start in progress.track(range(0, len(sample), step), "state entropies"):
        rows = sample[start : start + step]
        U: Any = encoding.unitary(rows[0])
        if encoding.map or (isinstance(U, Circuit) and U.layers):
            walk = encoding.map.walk(encoding.rows[rows]) if encoding.map else U.walk()
            memory.require(
                states.walk_bytes(U, len(half)), f"each layer entropy of {qubits} qubits"
            )
            stacks = (x.reshape(len(rows), 2 ** len(half), -1).copy() for x in walk)
            values, last = states.walk_layers(stacks, U.rounding, strict=False)
            transition[rows] = values.mean(axis=0)
        else:  # one layer, from a product state
            last = across_cut(prepared_state(U, "U"), half)[None]
            transition[rows[abs(last[:, 0, 0]) > states.ORTHOGONAL]] = 0
        entangled[rows] = states.entanglement(last)
        spread[rows] = meyer_wallach(last.reshape(len(rows), -1))
    return entangled, transition, spread


def _concentration(K: np.ndarray, rows: int) -> dict[str, Any]:
    """Means over pairs. Sampling the rows moves one by twice the error of the mean over rows."""
    mean, variance = kernel_concentration(K) if len(K) > 1 else (np.nan, np.nan)
    columns = {"kernel_rows": len(K), "kernel_mean": mean, "kernel_variance": variance}
    factor = 2 * (1 / len(K) - 1 / rows) ** 0.5 / max(len(K) - 1, 1)
    columns["kernel_mean_error"] = factor and factor * K.sum(axis=1).std()
    columns["kernel_variance_error"] = factor and factor * np.square(K - mean).sum(axis=1).std()
    return columns


def _expressibility(K: np.ndarray, rows: int, dimension: int) -> dict[str, float]:
    """Of the pairs of data rows. It is NaN where the bins do not resolve the fidelities."""
    places = bin_of(K, BINS)
    counts = np.bincount(places.ravel(), minlength=BINS)
    counts[-1] -= len(K)  # each row with itself
    if len(K) < 2 or dimension < 2 or not is_resolved(counts, dimension):
        return {"expressibility": np.nan, "expressibility_error": np.nan}
    ratios = log_ratios(counts, dimension)
    error = 2 * (1 / len(K) - 1 / rows) ** 0.5 / (len(K) - 1) * ratios[places].sum(axis=1).std()
    return {"expressibility": counts @ ratios / counts.sum(), "expressibility_error": error}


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
        if lone := [*map(str, labels.ravel()[np.bincount(codes)[codes] == 1])]:
            warnings.warn(
                f"The labels {lone[:5]} have one row each, which no classifier can get right; "
                "they may be misspelt.",
                stacklevel=4,
            )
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
