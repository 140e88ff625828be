"""The container of a model file: arrays and one JSON document, as safetensors."""

import json
import os
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from aspectra import limits
from aspectra._version import __version__
from aspectra.errors import AspectraError
from aspectra.formats.files import StrPath, unreadable

FORMAT = 3

# One metadata key only, since safetensors writes several in an order that changes from run to run.
_KEY = "aspectra"
_DOCUMENT = "document"
_MAX_HEADER_BYTES = 1 << 20
_REMEDY = "Copy it again, or fit it again."

Arrays = Mapping[str, np.ndarray]


def pack(document: Mapping[str, Any], arrays: Arrays) -> bytes:
    text = json.dumps(document, separators=(",", ":"), default=lambda number: number.tolist())
    tensors = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    tensors[_DOCUMENT] = np.frombuffer(text.encode(), np.uint8)
    _check_size(sum(tensor.nbytes for tensor in tensors.values()), "The fitted model")
    label = {"format": FORMAT, "version": __version__, "crc32": _checksum(tensors)}
    return safetensors.numpy.save(tensors, {_KEY: json.dumps(label)})


def unpack(data: bytes, name: str) -> tuple[dict[str, Any], dict[str, np.ndarray], int]:
    """The document, the arrays and the number of their format."""
    label = _check_header(data, len(data), name)
    try:
        tensors = safetensors.numpy.load(data)
        if _checksum(tensors) != label["crc32"]:
            raise ValueError("its checksum is wrong")
        document = json.loads(tensors.pop(_DOCUMENT).tobytes())
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise damaged(name, error) from None
    return document, tensors, label["format"]


def read(path: StrPath) -> bytes:
    """A model file's bytes. Its header is checked first, so that no other large file is ever loaded."""
    try:
        with Path(path).open("rb") as file:
            _check_header(file.read(8 + _MAX_HEADER_BYTES), os.fstat(file.fileno()).st_size, str(path))
            file.seek(0)
            return file.read()
    except OSError as error:
        raise unreadable(path, error, "Check the path, or run `aspectra fit`.") from None


def damaged(name: str, cause: object) -> AspectraError:
    return AspectraError(f"{name}: the model file is damaged ({cause}). {_REMEDY}")


def _check_header(start: bytes, size: int, name: str) -> dict[str, Any]:
    length = int.from_bytes(start[:8], "little")
    if size == 0:
        raise AspectraError(f"{name}: is empty. Give a model file that `aspectra fit` wrote.")
    foreign = AspectraError(f"{name}: is not an aspectra model. Give a file that `aspectra fit` wrote.")
    cut_off = AspectraError(f"{name}: the model file is cut off after {size:,} bytes. {_REMEDY}")
    if length > _MAX_HEADER_BYTES or start[8:9] not in (b"{", b""):
        raise foreign
    if size < 8 + length:
        raise cut_off
    try:
        header = json.loads(start[8 : 8 + length])
        label = json.loads(header.pop("__metadata__")[_KEY])
        newer = label["format"] > FORMAT
        declared = max(int(entry["data_offsets"][1]) for entry in header.values())
    except (LookupError, TypeError, ValueError, OverflowError, RecursionError):
        raise foreign from None
    if newer:
        raise AspectraError(
            f"{name}: has model format {label['format']}, from aspectra {label.get('version')}, and aspectra "
            f"{__version__} reads formats up to {FORMAT}. Upgrade to a newer aspectra."
        )
    _check_size(declared, name)
    if size != 8 + length + declared:
        raise cut_off if size < 8 + length + declared else damaged(name, "it is longer than its header says")
    return label


def _check_size(declared: int, name: str) -> None:
    if declared > limits.MAX_MODEL_BYTES:
        raise AspectraError(
            f"{name}: declares {declared >> 20:,} MB of arrays, and the limit is "
            f"{limits.MAX_MODEL_BYTES >> 20:,} MB. Fit with a lower `n_topics` or a higher `min_df`."
        )


def _checksum(tensors: Arrays) -> int:
    value = 0
    for name, tensor in sorted(tensors.items()):
        value = zlib.crc32(f"{name} {tensor.dtype} {tensor.shape}".encode(), value)
        value = zlib.crc32(tensor.ravel().view(np.uint8).data, value)
    return value
