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


class WeightsError(MienError):
    """A model's weights cannot be had."""


class LibraryError(MienError):
    """The library cannot be opened, or cannot do what was asked."""


class DataError(MienError):
    """Labelled faces cannot be read, or do not suit what was asked."""


class ModelError(MienError):
    """A keypoint model cannot be opened or trained."""
