import pytest
from floor_plans.drawer import PlanDrawer, Room
from floor_plans.imaginer import PhotoAlbum
from floor_plans.rasterizer import Supersampler
from floor_plans.system import ahead_of
from PIL import Image

from chainofimages.testing import ScriptedVLM, check_drawer, check_imaginer, check_rasterizer

PLAN = [Room("hall", 0, 0, 2, 5), Room("kitchen", 2, 0, 4, 2), Room("study", 2, 2, 4, 3)]


@pytest.fixture
def photos(tmp_path):
    Image.new("RGB", (40, 30), "yellow").save(tmp_path / "sunny-kitchen.png")
    Image.new("RGB", (40, 30), "red").save(tmp_path / "red-kite.png")
    return tmp_path


def test_the_backends_keep_their_protocols(photos):
    check_drawer(PlanDrawer(), "Which room is largest?", context=PLAN)
    check_rasterizer(Supersampler())
    check_imaginer(PhotoAlbum(photos))


def test_the_vlm_gets_the_finished_plan_and_the_photo(photos):
    vlm = ScriptedVLM("Answer: the study")
    chain = ahead_of(vlm, photos).run("Which room is south of the kitchen?", context=PLAN)
    plan, photo = vlm.calls[0][-1].images
    assert (plan, photo.getpixel((0, 0))) == (chain.steps[2].image, (255, 255, 0))
    assert chain.answer == "the study"


def test_a_room_with_no_photo_is_still_asked_about(photos):
    chain = ahead_of(ScriptedVLM("Answer: yes"), photos).run("Is the study large?", context=PLAN)
    assert (chain.answer, len(chain.steps)) == ("yes", 3) and "no photo" in chain.warnings[0]
