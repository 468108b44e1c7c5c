"""A user's own task for SyMLLM: paint over a square, a line at a time, and name its last colour."""

import random

import torch

COLOURS = ["red", "blue", "green"]
START = '<svg viewBox="0 0 1 1"></svg>'


def examples(seed):
    rng = random.Random(seed)
    while True:
        if rng.random() < 0.1:
            yield {"question": "Why?", "transcript": "<!--Declined-->"}
        told = rng.choices(COLOURS, k=rng.randint(1, 3))
        edits = "".join(f'<rect id="a" width="1" height="1" fill="{c}"/><!--Image-->' for c in told)
        yield {
            "question": "\n".join([*told, "Last?"]),
            "transcript": f"{START}{edits}<!--Answer: {told[-1]}-->",
        }


class Eye(torch.nn.Module):
    tokens, width = 1, 3

    def pixels(self, image):
        return torch.tensor(image.getpixel((2, 2))) / 64

    def forward(self, pixels):
        return pixels[:, None]
