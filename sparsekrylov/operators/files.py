"""Matrices that users saved with NumPy, SciPy or MATLAB."""

import gzip
import re
import zlib
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import BadZipFile

import numpy as np
from scipy import sparse

from sparsekrylov import memory

_ENDING = r"\.(?:np[yz]|mat|mtx(?:\.gz)?)"
_FILE = re.compile(rf"(.*{_ENDING})(?::([^:/\\]+))?", re.IGNORECASE | re.DOTALL)
_NUMPY_STARTS = b"\x93NUMPY", b"PK"  # of .npy, and of the zip archive that .npz is
_FORMATS = ".npy, .npz, .mtx and .mat"
_SAVE = (
    "save a dense matrix with numpy.save, "
    "and a sparse one with scipy.sparse.save_npz(path, H.tocsr())"
)
_OTHER_FORMATS = {
    ".xlsx .xlsm .xls .ods": ("a spreadsheet", "pandas.read_excel(path, header=None)"),
    ".csv .tsv .txt .dat": ("a text file", "numpy.loadtxt"),
    ".h5 .hdf5 .jld2": ("an HDF5 file", "h5py"),
    ".pkl .pickle .qu": ("a pickle", "the program that wrote it"),
}
_REAL = r"-?+(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?+\d++)?+"
_ENTRIES = {  # the numbers of each kind of Matrix Market entry, in words and as patterns
    "real": ("one number, written like -1.5e-3", [_REAL]),
    "complex": ("two numbers, written like -1.5e-3", [_REAL, _REAL]),
    "pattern": ("no value", []),
    **dict.fromkeys(["integer", "unsigned-integer"], ("one whole number", [r"-?+\d++"])),
}
_ANY_DIGIT = bytes.maketrans(b"123456789", b"0" * 9)
_BYTES_PER_ENTRY = 200.0  # its line of text twice, and the entry with its mirror image twice
_DAMAGED = (ValueError, EOFError, KeyError, NotImplementedError, BadZipFile, zlib.error)


def load_matrix(path: str | Path, name: str | None = None) -> Any:
    """The matrix in a .npy, .npz, Matrix Market (.mtx, .mtx.gz) or MATLAB (.mat) file.

    Of a file with several arrays, `name` chooses one, and so does a path such as "chain.npz:H".
    Pickled objects are never loaded.
    """
    path, name = split_name(path) if name is None else (Path(path), name)
    try:
        with path.expanduser().open("rb") as file:
            if path.suffix.lower() == ".mat":
                return _read_matlab(file, path, name)
            if path.name.lower().endswith((".mtx", ".mtx.gz")):
                return _read_matrix_market(file, path, name)
            return _read_numpy(file, path, name)
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror or error}") from None


def load_hamiltonian(path: str | Path, qubits: int) -> Any:
    """The matrix in a file that is named for `qubits`. A smaller one is that of a sector."""
    matrix = load_matrix(path)
    size = max(matrix.shape, default=0)
    if size.bit_count() == 1 and size.bit_length() - 1 > qubits and matrix.ndim == 2:
        raise ValueError(f"{path} has dimension {size}, which is not that of {qubits} qubits")
    return matrix


def names_a_file(text: str) -> bool:
    return bool(_FILE.fullmatch(text))


def split_name(path: str | Path) -> tuple[Path, str | None]:
    """The file, and the array that "file.npz:name" names in it."""
    match = _FILE.fullmatch(str(path))
    if not match or Path(path).expanduser().exists():
        return Path(path), None
    return Path(match[1]), match[2]


def _chosen(names: list[str], name: str | None, path: Path) -> str:
    if name is None and len(names) != 1:
        remedy = f"; name one, as in {path}:{names[0]}" if names else ""
        raise ValueError(f"{path} must hold one matrix, but its arrays are {names}{remedy}")
    if name is not None and name not in names:
        held = f"its arrays are {names}" if names else "it holds one matrix, without a name"
        raise ValueError(f"{path} has no array {name!r}; {held}")
    return name or names[0]


