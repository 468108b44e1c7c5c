"""A small pool of worker processes, for work on untrusted text that must be able to be stopped.

`multiprocessing` would import the user's main module, and `concurrent.futures` refuses work once
the main thread has ended. So these are plain child processes, and the parent needs no thread.
"""

import atexit
import os
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, TypeVar, cast

from chainofimages._core import scope
from chainofimages._core.errors import ChainOfImagesError, DrawingError, retryable
from chainofimages._runtime import worker

SETTING = "CHAINOFIMAGES_WORKERS"
_MOST_BY_DEFAULT = 4
_START_SECONDS = 60
_OUT_OF_MEMORY = f"needed more than {worker.MEMORY // 2**30} GiB of memory"

_T = TypeVar("_T")


class WorkerError(ChainOfImagesError):
    """A worker could not start, which is no fault of the drawing."""

    retryable = True


class _JobError(Exception):
    """Why a worker gave no result, in words that follow the name of its job."""


class _KilledError(_JobError):
    """Something outside ended the worker."""


def call(
    function: Callable[..., _T], *arguments: object, seconds: float, subject: str = "The drawing"
) -> _T:
    """Run one of this package's functions in a worker, for at most `seconds`."""
    try:
        result, error = _attempt(function, arguments, seconds)
        if isinstance(error, MemoryError):
            raise _JobError(_OUT_OF_MEMORY)
        if isinstance(error, RecursionError):
            raise _JobError("has too deep a nesting")
    except _KilledError as killed:
        raise WorkerError(f"A worker process was ended from outside twice ({killed}).") from None
    except _JobError as failure:
        raise retryable(DrawingError(f"{subject} {failure}. Make it simpler.")) from None
    if error is not None:
        raise error
    return cast(_T, result)


def _attempt(
    function: Callable[..., object], arguments: tuple[object, ...], seconds: float
) -> tuple[Any, Any]:
    size = _pool_size()
    if not size:
        return _pool.here(function, arguments)
    try:
        return _pool.call(size, function, arguments, seconds)
    except _KilledError:  # That was no fault of the job's.
        return _pool.call(size, function, arguments, seconds)


def _pool_size() -> int:
    given = os.environ.get(SETTING, "").strip()
    if given and not given.isdecimal():
        raise WorkerError(f"{SETTING} must be a number of processes, or 0, not {given!r}.")
    return int(given) if given else max(min(os.cpu_count() or 1, _MOST_BY_DEFAULT), 2)


if sys.platform == "win32":
    import _winapi
    import msvcrt

    def _detached(lifeline: int) -> dict[str, Any]:
        return {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}

    def _readable(pipe: IO[bytes], seconds: float) -> bool:
        try:
            if _winapi.PeekNamedPipe(msvcrt.get_osfhandle(pipe.fileno()))[0]:
                return True
        except OSError:  # closed, which reading will show
            return True
        time.sleep(min(seconds, 0.001))
        return False

else:

    def _detached(lifeline: int) -> dict[str, Any]:
        return {"pass_fds": [lifeline], "start_new_session": True}  # out of Ctrl-C's reach

    def _readable(pipe: IO[bytes], seconds: float) -> bool:
        (poll := select.poll()).register(pipe, select.POLLIN)
        return bool(poll.poll(1000 * seconds))


