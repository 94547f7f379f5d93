"""A reservoir as a step of a scikit-learn pipeline."""

import hashlib
from typing import Any, Self

import numpy as np

from sparsekrylov import arguments
from sparsekrylov.reservoir.reservoir import Reservoir
from sparsekrylov.reservoir.setup import USUAL_SITE

try:
    from sklearn.base import BaseEstimator, TransformerMixin
    from sklearn.utils.validation import check_array, check_is_fitted
except ImportError as error:
    raise ImportError(
        "ReservoirTransformer needs scikit-learn: pip install 'sparsekrylov[ml]'"
    ) from error


class ReservoirTransformer(TransformerMixin, BaseEstimator):
    """Each row of X is one sequence of inputs, and becomes the K V features of its last step.

    X has shape (sequences, steps), or (sequences, steps, columns) for vector inputs. Each sequence
    starts from the initial state, and has noise of its own. With a `seed` the same X always gives
    the same result, and another X gets other noise. With `clip`, an input beyond the range counts
    as its nearest end, as a scaler that was fitted on other rows calls for. The other parameters
    are those of `Reservoir`.

    >>> import sparsekrylov as sk
    >>> X = [[0.3, -1.0], [0.5, 0.5]]
    >>> sk.ReservoirTransformer(sk.ising(4), "Z0", T=3, V=2).fit_transform(X)[0].round(4)
    array([0.1714, 0.0252])
    """

    def __init__(
        self,
        H: Any,
        observables: Any,
        T: float | None = None,
        V: Any = None,
        noise: float = 0.0,
        input_sites: Any = USUAL_SITE,
        encoding: Any = "amplitude",
        initial_state: Any = None,
        dtype: Any = "float64",
        seed: int | None = None,
        *,
        drive: Any = None,
        shots: int | None = None,
        share_shots: bool = False,
        backaction: float | None = None,
        input_range: tuple[float, float] | None = None,
        dims: Any = None,
        clip: bool = False,
    ) -> None:
        self.H, self.observables, self.T, self.V, self.noise = H, observables, T, V, noise
        self.input_sites, self.encoding, self.initial_state = input_sites, encoding, initial_state
        self.dtype, self.seed, self.drive, self.shots = dtype, seed, drive, shots
        self.share_shots, self.backaction = share_shots, backaction
        self.input_range, self.dims, self.clip = input_range, dims, clip

    def fit(self, X: Any, y: Any = None) -> Self:
        """Builds the reservoir. There is nothing to learn."""
        if np.ndim(self.V):
            raise ValueError(f"V must be one number, got {self.V!r}")
        settings = {name: x for name, x in self.get_params(deep=False).items() if name != "clip"}
        self.reservoir_ = Reservoir(**settings)
        self.n_features_in_ = check_array(X, allow_nd=True).shape[1]
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = np.ascontiguousarray(check_array(X, allow_nd=True, dtype=float))
        X = X.clip(*self.reservoir_.input_range) if self.clip else X
        key = int.from_bytes(hashlib.sha256(X.tobytes()).digest()[:16])
        seed = arguments.seed(self.seed).entropy
        return self.reservoir_.last_features(X, int(arguments.stream(seed, key).integers(2**63)))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """O0_t1, O0_t2, ...: each observable at each of its times."""
        check_is_fitted(self)
        K, V = self.reservoir_.shape
        return np.array([f"O{k}_t{j + 1}" for k in range(K) for j in range(V)], object)
