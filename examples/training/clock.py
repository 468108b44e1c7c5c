"""Train a SyMLLM on a task of your own. It turns a clock's hand in SVG, and reads off the hour.

The model only copies each turn into its drawing. The rasterizer adds the turns up.
"""

import random
import sys
from collections.abc import Iterator
from pathlib import Path

from chainofimages import ChainOfImages
from chainofimages.evaluation import Question, Report, Task, evaluate
from chainofimages.symllm import train

FACE = '<svg viewBox="-10 -10 20 20"><circle r="9" fill="none" stroke="gray"/>'
DEGREES_AN_HOUR = 30


def puzzle(rng: random.Random) -> dict[str, str]:
    start, first, second, third = (rng.randint(1, 11) for _ in range(4))
    question = (
        f"A hand points at {start} and turns {first} hours on, then {second} and then {third} "
        "more. Where does it point?"
    )
    turns = " ".join(
        f"rotate({DEGREES_AN_HOUR * hours})" for hours in (start, first, second, third)
    )
    hand = f'<path d="M0 0V-8" stroke="red" stroke-width="1.5" transform="{turns}"/>'
    hour = str((start + first + second + third) % 12 or 12)
    transcript = f"{FACE}{hand}<!--Image--></svg><!--Answer: {hour}-->"
    return {"question": question, "transcript": transcript, "answer": hour}


def examples(seed: int) -> Iterator[dict[str, str]]:
    rng = random.Random(seed)
    while True:
        yield puzzle(rng)


def main(out: Path) -> Report:
    recipe = Path(__file__).with_suffix(".toml")
    train(recipe, out / "model")
    system = ChainOfImages.from_pretrained(out / "model")

    rng = random.Random("test")
    taught = zip(range(2000), examples(0), strict=False)
    seen = {example["question"] for _, example in taught}
    unseen = [each for each in (puzzle(rng) for _ in range(200)) if each["question"] not in seen]
    print(unseen[0]["question"], system.run(unseen[0]["question"]).answer)
    task = Task("clock", [Question(each["question"], [each["answer"]]) for each in unseen[:100]])
    return evaluate(system, task, out / "results")


if __name__ == "__main__":
    print(main(Path(sys.argv[1])))
