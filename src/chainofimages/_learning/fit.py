"""The training loop of every model in the project."""

import json
import math
import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.tracking import get_available_trackers
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch.optim import Optimizer
from tqdm import tqdm

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.stored import atomic_write, check_settings, check_stamp, stamp
from chainofimages._learning.muon import Muon

VERSION = 1


def make_accelerator(trackers: Sequence[str] = (), logs: Path | None = None) -> Accelerator:
    cpu = not torch.cuda.is_available() and int(os.environ.get("WORLD_SIZE", 1)) > 1
    installed = sorted(map(str, get_available_trackers()))
    if missing := [name for name in trackers if name not in installed]:
        raise ChainOfImagesError(
            f"The tracker {missing[0]!r} is unknown, or its package is not installed. "
            f"These are ready: {', '.join(installed) or 'none'}."
        )
    accelerator = Accelerator(
        cpu=cpu,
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
    """How long to train: for `steps`, or in a single process for `minutes`."""

    learning_rate: float
    steps: int | None = None
    minutes: float | None = None
    accumulation: int = 1
    weight_decay: float = 0.01
    seed: int = 0
    every: int = 500  # steps between validations, and between saves of `state`
    state: Path | None = None  # where to save, and to resume from
    settings: Mapping[str, Any] = field(default_factory=dict)  # what a resumed run must share
    muon: Sequence[torch.Tensor] = ()  # matrices that Muon updates, in AdamW's place


def fit(
    model: torch.nn.Module,
    batch_at: Callable[[int], Any],
    plan: Plan,
    accelerator: Accelerator,
    validate: Callable[[], Mapping[str, float]] = dict,
) -> dict[str, float]:
    """Minimize `model(batch_at(index))`, and return the last figures.

    The batch, the random state and the learning rate each follow from the step alone. So the
    weights and the optimizer's moments are all that a run needs to resume exactly.
    """
    model.to(accelerator.device)
    trained = {name: value for name, value in model.named_parameters() if value.requires_grad}
    gpu = accelerator.device.type == "cuda"
    optimizers = _optimizers(plan, list(trained.values()), fused=gpu)
    # A batch norm's running statistics change in training too.
    norms = [(name, part) for name, part in model.named_modules() if hasattr(part, "running_mean")]
    kept = trained | {k: v for name, part in norms for k, v in part.named_buffers(name)}
    step, seconds = _resume(plan, kept, optimizers)
    accelerator.init_trackers("chainofimages")
    figures: dict[str, float] = {}
    wrapped = accelerator.prepare_model(model)
    main, processes = accelerator.is_main_process, accelerator.num_processes
    recent: list[torch.Tensor] = []

    def done() -> float:
        return step / plan.steps if plan.steps else seconds / (60 * (plan.minutes or 1))

    first = step
    with tqdm(total=plan.steps, initial=step, disable=not main, mininterval=5, unit="step") as bar:
        while done() < 1:
            started = time.monotonic()
            model.train()
            warmup = min((step + 1) / min((plan.steps or 2000) * 0.05 + 1, 100), 1)
            rate = plan.learning_rate * warmup * min(1.5 * (1 - done()), 1)
            for part in range(plan.accumulation):
                index = (step * plan.accumulation + part) * processes + accelerator.process_index
                torch.manual_seed(plan.seed * 2**32 + index)
                with (
                    nullcontext() if part == plan.accumulation - 1 else accelerator.no_sync(wrapped)
                ):
                    with torch.autocast("cuda", torch.bfloat16) if gpu else nullcontext():
                        loss = wrapped(batch_at(index))
                    accelerator.backward(loss / plan.accumulation)
                recent.append(loss.detach())
            torch.nn.utils.clip_grad_norm_(trained.values(), 1.0)
            for optimizer in optimizers:
                optimizer.param_groups[0]["lr"] = rate
                optimizer.step()
                optimizer.zero_grad()
            seconds += (time.monotonic() - started) * (step > first)  # the first step compiles
            step += 1
            bar.update()
            if step % plan.every and done() < 1:
                continue
            mean, recent = torch.stack(recent).mean().item(), []
            if not math.isfinite(mean):
                raise ChainOfImagesError(
                    f"The loss is {mean} at step {step}: lower the learning rate."
                )
            if main:
                model.eval()
                with torch.no_grad():
                    figures = {"loss": mean, **validate()}
                bar.write(f"step {step}: " + ", ".join(f"{k} {v:.5g}" for k, v in figures.items()))
                accelerator.log(figures, step)
                _save(plan, kept, optimizers, step, seconds)
    model.eval()
    for tracker in accelerator.trackers:
        tracker.finish()
    accelerator.wait_for_everyone()
    return figures


def _optimizers(plan: Plan, trained: Sequence[torch.Tensor], *, fused: bool) -> list[Optimizer]:
    apart, decay = set(plan.muon), plan.weight_decay
    rest = [value for value in trained if value not in apart]
    adam = torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=decay, fused=fused)
    if not apart:
        return [adam]
    return [adam, Muon(plan.muon, decay)]


def _moments(optimizers: Sequence[Optimizer]) -> dict[torch.Tensor, dict[str, torch.Tensor]]:
    return {value: o.state[value] for o in optimizers for value in o.param_groups[0]["params"]}


def _save(
    plan: Plan,
    trained: Mapping[str, torch.Tensor],
    optimizers: Sequence[Optimizer],
    step: int,
    seconds: float,
) -> None:
    if plan.state is None:
        return
    tensors = {f"{name}/value": value for name, value in trained.items()}
    moments = _moments(optimizers)
    for name, value in trained.items():
        tensors |= {f"{name}/{key}": moment for key, moment in moments.get(value, {}).items()}
    header = stamp("training", VERSION) | {
        "step": step,
        "seconds": seconds,
        "settings": plan.settings,
    }
    tensors = {name: value.detach().cpu().contiguous() for name, value in tensors.items()}
    with atomic_write(plan.state) as file:
        file.write(save(tensors, {"header": json.dumps(header)}))


def _resume(
    plan: Plan, trained: Mapping[str, torch.Tensor], optimizers: Sequence[Optimizer]
) -> tuple[int, float]:
    if plan.state is None or not plan.state.exists():
        return 0, 0.0
    moments = _moments(optimizers)
    try:
        with safe_open(plan.state, "pt") as file:
            header = json.loads(file.metadata()["header"])
            check_stamp(header, "training", VERSION, plan.state)
            wanted = dict.fromkeys(header["settings"]) | dict(plan.settings)
            check_settings(header["settings"], wanted, plan.state)
            for key in file.keys():  # noqa: SIM118
                name, _, part = key.rpartition("/")
                stored = file.get_tensor(key).to(trained[name].device, copy=True)
                if part == "value":
                    trained[name].data.copy_(stored)
                else:
                    moments[trained[name]][part] = stored
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ChainOfImagesError(f"{plan.state} is damaged: {error!r}") from error
    return header["step"], header["seconds"]
