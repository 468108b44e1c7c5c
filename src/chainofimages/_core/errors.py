"""The errors that a run can end in."""

from typing import Any, TypeVar, get_args

from chainofimages._core.values import Reply


class ChainOfImagesError(Exception):
    """The root of every failure. `__cause__` holds a backend's own exception, if any."""

    partial: Any = None  # Naming its type would make a circle, since `Chain` raises these errors.
    """The `Chain` up to the failure, or `None` if the error did not come from a run."""
    reply: Reply | None = None
    """If a model's reply was the cause, as when it broke off: its text and what it cost."""
    retryable: bool = False
    """Whether the same call may succeed another time. A resumed evaluation tries those again."""


class DrawingError(ChainOfImagesError):
    """A drawing was refused. The loop throws this into the drawer, which may draw again."""


class LimitError(ChainOfImagesError):
    """A run passed one of the limits set on its `ChainOfImages`."""


class ServiceError(ChainOfImagesError):
    """A server refused a request, or gave no usable reply. A resumed evaluation tries it again."""

    retryable = True

    def __init__(self, *args: object, status: int | None = None) -> None:
        super().__init__(*args)
        self.status = status
        """The HTTP status of a refusal."""


_Error = TypeVar("_Error", bound=ChainOfImagesError)


def retryable(error: _Error) -> _Error:
    """Mark a failure that neither the question nor the model's answer caused."""
    error.retryable = True
    return error


def excerpt(text: str, length: int = 60) -> str:
    """Quote untrusted text for a one-line message."""
    return repr(text if len(text) <= length else text[:length] + "…")


def check_choice(name: str, value: object, literal: Any) -> None:
    """Refuse an argument that is not among the values of its `Literal` type."""
    if value not in get_args(literal):
        raise ValueError(f"{name} must be one of {', '.join(get_args(literal))}, not {value!r}.")
