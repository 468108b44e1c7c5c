"""A response of server-sent events, read on a thread so that the run can leave it at any time."""

import socket
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import httpx
from httpx_sse import EventSource

from chainofimages._core.errors import ChainOfImagesError, ServiceError
from chainofimages._runtime.threads import abandonable_stream


def is_open_stream(response: httpx.Response) -> bool:
    is_a_stream = "text/event-stream" in response.headers.get("content-type", "")
    return is_a_stream and response.is_success and not response.is_closed


def data_of(response: httpx.Response, seconds: float, most: int) -> Generator[str, None, None]:
    """Each event's data, within so many `seconds` and bytes. Closing this closes the request."""
    deadline = time.monotonic() + seconds

    def bounded_text() -> Iterator[str]:
        for text in response.iter_text():
            if response.num_bytes_downloaded > most:
                raise ChainOfImagesError(f"The server sent more than {most // 2**20} MiB.")
            if time.monotonic() > deadline:
                raise TimeoutError
            yield text

    def read() -> Iterator[str]:
        bounded: Any = SimpleNamespace(headers=response.headers, iter_text=bounded_text)
        try:
            yield from (event.data for event in EventSource(bounded).iter_sse() if event.data)
        except ChainOfImagesError:
            raise
        except Exception as error:  # of httpx, or of its fork httpx2
            raise ServiceError(f"The reply broke off ({type(error).__name__}).") from error
        finally:
            response.close()

    try:
        yield from abandonable_stream(read)
    finally:
        _hang_up(response)


def _hang_up(response: httpx.Response) -> None:
    """Closing would not wake the thread that waits for the server. HTTP/2 shares its socket."""
    stream = response.extensions.get("network_stream")
    if stream and not response.is_closed and response.http_version != "HTTP/2":
        with suppress(OSError):
            stream.get_extra_info("socket").shutdown(socket.SHUT_RDWR)
