"""Failures that a user can act on. Each message names the thing, the cause and the way out."""


class MienError(Exception):
    """The base of every failure that mien expects."""


class PhotoError(MienError):
    """A photo cannot be read."""

    def __init__(self, name: object, cause: str) -> None:
        super().__init__(name, cause)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.args[0]}: {self.cause}"


class VideoError(MienError):
    """A video or a camera cannot be read, or a video cannot be written."""


class FilterError(MienError):
    """A filter cannot be found, or has a mistake in it."""


class WeightsError(MienError):
    """A model's weights cannot be had."""


class LibraryError(MienError):
    """The library cannot be opened, or cannot do what was asked."""


class NotFound(LibraryError):
    """The library has no such person, face or photo."""


class XmpError(MienError):
    """A photo's XMP cannot be read, or names cannot be put into it."""


class DataError(MienError):
    """Labelled faces cannot be read, or do not suit what was asked."""


class ModelError(MienError):
    """A keypoint model cannot be opened or trained."""


class CompileError(MienError):
    """A model cannot be turned into C, or the C into an executable."""


def cause_of(error: Exception) -> str:
    """A failure in one line. The system's own name their file first, as mien's do."""
    if not isinstance(error, OSError):
        return str(error)
    place = error.filename2 or error.filename
    return f"{f'{place}: ' if place else ''}{error.strerror or error}"
