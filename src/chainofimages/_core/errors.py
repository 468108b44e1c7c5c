"""The errors that a run can end in."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from chainofimages._core.chain import Chain


class ChainOfImagesError(Exception):
    """The root of every failure. `__cause__` holds a backend's own exception, if any."""

    partial: Chain | None = None
    """The chain up to the failure, or `None` if the error did not come from a run."""
    retryable = False  # nothing in the question or in the model's answer caused it


class DrawingError(ChainOfImagesError):
    """A drawing was refused. The loop throws this into the drawer, which may draw again."""


class LimitError(ChainOfImagesError):
    """A run passed one of the limits set on its `ChainOfImages`."""


class ServiceError(ChainOfImagesError):
    """A server refused a request, or gave no usable reply. A resumed evaluation tries it again."""

    status: int | None = None
    """The HTTP status of a refusal."""
    retryable = True


_Error = TypeVar("_Error", bound=ChainOfImagesError)


def retryable(error: _Error) -> _Error:
    """Mark a failure that may not happen again, so that a resumed evaluation retries it."""
    error.retryable = True
    return error


def excerpt(text: str, length: int = 60) -> str:
    """Quote untrusted text for a one-line message."""
    return repr(text if len(text) <= length else text[:length] + "…")
