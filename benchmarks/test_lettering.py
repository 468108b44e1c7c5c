"""Does a picture of ASCII lettering let a model that nobody tuned read the word?"""

import pyfiglet
import pytest
import smolvlm

from chainofimages import ChainOfImages
from chainofimages.drawers import DataDrawer
from chainofimages.evaluation import Question, Task

FONTS = ["banner", "standard", "colossal", "basic", "banner3", "alphabet"]
WORDS = """
    anchor basket candle desert engine forest garden hammer island jacket kitten ladder magnet
    needle orange pencil quilt rabbit saddle tunnel uncle violin window yellow zebra acorn
    bridge cloud drum eagle flute grape honey ivory jewel knife lemon maple night otter
    piano queen river snail tiger under vase whale yacht zinc
"""


def lettering(count):
    asked = []
    for number, word in enumerate(WORDS.split()[:count]):
        art = pyfiglet.figlet_format(word.upper(), FONTS[number % len(FONTS)], width=200)
        asked.append(Question(f"{art}\nWhich word is written above?", (word,)))
    return Task("lettering", asked)


def test_each_word_gets_its_picture():
    system = ChainOfImages(drawer=DataDrawer())
    chains = system.run_many([question.text for question in lettering(None).questions])
    assert all([step.language for step in chain.steps] == ["grid"] for chain in chains)


@pytest.mark.needs("--slow")
def test_the_picture_is_read(run, option, target):
    system = ChainOfImages(drawer=DataDrawer(keep_text=True), vlm=smolvlm.remembering())
    arms = ["text", "images", "blank"]
    report = run(system, lettering(option("--sample")), arms=arms, concurrency=8, name="smolvlm")
    gain = min(report.difference("images", arm).value for arm in ("text", "blank"))
    assert gain >= 0.55
    target(gain >= 0.7, "a gain of 70 points", f"{100 * gain:.0f}")
