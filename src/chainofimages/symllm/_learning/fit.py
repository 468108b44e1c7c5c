"""The project's one training loop, its optimizers, and the state from which it resumes."""

import json
import math
import os
import sys
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.tracking import get_available_trackers
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn
from torch.optim import Optimizer
from tqdm import tqdm

from chainofimages import ChainOfImagesError
from chainofimages._core.storage.files import atomic_write, check_settings, check_stamp, stamp
from chainofimages._runtime.pretrained import has_bfloat16
from chainofimages.symllm._learning.ahead import ahead

VERSION = 1
_MOMENTUM = 0.95
_WARMUP_SHARE = 0.05  # of the steps
_LONGEST_WARMUP = 100  # steps
_DECAY_SHARE = 2 / 3  # the last part of a run, over which the rate falls to zero
_MAX_GRADIENT_NORM = 1.0
_SHOWN_LOSSES = 20  # The progress bar shows the mean of so many.
_SEED_STRIDE = 0x9E3779B1  # It is odd and large, so nearby seeds share no step.


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0


def save_state(
    path: Path,
    model: nn.Module,
    optimizers: Sequence[Optimizer],
    settings: Mapping[str, Any],
    progress: Progress,
) -> None:
    moments = _moments(optimizers)
    tensors = {}
    for name, value in _changing(model).items():
        for part, tensor in {"value": value, **moments.get(value, {})}.items():
            tensors[f"{name}/{part}"] = tensor.detach().cpu().contiguous()
    header = stamp("training", VERSION) | asdict(progress) | {"settings": settings}
    with atomic_write(path) as file:
        file.write(save(tensors, {"header": json.dumps(header)}))


def load_state(
    path: Path, model: nn.Module, optimizers: Sequence[Optimizer], settings: Mapping[str, Any]
) -> Progress:
    """Restore the model and the optimizers, unless the run began with other `settings`."""
    values = _changing(model)
    moments = _moments(optimizers)
    try:
        with safe_open(path, "pt") as file:
            header = json.loads(file.metadata()["header"])
            check_stamp(header, "training", VERSION, path)
            check_settings(
                header["settings"], dict.fromkeys(header["settings"]) | {**settings}, path
            )
            for key in file.keys():  # noqa: SIM118
                name, _, part = key.rpartition("/")
                stored = file.get_tensor(key).to(values[name].device)
                if part == "value":
                    values[name].data.copy_(stored)
                elif stored.shape == values[name].shape:  # in the same layout as its weights
                    moments[values[name]][part] = values[name].detach().clone().copy_(stored)
                else:
                    moments[values[name]][part] = stored.clone()
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ChainOfImagesError(f"{path} is damaged: {error!r}") from error
    return Progress(header["step"], header["seconds"])


def _changing(model: nn.Module) -> dict[str, Tensor]:
    """What training changes: the trained weights, and the running statistics of batch norms."""
    found: dict[str, Tensor] = {
        name: value for name, value in model.named_parameters() if value.requires_grad
    }
    for name, module in model.named_modules():
        if hasattr(module, "running_mean"):
            found.update(module.named_buffers(name))
    return found


def _moments(optimizers: Sequence[Optimizer]) -> dict[Tensor, dict[str, Tensor]]:
    return {
        value: optimizer.state[value]
        for optimizer in optimizers
        for value in optimizer.param_groups[0]["params"]
    }


