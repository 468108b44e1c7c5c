"""Run jobs on a Ray cluster. Only a few are in flight at any time."""

import io
import os
import pickle
import socket
import sys
import tempfile
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

from chainofimages import ChainOfImagesError
from chainofimages._runtime.backends import LocalModel
from chainofimages._runtime.extras import needs
from chainofimages.evaluation._arms import Trial, TrialResult, TrialRunner
from chainofimages.evaluation._questions.cells import self_contained

_RESTARTS = 3  # for each worker, and for each job
_ON_THIS_MACHINE_ONLY = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


def on_ray(
    worker: TrialRunner, jobs: Iterator[Sequence[Trial]], count: int, address: str
) -> Generator[TrialResult, None, None]:
    """Each of `count` actors unpickles the models once. One that dies is restarted."""
    with needs("ray"):
        import ray

    try:
        with _connected(ray, address) as home, _actors(ray, worker, count, home) as actors:
            yield from _served(ray, actors, jobs)
    except (ray.exceptions.RayError, ConnectionError) as error:
        raise ChainOfImagesError(
            "Ray failed; run again to resume. Every node needs this package's dependencies, and "
            f"in a Ray session of your own the package too. {error}"
        ) from error


@contextmanager
def _connected(ray: Any, address: str) -> Iterator[str | None]:
    """Gives the home folder that the workers must be handed back, if they have lost it."""
    if ray.is_initialized():  # The session is the user's.
        yield None
        return
    options = {"log_to_driver": False, "include_dashboard": False}
    with tempfile.TemporaryDirectory(prefix="chainofimages-") as scratch:
        try:
            if address == "local":
                # Without this file at home, Ray asks three cloud metadata addresses who hosts it.
                Path(scratch, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
                home = {"HOME": scratch, "USERPROFILE": scratch}
                with patch.dict(os.environ, _ON_THIS_MACHINE_ONLY | home):
                    ray.init(address, _node_ip_address="127.0.0.1", **options)
                yield str(Path.home())
            else:
                ray.init(
                    address, runtime_env={"py_modules": [sys.modules["chainofimages"]]}, **options
                )
                yield None
        finally:
            ray.shutdown()


@contextmanager
def _actors(ray: Any, worker: TrialRunner, count: int, home: str | None) -> Iterator[list[Any]]:
    pickled, devices = _pickled(worker)
    needed = _resources(devices, available := ray.cluster_resources())
    room = min(available.get(name, 1) for name, amount in needed.items() if amount)
    remote = ray.remote(_Actor).options(
        max_restarts=_RESTARTS, max_task_retries=_RESTARTS, num_cpus=1, num_gpus=needed["GPU"]
    )
    stored = ray.put(pickled)
    actors = [remote.remote(stored, home) for _ in range(max(min(count, int(room)), 1))]
    try:
        yield actors
    finally:
        for actor in actors:
            ray.kill(actor)


def _served(
    ray: Any, actors: Sequence[Any], jobs: Iterator[Sequence[Trial]]
) -> Iterator[TrialResult]:
    # An actor gets its first job once it is up, so none waits on one that found no room.
    running = {actor.run.remote([]): actor for actor in actors}
    starting = set(running)
    job = next(jobs, None)
    while running and (job is not None or running.keys() - starting):
        (finished,), _ = ray.wait(list(running), num_returns=1)
        actor = running.pop(finished)
        outcomes = ray.get(finished)
        if isinstance(outcomes, str):
            raise ChainOfImagesError(outcomes)
        if job is not None:
            sent = [item._replace(question=self_contained(item.question)) for item in job]
            running[actor.run.remote(sent)] = actor
            job = next(jobs, None)
        yield from outcomes


def _pickled(worker: TrialRunner) -> tuple[bytes, set[str | None]]:
    """Also gives the `device` of each local model in it, however deeply that is wrapped."""
    from ray.cloudpickle import CloudPickler

    base: Any = CloudPickler
    devices = set()

    class Noting(base):  # type: ignore[misc]
        def persistent_id(self, value: Any) -> None:
            if isinstance(value, LocalModel):
                devices.add(value.device)

    Noting(file := io.BytesIO()).dump(worker)
    return file.getvalue(), devices


def _resources(devices: set[str | None], available: dict[str, float]) -> dict[str, int]:
    """Ray hides every GPU from an actor that has not asked for one."""
    insists = any(str(device).startswith("cuda") for device in devices)
    if insists and not available.get("GPU"):
        raise ChainOfImagesError("A model's device is CUDA, but the Ray cluster has no GPU.")
    return {"CPU": 1, "GPU": int(insists or (None in devices and bool(available.get("GPU"))))}


class _Actor:
    def __init__(self, pickled: bytes, home: str | None) -> None:
        if home:  # where the models' caches are
            os.environ.update(HOME=home, USERPROFILE=home)
        self._worker: TrialRunner | str
        try:
            self._worker = pickle.loads(pickled)
        except Exception as error:
            self._worker = (
                f"The Ray node {socket.gethostname()} cannot load the system: {error}. Install "
                "what is missing there, and name models by a hub id or a path that it can reach."
            )

    def run(self, job: Sequence[Trial]) -> list[TrialResult] | str:
        return self._worker if isinstance(self._worker, str) else list(self._worker.outcomes(job))
