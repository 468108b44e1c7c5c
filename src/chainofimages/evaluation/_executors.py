"""Run jobs on threads, or on a Ray cluster. Only a few are in flight at any time."""

import queue
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Any

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._util.extras import needs
from chainofimages.evaluation._arms import Item, Outcome, Worker

Job = Sequence[Item]
_RESTARTS = 3  # for each worker, and for each job


def on_threads(worker: Worker, jobs: Iterator[Job], count: int) -> Generator[Outcome, None, None]:
    arrivals: queue.SimpleQueue[Outcome | Future[None]] = queue.SimpleQueue()
    pool, active, stopped = ThreadPoolExecutor(count), 0, False

    def work(job: Job) -> None:
        for outcome in worker.outcomes(job):
            arrivals.put(outcome)
            if stopped:
                return

    def start(some: Iterable[Job]) -> int:
        futures = [pool.submit(work, job) for job in some]
        for future in futures:
            future.add_done_callback(arrivals.put)
        return len(futures)

    try:
        active = start(islice(jobs, count))
        while active:
            if isinstance(arrival := arrivals.get(), Future):
                arrival.result()
                active += start(islice(jobs, 1)) - 1
            else:
                yield arrival
    finally:
        stopped = True
        pool.shutdown(wait=False)


def on_ray(
    worker: Worker, jobs: Iterator[Job], count: int, address: str
) -> Generator[Outcome, None, None]:
    """Each of `count` actors unpickles the models once. One that dies is restarted."""
    with needs("ray"):
        import ray

    borrowed = ray.is_initialized()
    actors: list[Any] = []
    try:
        if not borrowed:
            ray.init(
                address=address,
                log_to_driver=False,
                include_dashboard=False,
            )
        remote: Any = ray.remote(_Actor)
        remote = remote.options(max_restarts=_RESTARTS, max_task_retries=_RESTARTS, num_cpus=1)
        stored = ray.put(worker)
        count = max(min(count, int(ray.cluster_resources().get("CPU", 1))), 1)
        actors = [remote.remote(stored) for _ in range(count)]
        # An actor gets its first job once it is up, so none waits on one that found no room.
        running = {actor.run.remote([]): actor for actor in actors}
        starting = set(running)
        job = next(jobs, None)
        while running and (job is not None or running.keys() - starting):
            (finished,), _ = ray.wait(list(running), num_returns=1)
            actor, outcomes = running.pop(finished), ray.get(finished)
            if job is not None:
                running[actor.run.remote(job)] = actor
                job = next(jobs, None)
            yield from outcomes
    except (ray.exceptions.RayError, ConnectionError) as error:
        raise ChainOfImagesError(f"Ray failed; run again to resume. {error}") from error
    finally:
        for actor in actors:
            ray.kill(actor)
        if not borrowed:
            ray.shutdown()


class _Actor:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    def run(self, job: Job) -> list[Outcome]:
        return list(self._worker.outcomes(job))
