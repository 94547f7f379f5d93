"""A study on disk: one netCDF file, and beside it the pieces that it does not hold yet."""

import io
import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from sparsekrylov.studies import pieces, results, stored_settings
from sparsekrylov.studies.lock import locked
from sparsekrylov.studies.pieces import Piece
from sparsekrylov.studies.study import Study

if TYPE_CHECKING:
    from xarray import Dataset

Change = Callable[["Dataset"], None]


def load_study(path: str | os.PathLike) -> "Dataset":
    """A stored study with every piece finished so far, even while it runs or after it was killed.

    Values that are still missing are NaN, and the attribute `missing` counts their pieces.
    """
    out = resolved(path)
    loose = [piece for _, piece in pieces.read_pieces(out, {})]  # first: a run may be merging them
    stored = _read(out)
    if stored is None:
        raise ValueError(f"cannot read {path}: there is no such study")
    return stored if results.reshaped(stored) else results.fill(stored, results.fits(stored, loose))


def save_study(results: "Dataset", path: str | os.PathLike) -> None:
    """Write a study's results, or a selection of them, to a file that `load_study` opens.

    Unlike `to_netcdf`, this writes complex values whichever netCDF libraries are installed.
    """
    import xarray as xr

    if not isinstance(results, xr.Dataset) or "format_version" not in results.attrs:
        raise TypeError(
            "results must be the Dataset of a study, or a selection from it, with its attributes; "
            f"got a {type(results).__name__}. Save others by to_netcdf(path, engine='h5netcdf')"
        )
    # netCDF4 reads complex numbers as records of their two parts, unless told otherwise.
    records = {name: x for name, x in results.data_vars.items() if x.dtype.names == ("r", "i")}
    results = results.assign(
        {name: (x.dims, x.values["r"] + 1j * x.values["i"], x.attrs) for name, x in records.items()}
    )
    out = resolved(path)
    with _writing(out):
        pieces.write_whole(out, out, _netcdf(results.drop_encoding()), durable=True)
        with suppress(OSError):  # not empty
            pieces.folder_of(out).rmdir()


def resolved(path: str | os.PathLike) -> Path:
    return Path(path).expanduser().resolve()


def current(out: Path, study: Study) -> "Dataset":
    """All that is stored, with room for `study`."""
    loose = [piece for _, piece in pieces.read_pieces(out, {})]
    stored = _read(out)
    if stored is not None:
        return _merged(out, stored, study, loose)
    merged = _merged(out, None, study, [x for x in loose if _outlives_output(x, study)])
    if count := sum(int(results.done(merged, name).sum()) for name in study.measures):
        warnings.warn(
            f"{out} does not exist, but {count} finished pieces of this study still lie in "
            f"{pieces.folder_of(out)} and are reused; delete that folder too to compute them again",
            stacklevel=4,
        )
    return merged


def _outlives_output(piece: Piece, study: Study) -> bool:
    """Deleting the output asks for a fresh start. A piece that was left behind is still used if
    computing it again is sure to give the same: the same libraries, and no code of the user's."""
    measure = study.measures.get(piece.name)
    built_in = measure and not measure.has_user_code and not measure.given_by_functions
    reads_no_file = piece.sketch is None and not piece.inputs
    return bool(built_in) and reads_no_file and piece.versions == pieces.versions()


def _merged(out: Path, stored: "Dataset | None", study: Study, loose: list[Piece]) -> "Dataset":
    if stored is not None:
        if reshaped := results.reshaped(stored):
            raise ValueError(
                f"{out} cannot be resumed: the variables or axes of {reshaped[0]} were cut or "
                f"rearranged after it ran. {results.ELSEWHERE}"
            )
        placed = results.fits(stored, loose)
        stored, held = results.fill(stored, placed), {id(piece) for piece in placed}
        loose = [piece for piece in loose if id(piece) not in held]
    adopted = results.adopt(stored_settings.agreeing(stored, study), study)
    return results.fill(adopted, results.fits(adopted, loose))


def update(
    out: Path, study: Study, new: Mapping[str, Piece], change: Change, shared: bool
) -> "Dataset":
    """Move the `new` pieces and those on disk into the file, after `change` has seen the whole.

    Pieces that a job array has `shared` stay until all are there, in case locks do not reach from
    node to node.
    """
    with _writing(out):
        files = dict(pieces.read_pieces(out, {name: x for name, x in new.items() if x.parts}))
        stored = _read(out)
        for path in list(files) if stored is None else ():
            if path.name not in new and not _outlives_output(files[path], study):
                del files[path]
                path.unlink(missing_ok=True)
        loose = [piece for path, piece in files.items() if piece is not new.get(path.name)]
        copy = None if stored is None else stored.copy(deep=True)
        merged = _merged(out, copy, study, [*loose, *new.values()])
        change(merged)
        for name in results.names(merged):
            if "inputs" in results.notes(merged, name):
                results.notes(merged, name).setdefault("folder", str(out.parent))
        if stored is None or not stored.identical(merged):
            pieces.write_whole(out, out, _netcdf(merged), durable=True)
        if not shared or not merged.attrs["missing"]:
            held = {id(piece) for piece in results.fits(merged, files.values())}
            spent = [path for path, piece in files.items() if id(piece) in held]
            for path in (*spent, *pieces.folder_of(out).glob("*.tmp")):
                path.unlink(missing_ok=True)
            with suppress(OSError):  # not empty
                pieces.folder_of(out).rmdir()
    return merged


def keep(out: Path, piece: Piece) -> None:
    """Store a piece that its worker could not."""
    with _writing(out):
        pieces.write_piece(out, piece)


@contextmanager
def _writing(out: Path) -> Iterator[None]:
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with locked(out):
            yield
    except OSError as error:
        reason = f"cannot write {out}: {error.strerror or error}. What was stored is intact"
        raise OSError(error.errno, reason) from None


def _netcdf(stored: "Dataset") -> bytes:
    """Made in memory, since HDF5 does not recover from a full disk.

    `to_netcdf` would ask the default Dask client's scheduler for a lock, and fail with it.
    """
    from h5netcdf import File
    from xarray.backends import H5NetCDFStore

    buffer = io.BytesIO()
    with H5NetCDFStore(File(buffer, "w"), mode="w", lock=False) as file:
        stored.dump_to_store(file)
    return buffer.getvalue()


def _read(out: Path) -> "Dataset | None":
    import xarray as xr

    try:
        content = out.read_bytes()
    except FileNotFoundError:
        return None
    except IsADirectoryError:
        raise ValueError(
            f"{out} is a folder; a study is stored in a file such as study.nc"
        ) from None
    if not content:
        return None
    try:
        stored = xr.load_dataset(io.BytesIO(content), engine="h5netcdf")
        version, _ = int(stored.attrs["format_version"]), stored.attrs["versions"]
    except (OSError, ValueError, KeyError, RuntimeError):
        raise ValueError(
            f"{out} is not a stored study, or is damaged; it is left as it is"
        ) from None
    pieces.check_format(version, out)
    for variable in map(stored.variables.__getitem__, stored.data_vars):
        if variable.dtype.kind in "UT":
            variable.data = variable.values.astype(object)
    return stored.drop_encoding()
