"""Files that `convert` writes."""

from __future__ import annotations

import contextlib
import gzip
import os
import shutil
import tempfile
from typing import IO, Iterator


def spare_inputs(path: str, inputs: list[str]) -> None:
    """Refuse to replace one of these real paths, or a file in one."""
    final = os.path.realpath(path)
    for each in inputs:
        if os.path.isfile(final) and os.path.commonpath([final, each]) == each:
            raise ValueError(f"{path}: writing there would overwrite the input {each}")


@contextlib.contextmanager
def _replacing(path: str) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole."""
    if os.path.exists(path) and not os.path.isfile(path):
        with open(path, "wb") as file:
            yield file
        return
    final = os.path.realpath(path)
    partial = os.path.join(os.path.dirname(final), f".stepscope-{os.urandom(6).hex()}")
    try:
        with open(partial, "xb") as file:
            yield file
        if os.path.exists(final):
            shutil.copymode(final, partial)
        os.replace(partial, final)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.remove(partial)
        if isinstance(error, OSError) and error.filename == partial:
            error.filename = path
        raise


@contextlib.contextmanager
def writing(path: str, zipped: bool) -> Iterator[IO[bytes]]:
    """A file whose descriptor C can write to."""
    with _replacing(path) as file:
        if not zipped:
            yield file
            return
        # Beside the output, since /tmp may be too small for a trace.
        folder = os.path.dirname(file.name) if os.path.isfile(file.name) else None
        with tempfile.TemporaryFile(dir=folder) as plain:
            yield plain
            plain.seek(0)
            with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                shutil.copyfileobj(plain, packed)
