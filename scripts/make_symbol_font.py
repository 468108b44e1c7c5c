"""Write the bundled font of the signs that DejaVu Sans has and Liberation Sans lacks.

Where a fallback font has every letter of a label, resvg sets the whole label in it, and DejaVu is
wider than the Arial that models lay text out for. This font has no Latin letters, so it only lends
its signs.
"""

from pathlib import Path

from fontTools import subset
from fontTools.ttLib import TTFont

FONTS = Path(__file__).parents[1] / "src" / "chainofimages" / "rasterizers" / "fonts"
SIGNS = range(0x2070, 0x2C00)  # from superscripts to arrows

font = TTFont(FONTS / "DejaVuSans.ttf", recalcTimestamp=False)
taken = TTFont(FONTS / "LiberationSans-Regular.ttf").getBestCmap()
subsetter = subset.Subsetter(subset.Options(hinting=False, name_IDs=[0, 1, 2, 4, 6, 13]))
subsetter.populate(unicodes=set(SIGNS) - taken.keys())
subsetter.subset(font)
for record in font["name"].names:
    if record.nameID in (1, 4, 6):
        record.string = "DejaVuSigns"
font.save(FONTS / "DejaVuSigns.ttf")
