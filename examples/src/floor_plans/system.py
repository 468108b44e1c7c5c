from pathlib import Path

from chainofimages import VLM, ChainOfImages
from floor_plans.drawer import PlanDrawer
from floor_plans.imaginer import PhotoAlbum
from floor_plans.rasterizer import Supersampler


def ahead_of(vlm: VLM, photos: Path) -> ChainOfImages:
    """The VLM gets the last two pictures, and not every step of the plan."""
    return ChainOfImages(
        drawer=PlanDrawer(),
        rasterizer=Supersampler(),
        imaginer=PhotoAlbum(photos),
        vlm=vlm,
        keep_pictures=2,
        cue="Answer from the floor plan.",
    )
