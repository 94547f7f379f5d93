"""Matrices that users saved with NumPy or SciPy."""

import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from scipy import sparse


def load_matrix(path: str | Path) -> Any:
    """The matrix in a file from `numpy.save`, `numpy.savez` or `scipy.sparse.save_npz`.

    Pickled objects are never loaded.
    """
    try:
        with Path(path).expanduser().open("rb") as file:
            stored = np.load(file, allow_pickle=False)
            if isinstance(stored, np.ndarray):
                return stored
            if len(stored.files) == 1:
                return stored[stored.files[0]]
            if "format" in stored.files:
                file.seek(0)
                matrix = sparse.load_npz(file)
                if hasattr(matrix, "check_format"):
                    matrix.check_format(full_check=True)
                return matrix
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror or error}") from None
    except (ValueError, EOFError, KeyError, NotImplementedError, BadZipFile, zlib.error):
        raise ValueError(
            f"{path} is damaged, or holds text or Python objects instead of a matrix; save a dense "
            "matrix with numpy.save, and a sparse one with scipy.sparse.save_npz(path, H.tocsr())"
        ) from None
    raise ValueError(f"{path} must hold one matrix, but its arrays are {stored.files}")