class _Worker:
    def __init__(self) -> None:
        if not sys.executable or getattr(sys, "frozen", False):
            raise OSError("this program has no Python interpreter to start")
        theirs, ours = os.pipe()
        self._lifeline = os.fdopen(ours, "wb", 0)
        environment = {
            name: value
            for name, value in os.environ.items()
            if name == "PYTHONHOME" or not name.startswith("PYTHON")
        }
        environment |= {"OPENBLAS_NUM_THREADS": "1", "RAYON_NUM_THREADS": "4", "TZ": "UTC"}
        try:
            self.process = subprocess.Popen(
                # With -S and -P, no sitecustomize runs and no file of the user's is on the path.
                [sys.executable, "-S", "-P", worker.__file__, str(theirs)],
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                bufsize=0, env=environment, **_detached(theirs),
            )  # fmt: skip
        finally:
            os.close(theirs)
        self._requests = cast(IO[bytes], self.process.stdin)
        self._replies = cast(IO[bytes], self.process.stdout)

    def greet(self) -> None:
        # The script's folder comes last, where a module of the user's shadows no library.
        own = {Path.cwd(), Path(sys.argv[0] if sys.argv else "").resolve().parent}
        path = sorted((Path(entry).resolve() for entry in sys.path), key=own.__contains__)
        self.exchange((str(Path(__file__).parent.parent), list(map(str, path))), _START_SECONDS)

    def exchange(self, message: object, seconds: float) -> Any:
        worker.send(self._requests, message)
        if not scope.wait(lambda pause: _readable(self._replies, pause), seconds):
            raise TimeoutError
        return worker.receive(self._replies)

    def cause_of_death(self) -> _JobError:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(1)
        code = self.process.returncode or 0
        if code >= 0:
            return _JobError(f"crashed the renderer (exit status {code})")
        name = signal.Signals(-code).name
        description = signal.strsignal(-code)
        if name in ("SIGKILL", "SIGTERM", "SIGHUP", "SIGINT", "SIGQUIT"):
            return _KilledError(description)
        if name in ("SIGABRT", "SIGTRAP"):  # Rust aborts when an allocation fails, and V8 traps.
            return _JobError(
                f"crashed the renderer ({description}), most likely as it {_OUT_OF_MEMORY}"
            )
        return _JobError(f"crashed the renderer ({description})")

    def close(self) -> None:
        for pipe in (self._requests, self._replies, self._lifeline):
            pipe.close()

    def stop(self) -> None:
        self.process.kill()
        self.close()
        self.process.wait()


class _WorkerPool:
    def __init__(self) -> None:
        self._reset()

    def _reset(self) -> None:
        self._changed = threading.Condition()
        self._here = threading.Lock()
        self._all: set[_Worker] = set()
        self._idle: list[_Worker] = []
        self._taken = 0

    def here(
        self, function: Callable[..., object], arguments: tuple[object, ...]
    ) -> tuple[Any, Any]:
        outcomes = []
        with self._here:  # the libraries are not all safe on threads
            worker.on_large_stack(lambda: outcomes.append(worker.attempt(function, arguments)))
        return outcomes[0]

    def call(
        self, size: int, function: Callable[..., object], arguments: object, seconds: float
    ) -> tuple[Any, Any]:
        def claim(pause: float) -> bool:
            with self._changed:
                free = self._changed.wait_for(lambda: self._taken < size, pause)
                if free:
                    self._taken += 1
                return free

        scope.wait(claim)
        member, spent = None, True
        try:
            member = self._take()
            try:
                result, error, spent = member.exchange((function, arguments, seconds), seconds)
            except TimeoutError:
                raise _JobError(f"took more than {seconds:g} s to render") from None
            except (OSError, EOFError):
                raise member.cause_of_death() from None
            return result, error
        finally:
            if member and spent:
                self._retire(member)
            with self._changed:
                if member and not spent:
                    self._idle.append(member)
                self._taken -= 1
                self._changed.notify()

    def _take(self) -> _Worker:
        """The worker that was used last, whose libraries are loaded, or else a new one."""
        with self._changed:
            while self._idle:
                if (member := self._idle.pop()).process.poll() is None:
                    return member
                self._retire(member)
        try:
            self._all.add(member := _Worker())
            try:
                member.greet()
            except BaseException:
                self._retire(member)
                raise
        except (OSError, EOFError) as error:
            raise WorkerError(
                f"Cannot start a process to render in ({error!r}). Where child processes are "
                f"forbidden, set {SETTING}=0 to render in this one."
            ) from error
        return member

    def _retire(self, member: _Worker) -> None:
        member.stop()
        self._all.discard(member)

    def stop_idle(self) -> None:
        with self._changed:
            while self._idle:
                self._retire(self._idle.pop())

    def disown(self) -> None:
        """After a fork, the workers are the parent's."""
        for member in self._all:
            member.close()
            member.process.returncode = 0
        self._reset()


_pool = _WorkerPool()
atexit.register(_pool.stop_idle)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_pool.disown)
