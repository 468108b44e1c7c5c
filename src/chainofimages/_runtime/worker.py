"""The worker process: it runs one pickled call at a time, until its parent goes.

It is started as a script, and imports only the standard library until it has its parent's path.
"""

import faulthandler
import os
import pickle
import struct
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from types import ModuleType
from typing import IO, Any

MEMORY = 2 * 2**30
_STACK = 32 * 2**20  # resvg recurses with about 32 KB a level, and an overflow kills the process
_STACK_LOCK = threading.Lock()
_LENGTH = struct.Struct("<Q")


def send(pipe: IO[bytes], message: object) -> None:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    rest = memoryview(_LENGTH.pack(len(data)) + data)
    while rest:
        rest = rest[pipe.write(rest) :]


def receive(pipe: IO[bytes]) -> Any:
    def read(count: int) -> bytes:
        chunks = []
        while count:
            if not (chunk := pipe.read(count)):
                raise EOFError
            chunks.append(chunk)
            count -= len(chunk)
        return b"".join(chunks)

    return pickle.loads(read(*_LENGTH.unpack(read(_LENGTH.size))))


def on_large_stack(work: Callable[[], object]) -> None:
    with _STACK_LOCK:
        usual = threading.stack_size(_STACK)
        try:
            (thread := threading.Thread(target=work)).start()
        finally:
            threading.stack_size(usual)
    thread.join()


def attempt(function: Callable[..., object], arguments: tuple[object, ...]) -> tuple[Any, Any]:
    """The result and the error, of which one is `None`. A library's own classes stay here."""
    from chainofimages._core.errors import ChainOfImagesError

    try:
        return function(*arguments), None
    except (ChainOfImagesError, RecursionError) as error:
        return None, error
    except MemoryError:
        return None, MemoryError()
    except BaseException as error:  # A Rust panic is not an Exception.
        return None, RuntimeError(f"{type(error).__name__}: {error}")


if sys.platform == "win32":

    def _confine(lifeline: int) -> None:
        """Windows has no simple cap on memory."""

    def _is_bloated() -> bool:
        return False

else:
    import fcntl
    import resource
    import signal

    def _confine(lifeline: int) -> None:
        # Not RLIMIT_AS: V8 and wasmtime reserve many gigabytes that they never use.
        for limit, most in ((resource.RLIMIT_DATA, MEMORY), (resource.RLIMIT_CORE, 0)):
            with suppress(ValueError, OSError):  # a lower limit is set, or the system has none
                resource.setrlimit(limit, (most, most))
        # When the parent goes, the lifeline closes and SIGIO ends this process, even while a
        # library holds the GIL. Only Linux does that by default.
        signal.signal(signal.SIGIO, signal.SIG_DFL)
        if sys.platform != "linux":
            import ctypes

            libc = ctypes.CDLL(None)
            libc.signal(signal.SIGIO, libc._exit)
        with suppress(OSError):
            fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
            fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)

    def _is_bloated() -> bool:
        """Whether most of the memory is taken, as by a library's cache."""
        try:
            bytes(MEMORY // 4)  # untouched pages, which cost nothing
        except MemoryError:
            return True
        return False


def _serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    root, path = receive(requests)
    sys.path += [entry for entry in path if entry not in sys.path]
    # The __init__ of each of these would import all that a worker never needs.
    for name, folder in (("chainofimages", root), ("chainofimages.drawers", f"{root}/drawers")):
        package = sys.modules[name] = ModuleType(name)
        package.__path__ = [folder]
    send(replies, "ready")
    while True:
        function, arguments, seconds = receive(requests)
        # The parent enforces the deadline. This bounds an orphan where there is no lifeline.
        faulthandler.dump_traceback_later(seconds + 5, exit=True)
        outcome = attempt(function, arguments)
        faulthandler.cancel_dump_traceback_later()
        send(replies, (*outcome, _is_bloated()))
        del arguments, outcome


def _main() -> None:
    requests = os.fdopen(os.dup(0), "rb", 0)
    replies = os.fdopen(os.dup(1), "wb", 0)
    for standard in (0, 1):  # so that no library reads a request, or prints into a reply
        os.dup2(os.open(os.devnull, os.O_RDWR), standard)
    _confine(int(sys.argv[1]))
    on_large_stack(lambda: _serve(requests, replies))
    os._exit(0)


if __name__ == "__main__":
    _main()
