"""Tune a small language model to write SVG, and put it ahead of a VLM that nobody tuned.

Three balls move up and down behind a wall, and the question is which one stops above it. The
drawer only copies each move into a transform. The rasterizer adds the moves up, and the VLM sees
the result.
"""

import random
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer

from chainofimages import VLM, Chain, ChainOfImages
from chainofimages.drawers import LLMDrawer
from chainofimages.evaluation import Question, Report, Task, evaluate
from chainofimages.vlms import CachedVLM, TransformersChat

ARTIST = "HuggingFaceTB/SmolLM2-135M-Instruct"
READER = "HuggingFaceTB/SmolVLM-500M-Instruct"
COLOURS = ("red", "green", "blue", "yellow", "purple", "orange")
HEIGHTS = (3, 1, 0)  # at which the balls stop. Only the first is above the wall.
SCENE = '<svg viewBox="-2 -4 4 5">{balls}<path d="M-2-2h4v3h-4z" fill="silver"/></svg>'
BALL = '<circle r="1" fill="{colour}" cy="-{up}" transform="translate(0 {down})"/>'
INSTRUCTIONS = "Draw like this: " + SCENE.format(balls=BALL.format(colour="pink", up=2, down=1))
ASKED = "What colour is the highest ball? Answer in one word."
STEPS, BATCH = 40, 2


class Puzzle(NamedTuple):
    question: str
    svg: str
    answer: str


def puzzle(rng: random.Random) -> Puzzle:
    colours = rng.sample(COLOURS, 3)
    sentences, circles = [], []
    for colour, height in rng.sample(list(zip(colours, HEIGHTS, strict=True)), 3):
        up = rng.randint(height + 1, 9)
        down = up - height
        sentences.append(f"The {colour} ball goes up {up} and down {down}.")
        circles.append(BALL.format(colour=colour, up=up, down=down))
    svg = SCENE.format(balls="".join(circles))
    return Puzzle(" ".join([*sentences, ASKED]), svg, colours[0])


def tune(out: Path) -> None:
    """Any trainer would do. The loss falls on the drawing alone."""
    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(ARTIST)
    base = AutoModelForCausalLM.from_pretrained(ARTIST, dtype=torch.float32)
    model: Any = get_peft_model(base, LoraConfig(r=16, lora_alpha=32, target_modules="all-linear"))
    optimizer = torch.optim.AdamW(model.parameters(), lr=1.5e-3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1.5e-3, STEPS, pct_start=0.1)
    rng = random.Random("training")
    for _ in range(STEPS):
        for question, svg, _ in (puzzle(rng) for _ in range(BATCH)):
            turns = [
                {"role": "system", "content": INSTRUCTIONS},
                {"role": "user", "content": question},
            ]
            prompt = tokenizer.apply_chat_template(
                turns, add_generation_prompt=True, tokenize=False
            )
            written = tokenizer.encode(svg + tokenizer.eos_token)
            ids = torch.tensor([tokenizer.encode(str(prompt)) + written])
            logits = model(ids, logits_to_keep=len(written) + 1).logits[0, :-1]
            torch.nn.functional.cross_entropy(logits, torch.tensor(written)).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    model.save_pretrained(out)


def names_the_colour(question: Question, chain: Chain) -> bool:
    return [colour for colour in COLOURS if colour in (chain.answer or "").lower()] == list(
        question.answers
    )


def main(out: Path, count: int = 100, reader: VLM | None = None) -> Report:
    if not (out / "adapter").exists():
        tune(out / "adapter")
    # Most of a drawing repeats the instructions, so tokens drafted from the prompt save time.
    tuned = TransformersChat(
        out / "adapter", max_new_tokens=200, extra={"prompt_lookup_num_tokens": 16}
    )
    # The cache spares drawing each question again for the arm with blank pictures.
    artist = CachedVLM(tuned, out / "cache")
    system = ChainOfImages(
        drawer=LLMDrawer(artist, prompt="{question}", instructions=INSTRUCTIONS, max_redraws=0),
        vlm=reader
        or TransformersChat(
            READER, processor_options={"do_image_splitting": False}, max_new_tokens=32
        ),
    )
    rng = random.Random("test")
    puzzles = {each.question: each for each in (puzzle(rng) for _ in range(count))}

    def drawing(question: Question, chain: Chain) -> Mapping[str, float]:
        return {"drawing right": chain.steps[0].text == puzzles[question.text].svg}

    questions = [Question(each.question, [each.answer]) for each in puzzles.values()]
    task = Task("balls", questions, scorer=names_the_colour, measure=drawing)
    return evaluate(
        system, task, out / "results", arms=["text", "images", "blank"], concurrency=1, name="balls"
    )


if __name__ == "__main__":
    print(main(Path(sys.argv[1])))
