"""Run a task through its arms, or through the paper's selection step."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal

from tqdm import tqdm

from chainofimages import Canvas, ChainOfImages, ChainOfImagesError, StrPath, VLMLike
from chainofimages._core.errors import excerpt
from chainofimages._engine.settings import Settings
from chainofimages._engine.workspace import Workspace
from chainofimages._runtime.extras import needs
from chainofimages._runtime.identity import identity
from chainofimages._runtime.threads import merged
from chainofimages.drawers._prompted.drawer import WOULD_A_PICTURE_HELP, ask_one_word
from chainofimages.evaluation._arms import (
    ARMS,
    SWAPPED,
    USUAL_ARMS,
    Trial,
    TrialResult,
    TrialRunner,
    text_only,
)
from chainofimages.evaluation._ray import on_ray
from chainofimages.evaluation._report import Report
from chainofimages.evaluation._results import (
    FILE,
    Estimate,
    chain_path,
    check_known,
    open_run,
    proportion,
    read_rows,
    require_statistics,
    settings_of,
)
from chainofimages.evaluation._task import Question, Task, sampled

_ARM_NAME = re.compile(r"\w[\w .+=,()-]{0,60}")
KEPT_CHAINS = 10  # failures of each arm whose pictures are saved


def evaluate(
    system: ChainOfImages,
    task: Task,
    out: StrPath,
    *,
    arms: Sequence[str] = USUAL_ARMS,
    baseline: ChainOfImages | None = None,
    others: Mapping[str, ChainOfImages] | None = None,
    sample: int | None = None,
    seed: int = 0,
    concurrency: int = 4,
    progress: bool = False,
    ray: str | None = None,
    keep: Literal["failures", "all"] = "failures",
    name: str | None = None,
) -> Report:
    """Run `task` through `system`, into the folder `out`. Calling it again resumes the run.

    Args:
        arms: Any of `"text"`, `"thinking"`, `"images"`, `"gold"`, `"blank"`, `"swapped"` and
            `"swapped_last"`.
        baseline: The system for the text arm. By default it is `system`'s VLM alone.
        others: More arms, each a whole system under a name of your choice.
        sample: How many questions to take from each group, chosen by `seed`.
        concurrency: The number of threads, or of Ray workers.
        ray: A Ray cluster's address, or `"local"` to start one.
        keep: Which chains to store: each arm's first ten failures, or all, for `Report.chains`.
        name: Vouches for what no repr shows, such as a function, so that the run can be resumed.
            Change it when you change that part.
    """
    if isinstance(arms, str) or not arms or set(arms) - ARMS.keys():
        raise ValueError(f"arms must be a list of some of {', '.join(ARMS)}, not {arms!r}.")
    others = dict(others or {})
    if bad := [arm for arm in others if arm in ARMS or not _ARM_NAME.fullmatch(arm)]:
        raise ValueError(f"{bad[0]!r} is taken, or could not be part of a file's name.")
    if concurrency < 1:
        raise ValueError(f"concurrency must be at least 1, not {concurrency}.")
    if keep not in ("failures", "all"):
        raise ValueError(f'keep must be "failures" or "all", not {keep!r}.')
    require_statistics()
    folder = Path(out)
    questions = sampled(task, sample, seed)
    text = baseline or text_only(system)
    worker = TrialRunner(system, text, others, task.scorer, task.measure, keep == "all")
    skipped = {arm: why for arm in arms if (why := _reason_to_skip(arm, text, questions))}
    arms = [*(arm for arm in ARMS if arm in arms and arm not in skipped), *others]
    if not questions or not arms:
        raise ChainOfImagesError(
            f"Nothing to run: {'; '.join(skipped.values()) or 'no questions'}."
        )
    settings = settings_of(system, baseline, task, questions)
    settings |= {"arms": arms, "sample": sample, "seed": seed, "name": name}
    settings["others"] = {arm: identity(other) for arm, other in others.items()} or None
    settings["keep"] = keep if worker.keeps_all else None

    with _alone_in(folder):
        open_run(folder, settings, skipped)
        done = {arm: bytearray(len(questions)) for arm in arms}
        room = Counter(dict.fromkeys(arms, len(questions) if worker.keeps_all else KEPT_CHAINS))
        for row in read_rows(folder):
            done[row["arm"]][row["number"]] = not row["retry"]
            room[row["arm"]] -= bool(row["chain"])
        total = len(arms) * len(questions)
        finished = sum(map(sum, done.values()))
        if finished and name is None:
            check_known({"system": system, "baseline": baseline, **others}, task, folder)
        jobs = _jobs(questions, done)
        if ray:
            outcomes = on_ray(worker, jobs, concurrency, ray)
        else:
            outcomes = merged(worker.outcomes, jobs, concurrency)
        with closing(outcomes):
            counted = tqdm(outcomes, task.name, total, initial=finished, disable=not progress)
            _record(counted, folder, room)
        return Report(folder)


def _reason_to_skip(
    arm: str, text: ChainOfImages | None, questions: Sequence[Question]
) -> str | None:
    """Why an arm cannot be run, if it cannot."""
    if arm == "text" and text is None:
        return "the system has no VLM to ask without pictures, and no baseline was given"
    if arm == "thinking" and (text is None or text.vlm is None):
        return "the text arm has no VLM that could be asked to think"
    if arm in SWAPPED and len(questions) < 2:
        return "there is no other question to take pictures from"
    if arm == "gold" and not all(question.transcript for question in questions):
        return "it needs a transcript for every question"
    return None


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """The system lifts the lock when its process ends, however that happens."""
    with needs("eval"):
        import filelock
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(folder / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise ChainOfImagesError(
            f"Another evaluation is running in {folder}. Wait for it, or use another folder."
        ) from None
    with held:
        yield


def _record(outcomes: Iterable[TrialResult], folder: Path, room: Counter[str]) -> None:
    """`room` is how many more chains of each arm are to be stored."""
    with (folder / FILE).open("ab", buffering=0) as file:
        for row, chain in outcomes:
            row["chain"] = chain is not None and room[row["arm"]] > 0
            if chain and row["chain"]:
                chain.save(chain_path(folder, row))
                room[row["arm"]] -= 1
            file.write(json.dumps(row).encode() + b"\n")


def _jobs(questions: Sequence[Question], done: dict[str, bytearray]) -> Iterator[list[Trial]]:
    """Pairs of questions that swap pictures. An odd one out makes the last pair a triple."""
    count = len(questions)
    for start in range(0, max(count - 1, 1), 2):
        numbers = range(start, count if count - start == 3 else min(start + 2, count))
        job = [
            Trial(n, questions[n], tuple(arm for arm in done if not done[arm][n])) for n in numbers
        ]
        if any(item.arms for item in job):
            yield job


def gate_share(
    vlm: VLMLike,
    task: Task,
    *,
    sample: int | None = None,
    seed: int = 0,
    concurrency: int = 4,
    progress: bool = False,
) -> Estimate:
    """The share of questions for which `vlm` says yes. `n` leaves out its unclear replies."""
    require_statistics()
    questions = sampled(task, sample, seed)

    def verdict(question: Question) -> Iterator[str | None]:
        workspace = Workspace(Settings())
        workspace.attach(question.images, question.data)
        canvas = Canvas(question.prompt, workspace)
        yield ask_one_word(vlm, WOULD_A_PICTURE_HELP, canvas)

    found = merged(verdict, questions, concurrency)
    verdicts = list(tqdm(found, total=len(questions), disable=not progress))
    yes, no = verdicts.count("yes"), verdicts.count("no")
    if not yes + no:
        raise ChainOfImagesError(f"The model never said yes or no for {excerpt(task.name)}.")
    return proportion(yes, yes + no)
