"""The paper's selection step: for what share of a set would a picture help?"""

from collections.abc import Iterator

from tqdm import tqdm

from chainofimages import Canvas
from chainofimages._core.errors import ChainOfImagesError, excerpt
from chainofimages._core.protocols import VLMLike
from chainofimages._engine.settings import Settings
from chainofimages._engine.workspace import Workspace
from chainofimages._runtime.threads import merged
from chainofimages.drawers._prompted.drawer import WOULD_A_PICTURE_HELP, ask_one_word
from chainofimages.evaluation._tally import Estimate, proportion, require_statistics
from chainofimages.evaluation._task import Question, Task, sampled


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
