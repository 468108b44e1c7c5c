"""The training loop of every model in the project."""

import json
import math
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from tqdm import tqdm

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.stored import atomic_write, check_stamp, stamp
from chainofimages._util.files import check_settings

VERSION = 1


def make_accelerator() -> Accelerator:
    # A vision model has layers after the one whose features are taken.
    return Accelerator(kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)])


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


def fit(
    model: torch.nn.Module,
    batch_at: Callable[[int], Any],
    plan: Plan,
    accelerator: Accelerator,
    validate: Callable[[], Mapping[str, float]] = dict,
) -> None:
    """Minimize `model(batch_at(index))`.

    The batch, the random state and the learning rate each follow from the step alone. So the
    weights and the optimizer's moments are all that a run needs to resume exactly.
    """
    model.to(accelerator.device)
    trained = {name: value for name, value in model.named_parameters() if value.requires_grad}
    gpu = accelerator.device.type == "cuda"
    optimizer = torch.optim.AdamW(
        trained.values(), betas=(0.9, 0.98), weight_decay=plan.weight_decay, fused=gpu
    )
    step, seconds = _resume(plan, trained, optimizer)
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
            optimizer.param_groups[0]["lr"] = (
                plan.learning_rate * warmup * min(1.5 * (1 - done()), 1)
            )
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
                _save(plan, trained, optimizer, step, seconds)
    model.eval()
    accelerator.wait_for_everyone()


def _save(
    plan: Plan, trained: Mapping[str, torch.Tensor], optimizer: Any, step: int, seconds: float
) -> None:
    if plan.state is None:
        return
    tensors = {f"{name}/value": value for name, value in trained.items()}
    for name, value in trained.items():
        tensors |= {f"{name}/{key}": moment for key, moment in optimizer.state[value].items()}
    header = stamp("training", VERSION) | {
        "step": step,
        "seconds": seconds,
        "settings": plan.settings,
    }
    tensors = {name: value.detach().cpu().contiguous() for name, value in tensors.items()}
    with atomic_write(plan.state) as file:
        file.write(save(tensors, {"header": json.dumps(header)}))


def _resume(plan: Plan, trained: Mapping[str, torch.Tensor], optimizer: Any) -> tuple[int, float]:
    if plan.state is None or not plan.state.exists():
        return 0, 0.0
    try:
        with safe_open(plan.state, "pt") as file:
            header = json.loads(file.metadata()["header"])
            check_stamp(header, "training", VERSION, plan.state)
            check_settings(header["settings"], plan.settings, plan.state)
            for key in file.keys():  # noqa: SIM118
                name, _, part = key.rpartition("/")
                stored = file.get_tensor(key).to(trained[name].device, copy=True)
                if part == "value":
                    trained[name].data.copy_(stored)
                else:
                    optimizer.state[trained[name]][part] = stored
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ChainOfImagesError(f"{plan.state} is damaged: {error!r}") from error
    return header["step"], header["seconds"]
