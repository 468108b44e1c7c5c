import pytest
from grid_routes import CellCounter, RouteDrawer

from chainofimages import ChainOfImages, ChainOfImagesError
from chainofimages.testing import BlankRasterizer, check_drawer, check_vlm

LOOP = "Go 3 east, 2 north, 1 west and 4 south. How many different cells do you visit?"


def test_the_backends_keep_their_protocols():
    check_drawer(RouteDrawer(), LOOP)
    check_vlm(CellCounter())


def test_a_cell_that_is_crossed_twice_counts_once():
    chain = ChainOfImages(drawer=RouteDrawer(), vlm=CellCounter()).run(LOOP)
    assert (chain.answer, len(chain.steps)) == ("10", 4)


def test_the_picture_carries_the_answer():
    blind = ChainOfImages(drawer=RouteDrawer(), vlm=CellCounter(), rasterizer=BlankRasterizer())
    assert blind.run(LOOP).answer == "0"


def test_a_failure_keeps_the_pictures_so_far():
    with pytest.raises(ChainOfImagesError, match="cells north") as caught:
        ChainOfImages(drawer=RouteDrawer()).run("Go 2 east, then 11 north.")
    assert len(caught.value.partial.steps) == 1
