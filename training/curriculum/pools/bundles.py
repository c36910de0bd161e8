"""Arrays, sparse matrices and JSON by name, in one ZIP file. Nothing in it is ever unpickled."""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import msgspec
import numpy as np
from numpy.lib import format as npy

_OF_A_MATRIX = ("data", "indices", "indptr", "shape")


def write(file: Path | IO[bytes], parts: Mapping[str, Any]) -> None:
    """Adds to what the file holds."""
    with zipfile.ZipFile(file, "a") as bundle:
        for name, part in parts.items():
            if isinstance(part, np.ndarray | np.generic):
                _write_array(bundle, f"{name}.npy", part)
            elif hasattr(part, "indptr"):
                for piece in _OF_A_MATRIX:
                    _write_array(bundle, f"{name}.{piece}", getattr(part, piece))
            else:
                bundle.writestr(f"{name}.json", msgspec.json.encode(part))


def read(file: Path | IO[bytes], *only: str) -> dict[str, Any]:
    parts = {}
    with zipfile.ZipFile(file) as bundle:
        for member in bundle.namelist():
            name, _, kind = member.rpartition(".")
            if only and name not in only:
                continue
            if kind == "json":
                parts[name] = msgspec.json.decode(bundle.read(member))
            elif kind == "npy":
                parts[name] = _read_array(bundle, member)
            elif kind == "indptr":
                parts[name] = _read_matrix(bundle, name)
    return parts


def _write_array(bundle: zipfile.ZipFile, name: str, array: Any) -> None:
    with bundle.open(name, "w", force_zip64=True) as member:
        npy.write_array(member, np.asarray(array), allow_pickle=False)


def _read_array(bundle: zipfile.ZipFile, name: str) -> Any:
    with bundle.open(name) as member:
        return npy.read_array(member, allow_pickle=False)


def _read_matrix(bundle: zipfile.ZipFile, name: str) -> Any:
    from scipy.sparse import csr_matrix

    *arrays, shape = (_read_array(bundle, f"{name}.{piece}") for piece in _OF_A_MATRIX)
    return csr_matrix(tuple(arrays), shape=tuple(shape))
