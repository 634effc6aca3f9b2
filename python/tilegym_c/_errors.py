"""One exception for each tg_status. Each is also the built-in one that a caller would expect."""


class Error(Exception):
    """The base of tilegym's exceptions. `status` is the tg_status."""

    status: int


class NotFoundError(Error, LookupError):
    """An unknown op, backend, operand or attribute."""

    status = 1


class ArgumentError(Error, TypeError, ValueError):
    """A missing, surplus or unusable operand, or a bad attribute value."""

    status = 2


class ShapeError(Error, ValueError):
    """A wrong rank or extent."""

    status = 3


class DTypeError(Error, TypeError):
    """An element type that the op does not take."""

    status = 4


class DeviceError(Error, ValueError):
    """Operands on different devices, or on one that is not there."""

    status = 5


class OverlapError(Error, ValueError):
    """An output shares memory with another operand or with itself."""

    status = 6


class UnsupportedError(Error, NotImplementedError):
    """A valid call that every backend asked has declined."""

    status = 7


class CompileError(Error, RuntimeError):
    """A kernel does not compile. The message holds the compiler's log."""

    status = 8


class OutOfMemoryError(Error, MemoryError):
    """tilegym ran out of memory. For outputs and workspace, the array library raises its own error."""

    status = 9


class DriverError(Error, RuntimeError):
    """The driver or a loaded library reported a failure."""

    status = 10


class PluginError(Error, ImportError):
    """A plugin was refused."""

    status = 11


class FileError(Error, OSError):
    """A file or folder could not be used."""

    status = 12


_BY_STATUS = {kind.status: kind for kind in Error.__subclasses__()}


def make_error(status: int, message: str, cause: Exception | None) -> Error:
    """The exception that the extension raises for a status."""
    if cause is not None:
        summary = str(cause).partition("\n")[0]  # PyTorch appends a C++ stack trace
        message = f"{message}: {summary}"
    error = _BY_STATUS.get(status, Error)(message)  # a plugin may return any number
    error.status = status
    if cause is not None:
        error.__cause__ = cause
    return error
