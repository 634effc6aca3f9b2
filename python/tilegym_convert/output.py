"""Writes a file to whatever its path names."""

import errno
import os
import shutil
import tempfile
from pathlib import Path


def _descriptor(path: Path) -> int | None:
    """The descriptor that a path such as /dev/stdout or /dev/fd/3 stands for."""
    while path.is_symlink():
        if path.parent.resolve() == Path("/proc/self/fd").resolve():
            return int(path.name)
        path = path.parent / path.readlink()
    return None


def _replace(path: Path, data: bytes) -> None:
    """A write that fails leaves the old file whole."""
    if path.exists() and not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(data)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)


def is_stream(path: Path) -> bool:
    """Whether a path names a descriptor, a pipe or a device: anything but a file, present or to be made."""
    try:
        path.stat()  # raises for links that form a circle
    except FileNotFoundError:
        return False
    return _descriptor(path) is not None or not path.is_file()


def write(path: Path, data: bytes) -> None:
    if not is_stream(path):
        _replace(path.resolve(), data)
    elif (descriptor := _descriptor(path)) is None:
        path.write_bytes(data)
    else:  # opening its path anew would empty a file that the shell opened with >>
        with open(descriptor, "wb", closefd=False) as stream:
            stream.write(data)
