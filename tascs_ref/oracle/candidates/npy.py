"""The protocol's `npy` capability: an array in a message is replaced by `{"npy": path}`."""

from pathlib import Path
from typing import Any

import numpy as np


def store_arrays(value: object, path: Path) -> Any:
    """Write each array in `value` (an array or nested dicts) to a file with the prefix `path`."""
    if isinstance(value, dict):
        return {key: store_arrays(item, Path(f"{path}-{key}")) for key, item in value.items()}
    if not isinstance(value, np.ndarray):
        return value
    np.save(file_name := f"{path}.npy", np.asarray(value, dtype="<f8", order="C"))
    return {"npy": file_name}


def load_arrays(value: object, max_bytes: int | None = None) -> Any:
    """Invert `store_arrays`. Raise `ChildProcessError` for a file that is not a numeric array."""
    if not isinstance(value, dict):
        return value
    if "npy" not in value:
        return {key: load_arrays(item, max_bytes) for key, item in value.items()}
    try:
        if not (path := Path(value["npy"])).is_file():
            raise ValueError("it is not a regular file")
        if max_bytes is not None and path.stat().st_size > max_bytes:
            raise ValueError(f"it has more than {max_bytes:,} bytes")
        # Mapping the file checks the header's shape against its size before any allocation.
        return np.array(np.lib.format.open_memmap(path, mode="r"))
    except Exception as error:  # NumPy's header parser raises several unrelated types.
        raise ChildProcessError(f"Cannot read the .npy file {value['npy']!r}: {error}.") from None
