"""Teach SmolVLM-256M to draw a walk and look whether it ends where it began.

    python examples/training/navigate.py navigate.json runs/navigate

The file is BIG-Bench Hard's `navigate`. Its questions are left out of the generated examples.
With --text, the same model is tuned on the same questions to think step by step in text.
"""

import argparse
import json
import random
from dataclasses import replace
from pathlib import Path

from chainofimages import ChainOfImages
from chainofimages.evaluation import Question, Task, evaluate
from chainofimages.symllm import train
from chainofimages.vlms import CachedVLM

RECIPE = """
vlm = "HuggingFaceTB/SmolVLM-256M-Instruct"
data = "examples.jsonl"
size = 128
epochs = 1
validation = 0
"""
ASK = "If you follow these instructions, do you return to the starting point?"
OPTIONS = "\nOptions:\n- Yes\n- No"
HEADINGS = ("north", "east", "south", "west")
VECTORS = ((0, 1), (1, 0), (0, -1), (-1, 0))
SIDES = ("forward", "right", "backward", "left")
TURNS = {1: "Turn right.", 2: "Turn around.", 3: "Turn left."}  # by quarter turns, clockwise


def random_walk(rng, faces_forward, length):
    """Each move is (side, steps), or (quarter turns, 0)."""
    if faces_forward:
        return [(rng.randrange(4), rng.randint(1, 10)) for _ in range(length)]
    return [
        (0, rng.randint(1, 10)) if rng.random() < 0.62 else (rng.choice([1, 2, 2, 3]), 0)
        for _ in range(length)
    ]


def states(walk):
    """The heading and the place after each move."""
    heading = x = y = 0
    for side, steps in walk:
        heading = heading if steps else (heading + side) % 4
        across, up = VECTORS[(heading + side) % 4]
        x, y = x + across * steps, y + up * steps
        yield heading, x, y


def returns(walk):
    return list(states(walk))[-1][1:] == (0, 0)


def sentence(side, steps, faces_forward):
    if not steps:
        return TURNS[side]
    direction = f" {SIDES[side]}" if faces_forward else ""
    return f"Take {steps} step{'s' * (steps > 1)}{direction}."


def drawn(walk, sentences):
    """Each move is copied into a transform, so the rasterizer does the arithmetic.

    The black dot is the start. It hides the red one if the walk returns.
    """
    moves = ""
    for side, steps in walk:
        across, up = VECTORS[side]
        moves += f"translate({across * steps} {-up * steps})" if steps else f"rotate({90 * side})"
    end, start = f'<circle r="1" fill="red" transform="{moves}"/>', '<circle r="1"/>'
    return f"<svg>{end}{start}<!--Image--></svg>"


def in_text(walk, sentences):
    """The rival restates each move, and then writes out the one sum that it changes."""
    lines, x, y = ["Start: north, x=0, y=0"], 0, 0
    for (_, steps), words, (heading, *place) in zip(walk, sentences, states(walk), strict=True):
        work = ""
        if steps:
            axis, before, after = ("x", x, place[0]) if place[0] != x else ("y", y, place[1])
            work = f" {axis}={before}{after - before:+d}={after}."
        x, y = place
        lines.append(f"{words}{work} {HEADINGS[heading]}, x={x}, y={y}")
    return "\n".join(lines)


def examples(count, write, left_out, seed=0):
    """Half of them return. All are different."""
    rng, seen = random.Random(seed), set(left_out)
    for number in range(count):
        faces_forward, length = rng.random() < 0.5, rng.randint(3, 9)
        while True:
            walk = random_walk(rng, faces_forward, length)
            if returns(walk) != (number % 2 == 0):
                continue
            sentences = [sentence(*move, faces_forward) for move in walk]
            start = [ASK, "Always face forward."] if faces_forward else [ASK]
            if (question := " ".join([*start, *sentences]) + OPTIONS) not in seen:
                break
            length = rng.randint(3, 9)
        seen.add(question)
        answer = "Yes" if returns(walk) else "No"
        yield {
            "question": question,
            "transcript": f"{write(walk, sentences)}<!--Answer: {answer}-->",
        }


def load(path):
    rows = json.loads(Path(path).read_text(encoding="utf-8"))["examples"]
    return Task("navigate", [Question(row["input"], [row["target"]]) for row in rows])


def tuned(rows, out, **keys):
    """Tune the model on these rows, or go on with the run in `out`."""
    out.mkdir(parents=True, exist_ok=True)
    (out / "examples.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (out / "recipe.toml").write_text(RECIPE)
    if not (out / "model" / "chainofimages.json").exists():
        train(out / "recipe.toml", out / "model", **keys)
    drawer = ChainOfImages.from_pretrained(out / "model").drawer
    # With a cache, the controls need not wait for the same drawings again.
    return ChainOfImages(drawer=replace(drawer, vlm=CachedVLM(drawer.vlm, out / "replies")))


def main(questions, out, count=400, *, text=False, arms=("images",)):
    task = load(questions)
    left_out = [question.text for question in task.questions]
    system = tuned(examples(count, in_text if text else drawn, left_out), out, images=not text)
    return evaluate(system, task, out / "-".join(arms), arms=arms, concurrency=32)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--examples", type=int, default=400)
    parser.add_argument("--text", action="store_true")
    options = parser.parse_args()
    print(main(options.questions, options.out, options.examples, text=options.text))
