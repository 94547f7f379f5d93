"""Matrices that users saved with NumPy or SciPy."""

import zlib
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import BadZipFile

import numpy as np
from scipy import sparse

_NUMPY_STARTS = b"\x93NUMPY", b"PK"  # of .npy, and of the zip archive that .npz is
_SAVE = (
    "save a dense matrix with numpy.save, "
    "and a sparse one with scipy.sparse.save_npz(path, H.tocsr())"
)
_OTHER_FORMATS = {
    ".mtx .mm": ("a Matrix Market file", "scipy.io.mmread"),
    ".mat": ("a MATLAB file", "scipy.io.loadmat"),
    ".xlsx .xlsm .xls .ods": ("a spreadsheet", "pandas.read_excel(path, header=None)"),
    ".csv .tsv .txt .dat": ("a text file", "numpy.loadtxt"),
    ".h5 .hdf5 .jld2": ("an HDF5 file", "h5py"),
    ".pkl .pickle .qu": ("a pickle", "the program that wrote it"),
}


def load_matrix(path: str | Path) -> Any:
    """The matrix in a file from `numpy.save`, `numpy.savez` or `scipy.sparse.save_npz`.

    Pickled objects are never loaded.
    """
    try:
        with Path(path).expanduser().open("rb") as file:
            return _read(file, path)
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror or error}") from None


def _read(file: BinaryIO, path: str | Path) -> Any:
    names: list[str] = []
    try:
        stored = np.load(file, allow_pickle=False)
        if isinstance(stored, np.ndarray):
            return stored
        names = [name for name in stored.files if f"{name}.npy" in stored.zip.namelist()]
        if len(names) == 1:
            return stored[names[0]]
        if "format" in names:
            file.seek(0)
            matrix = sparse.load_npz(file)
            if hasattr(matrix, "check_format"):
                matrix.check_format(full_check=True)
            return matrix
    except (ValueError, EOFError, KeyError, NotImplementedError, BadZipFile, zlib.error):
        file.seek(0)
        if file.read(len(_NUMPY_STARTS[0])).startswith(_NUMPY_STARTS):
            raise ValueError(
                f"{path} is damaged, or holds Python objects instead of a matrix; {_SAVE}"
            ) from None
    if names:
        raise ValueError(f"{path} must hold one matrix, but its arrays are {names}")
    suffix = Path(str(path).lower().removesuffix(".gz")).suffix
    for endings, (kind, reader) in _OTHER_FORMATS.items():
        if suffix in endings.split():
            raise ValueError(
                f"{path} is {kind}, and only NumPy's .npy and .npz files are read; "
                f"read it with {reader}, then {_SAVE}"
            )
    raise ValueError(
        f"{path} is empty, or is text or another format than NumPy's .npy and .npz; {_SAVE}"
    )