def _read_numpy(file: BinaryIO, path: Path, name: str | None) -> Any:
    names: list[str] = []
    try:
        stored = np.load(file, allow_pickle=False)
        if not isinstance(stored, np.ndarray):
            names = [x for x in stored.files if f"{x}.npy" in stored.zip.namelist()]
        if name in names or (name is None and len(names) == 1):
            return stored[name or names[0]]
        if name is None and isinstance(stored, np.ndarray):
            return stored
        if name is None and "format" in names:
            file.seek(0)
            return _checked(sparse.load_npz(file))
    except _DAMAGED:
        file.seek(0)
        if file.read(len(_NUMPY_STARTS[0])).startswith(_NUMPY_STARTS):
            raise ValueError(
                f"{path} is damaged, or holds Python objects instead of a matrix; {_SAVE}"
            ) from None
    else:
        if names or name is not None:
            _chosen(names, name, path)
    suffix = Path(str(path).lower().removesuffix(".gz")).suffix
    for endings, (kind, reader) in _OTHER_FORMATS.items():
        if suffix in endings.split():
            raise ValueError(
                f"{path} is {kind}, and only {_FORMATS} files are read; "
                f"read it with {reader}, then {_SAVE}"
            )
    raise ValueError(f"{path} is empty, or is text or another format than {_FORMATS}; {_SAVE}")


def _read_matrix_market(file: BinaryIO, path: Path, name: str | None) -> Any:
    from scipy import io

    if name is not None:
        _chosen([], name, path)
    try:
        *_, entries, layout, field, symmetry = io.mminfo(path.expanduser())
        memory.require(_BYTES_PER_ENTRY * entries, f"the {entries} entries of {path}")
        text = gzip.decompress(file.read()) if path.suffix == ".gz" else file.read()
        _check_entries(text, layout, field)
        # SciPy's parser crashes on a last line that ends in a space instead of a line break.
        matrix = io.mmread(BytesIO(text + b"\n"), spmatrix=False)
        if layout == "coordinate" and symmetry != "general" and matrix.tocsr().nnz < matrix.nnz:
            raise ValueError(
                f"an entry is given twice; list one triangle, or call it general, not {symmetry}"
            )
        return matrix
    except (*_DAMAGED, OverflowError, RuntimeError) as error:
        raise ValueError(f"{path} is no Matrix Market file, or is damaged: {error}") from None


def _check_entries(text: bytes, layout: str, field: str) -> None:
    """SciPy reads a line only as far as it can: 1,5 would be 1, and 1.5D+01 would be 1.5."""
    words, numbers = _ENTRIES.get(field, _ENTRIES["real"])
    entry = r"[ \t]++".join([r"\d++"] * 2 * (layout == "coordinate") + numbers)
    header = re.match(rb"(?:\s*+%.*+)*+\s*+.*+", text)  # up to the end of the line of sizes
    other_line = re.compile(rf"\n(?![ \t]*+(?:{entry})?[ \t\r]*+$)(.*)".encode(), re.MULTILINE)
    start = header.end() if header else len(text)
    forms = {*BytesIO(text[start:].translate(_ANY_DIGIT))}  # lines that differ in more than digits
    if other_line.search(b"\n".join([b"", *forms])) and (bad := other_line.search(text, start)):
        line, shown = text.count(b"\n", 0, bad.end()) + 1, bad[1].strip()[:80].decode("latin-1")
        place = "a row, a column and " * (layout == "coordinate")
        raise ValueError(f"by the first line, line {line} must hold {place}{words}; got {shown!r}")


def _read_matlab(file: BinaryIO, path: Path, name: str | None) -> Any:
    from scipy import io

    try:
        stored = io.loadmat(file, variable_names=name and [name], spmatrix=False)
        names = [each[0] for each in io.whosmat(file)]
    except NotImplementedError:
        raise ValueError(
            f"{path} is in MATLAB's format 7.3, which SciPy does not read; save it with '-v7'"
        ) from None
    except (*_DAMAGED, io.matlab.MatReadError, IndexError, TypeError, OSError) as error:
        raise ValueError(
            f"{path} is no MATLAB file of version 4 to 7, or is damaged: {error}"
        ) from None
    matrix = stored[chosen := _chosen(names, name, path)]
    if matrix.dtype.kind not in "biufc":
        raise ValueError(f"{chosen} in {path} must be a matrix, but is a struct, a cell or text")
    return _checked(matrix)


def _checked(matrix: Any) -> Any:
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return matrix