class Muon(torch.optim.Optimizer):
    """Its steps are scaled to the size of AdamW's, so that the two share one learning rate.

    torch has one, but it works in bfloat16, which is 18 times slower on a CPU without that type.
    """

    def __init__(self, matrices: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for matrix in group["params"]:
            momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
            momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
            update = _evened(matrix.grad.lerp(momentum, _MOMENTUM))
            matrix.mul_(1 - group["lr"] * group["weight_decay"])
            matrix.sub_(update, alpha=group["lr"] * 0.2 * max(matrix.shape) ** 0.5)


def _evened(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz steps towards the nearest orthogonal matrix."""
    if matrix.shape[0] > matrix.shape[1]:
        return _evened(matrix.T).T
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(5):
        square = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * square @ square - 4.775 * square) @ matrix
    return matrix


def make_accelerator(trackers: Sequence[str] = (), logs: Path | None = None) -> Accelerator:
    several_processes = int(os.environ.get("WORLD_SIZE", 1)) > 1
    installed = sorted(map(str, get_available_trackers()))
    if missing := [name for name in trackers if name not in installed]:
        raise ChainOfImagesError(
            f"The tracker {missing[0]!r} is unknown, or its package is not installed. "
            f"These are ready: {', '.join(installed) or 'none'}."
        )
    accelerator = Accelerator(
        cpu=several_processes and not torch.cuda.is_available(),
        log_with=list(trackers) or None,
        project_dir=logs,
        # A vision model has layers after the one whose features are taken.
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
    )
    # Asked for several CPU processes, `accelerate launch` sets these and starts only one.
    asked = {"ACCELERATE_USE_CPU", "MASTER_ADDR"} <= os.environ.keys()
    if asked and accelerator.num_processes == 1 and "WORLD_SIZE" not in os.environ:
        raise ChainOfImagesError(
            "accelerate launch started only one of the processes that were asked for. Use: "
            "torchrun --nproc-per-node 2 -m chainofimages train ..."
        )
    return accelerator


@dataclass(frozen=True, kw_only=True)
class Plan:
    """How to train: for `steps`, or in a single process for `minutes`."""

    learning_rate: float
    steps: int | None = None
    minutes: float | None = None
    name: str = ""  # of the stage, for the progress bar
    accumulation: int = 1
    weight_decay: float = 0.01
    seed: int = 0
    every: int = 500  # steps between validations, and between saves of `state`
    state: Path | None = None  # where to save, and to resume from
    settings: Mapping[str, Any] = field(default_factory=dict)  # what a resumed run must share
    prepares_ahead: bool = False  # It needs `steps`, and batches that follow from their index.
    muon: Sequence[Tensor] = ()  # matrices that Muon updates, in AdamW's place

    def share_done(self, progress: Progress) -> float:
        if self.minutes:
            return progress.seconds / (60 * self.minutes)
        return progress.step / (self.steps or 1)

    def rate_at(self, progress: Progress) -> float:
        """The learning rate warms up, holds, and then falls to zero."""
        warmup_steps = min((self.steps or math.inf) * _WARMUP_SHARE + 1, _LONGEST_WARMUP)
        warmup = min((progress.step + 1) / warmup_steps, 1)
        decay = min((1 - self.share_done(progress)) / _DECAY_SHARE, 1)
        return self.learning_rate * warmup * decay


def fit(
    model: nn.Module,
    batch_at: Callable[[int], Any],
    plan: Plan,
    accelerator: Accelerator,
    validate: Callable[[], Mapping[str, float]] = dict,
) -> dict[str, float]:
    """Minimize `model(batch_at(index))`, and return the figures of the last validation.

    The batch, the random state and the learning rate each follow from the step alone. So the
    weights and the optimizer's moments are all that a run needs to resume exactly.
    """
    model.to(accelerator.device)
    trained = [value for value in model.parameters() if value.requires_grad]
    optimizers = _optimizers(plan, trained, fused=accelerator.device.type == "cuda")
    progress = Progress()
    if plan.state and plan.state.exists():
        progress = load_state(plan.state, model, optimizers, plan.settings)
    wrapped = accelerator.prepare_model(model)
    batches = _batches(batch_at, progress.step, plan, accelerator)
    first_step = progress.step
    figures: dict[str, float] = {}
    losses: list[float] = []
    bar = tqdm(
        desc=plan.name,
        total=plan.steps,
        initial=progress.step,
        disable=not accelerator.is_main_process,
        mininterval=5,
        unit="step",
    )
    with bar, closing(batches):
        while plan.share_done(progress) < 1:
            started = time.monotonic()
            model.train()
            losses.append(_backward(wrapped, batches, plan, accelerator))
            if not math.isfinite(losses[-1]):
                raise ChainOfImagesError(
                    f"The loss is {losses[-1]} at step {progress.step}: lower the learning rate."
                )
            nn.utils.clip_grad_norm_(trained, _MAX_GRADIENT_NORM)
            for optimizer in optimizers:
                optimizer.param_groups[0]["lr"] = plan.rate_at(progress)
                optimizer.step()
                optimizer.zero_grad()
            if progress.step > first_step:  # The first step may spend its time compiling.
                progress.seconds += time.monotonic() - started
            progress.step += 1
            bar.set_postfix(loss=_mean(losses[-_SHOWN_LOSSES:]), refresh=False)
            bar.update()

            is_due = progress.step % plan.every == 0 or plan.share_done(progress) >= 1
            if is_due and accelerator.is_main_process:
                model.eval()
                with torch.no_grad():
                    figures = {"loss": _mean(losses), **validate()}
                losses.clear()
                listed = ", ".join(f"{name} {value:.5g}" for name, value in figures.items())
                bar.write(f"{plan.name} step {progress.step}: {listed}".strip())
                logged = {f"{plan.name} {name}".strip(): value for name, value in figures.items()}
                accelerator.log(logged, progress.step)
                if plan.state:
                    save_state(plan.state, model, optimizers, plan.settings, progress)
    model.eval()
    accelerator.wait_for_everyone()
    return figures


def _batches(
    batch_at: Callable[[int], Any], first_step: int, plan: Plan, accelerator: Accelerator
) -> Generator[Any, None, None]:
    """This process's batches. Before each, the random state is set from its index."""
    a_step = plan.accumulation * accelerator.num_processes
    start = first_step * a_step + accelerator.process_index
    end = plan.steps * a_step if plan.steps else sys.maxsize
    indices = range(start, end, accelerator.num_processes)
    if plan.prepares_ahead:
        for index, batch in zip(indices, ahead(batch_at, indices), strict=True):
            torch.manual_seed(_seed_of(plan.seed, index))
            yield batch
    else:
        for index in indices:
            torch.manual_seed(_seed_of(plan.seed, index))
            yield batch_at(index)


def _backward(
    model: nn.Module, batches: Iterator[Any], plan: Plan, accelerator: Accelerator
) -> float:
    """Accumulate the gradients of one step, and return its loss."""
    device = accelerator.device
    in_bfloat16 = device.type == "cuda" and has_bfloat16(device)
    losses = []
    for part in range(plan.accumulation):
        batch = next(batches)
        is_last = part == plan.accumulation - 1
        with nullcontext() if is_last else accelerator.no_sync(model):
            with torch.autocast("cuda", torch.bfloat16) if in_bfloat16 else nullcontext():
                loss = model(batch)
            accelerator.backward(loss / plan.accumulation)
        losses.append(loss.detach())
    return torch.stack(losses).mean().item()


def _optimizers(plan: Plan, trained: Sequence[Tensor], *, fused: bool) -> list[Optimizer]:
    for_muon = set(plan.muon)
    rest = [value for value in trained if value not in for_muon]
    adam = torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=plan.weight_decay, fused=fused)
    if not for_muon:
        return [adam]
    return [adam, Muon(plan.muon, plan.weight_decay)]


def _mean(values: Sequence[float]) -> float:
    return sum(values) / len(values)


def _seed_of(seed: int, index: int) -> int:
    """On a CPU, torch keeps only the low 32 bits of a seed."""
    return (seed * _SEED_STRIDE + index) % 2**32
