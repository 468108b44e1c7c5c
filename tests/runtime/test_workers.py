"""Rendering can be stopped, and users never notice the processes that it runs in."""

import asyncio
import os
import signal
import subprocess
import sys
import textwrap
import threading
import time
from contextlib import suppress

import psutil
import pytest
from helpers import DOT, OPEN, RED, SVG, drawn

from chainofimages import ChainOfImages, DrawingError, LimitError, Sketchpad
from chainofimages._runtime import workers
from chainofimages.rasterizers import CairoSVG, Resvg
from chainofimages.testing import ScriptedDrawer

ENDLESS = f'{OPEN}<filter id="f"><feTurbulence numOctaves="99999999"/></filter><rect width="99" height="99" filter="url(#f)"/></svg>'
GREEDY = f'{OPEN}<pattern id="p" width="400" height="400">{DOT}</pattern><rect width="99" height="99" fill="url(#p)"/></svg>'
PRELUDE = f"""
import os, sys, threading
from chainofimages import ChainOfImages, Sketchpad
from chainofimages.testing import ScriptedDrawer
def draw(colour="red"):
    return Sketchpad(size=9).add({SVG!r}.replace("red", colour)).image.getpixel((4, 4))
"""


def script(folder, code, **environment):
    (folder / "main.py").write_text(PRELUDE + textwrap.dedent(code))
    command = [sys.executable, "-X", "dev", "main.py"]
    return subprocess.Popen(
        command, cwd=folder, env=os.environ | environment, text=True,
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
    )  # fmt: skip


def output(folder, code, **environment):
    return script(folder, code, **environment).communicate(timeout=120)[0]


def busy_worker(parent):
    """Wait for one of the process's workers to be well into a render."""
    before = {}
    for _ in range(3000):
        for child in parent.children():
            with suppress(psutil.NoSuchProcess):  # any child may end meanwhile
                used = child.cpu_times().user * ("worker.py" in " ".join(child.cmdline()))
                if used - before.setdefault(child.pid, used) > 0.5:
                    return child
        time.sleep(0.02)
    raise AssertionError("no worker became busy")


def ends(process):
    for _ in range(150):
        if not process.is_running() or process.status() == psutil.STATUS_ZOMBIE:
            return True
        time.sleep(0.02)
    return False


def test_a_slow_drawing_is_refused_and_the_next_one_renders():
    pad = Sketchpad(rasterizer=Resvg(timeout=1), size=100)
    with pytest.raises(DrawingError, match="more than 1 s"):
        pad.add(ENDLESS)
    assert pad.add(SVG).image.getpixel((50, 50)) == RED and len(pad.steps) == 1


def test_cairo_can_be_stopped_too():
    dashes = (
        f'{OPEN}<path d="M0 0H100" stroke="red" stroke-dasharray="1e-2 1e-7"/>'
        + f"<text>{'<tspan>x</tspan>' * 50_000}</text></svg>"
    )
    with pytest.raises(DrawingError, match=r"more than 0\.3 s"):
        CairoSVG(timeout=0.3).rasterize(dashes, size=2000)


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS has no cap on memory")
def test_a_greedy_drawing_is_refused():
    with pytest.raises(DrawingError, match="2 GiB of memory"):
        Resvg().rasterize(GREEDY, size=100)
    assert drawn(SVG).steps[0].image.getpixel((50, 50)) == RED


def test_a_crash_is_named_and_a_dead_idle_worker_is_replaced():
    threading.Thread(
        target=lambda: busy_worker(psutil.Process()).send_signal(signal.SIGSEGV)
    ).start()
    with pytest.raises(DrawingError, match=r"crashed.*Segmentation"):
        Resvg(timeout=60).rasterize(ENDLESS, size=100)
    drawn(SVG)
    for member in workers._pool._idle:
        member.process.kill()
        member.process.wait()
    assert drawn(SVG).steps[0].image.getpixel((50, 50)) == RED


def test_the_runs_timeout_stops_a_render():
    with pytest.raises(LimitError, match="timeout=2") as caught:
        drawn(SVG, ENDLESS, timeout=2, rasterizer=Resvg(timeout=600))
    assert len(caught.value.partial.steps) == 1


def test_cancelling_stops_a_render():
    async def main():
        system = ChainOfImages(drawer=ScriptedDrawer(ENDLESS), rasterizer=Resvg(timeout=600))
        task = asyncio.create_task(system.arun("Where?"))
        worker = await asyncio.to_thread(busy_worker, psutil.Process())
        task.cancel()
        await asyncio.wait([task])
        return worker

    assert ends(asyncio.run(main()))


def test_workers_import_no_user_code_and_print_nothing(tmp_path):
    for name in ("sitecustomize", "tinycss2", "resvg_py"):
        (tmp_path / f"{name}.py").write_text(
            "import sys\nif 'worker' in sys.argv[0]: open('imported', 'w').close()"
        )
    code = """
        import psutil
        print(len(psutil.Process().children()), draw(), draw())
    """
    assert output(tmp_path, code, PYTHONPATH=str(tmp_path)) == f"0 {RED} {RED}\n"
    assert not (tmp_path / "imported").exists()


def test_forked_children_get_their_own_pictures(tmp_path):
    code = """
        draw()
        children = []
        for shade in range(4):
            if not (pid := os.fork()):
                os._exit(any(draw(f"rgb({shade},{n},0)") != (shade, n, 0) for n in range(20)))
            children.append(pid)
        print(draw(), [os.waitpid(pid, 0)[1] for pid in children])
    """
    assert output(tmp_path, code) == f"{RED} [0, 0, 0, 0]\n"


def test_a_thread_that_outlives_the_main_one_can_draw(tmp_path):
    code = f"""
        import asyncio
        def late():
            threading.main_thread().join()
            system = ChainOfImages(drawer=ScriptedDrawer({SVG!r}))
            chains = [*system.run_many(["a", "b"]), asyncio.run(system.arun("c"))]
            print(draw(), [len(chain.steps) for chain in chains])
        threading.Thread(target=late).start()
    """
    assert output(tmp_path, code) == f"{RED} [1, 1, 1]\n"


def test_no_orphan_is_left_by_a_killed_parent(tmp_path):
    code = f"""
        from chainofimages.rasterizers import Resvg
        Resvg(timeout=600).rasterize({ENDLESS!r}, size=100)
    """
    with script(tmp_path, code) as parent:
        worker = busy_worker(psutil.Process(parent.pid))
        parent.kill()
    assert ends(worker)


def test_a_host_that_forbids_children_is_told_the_setting(tmp_path):
    code = """
        def forbid(event, arguments):
            if event == "subprocess.Popen":
                raise PermissionError("no children")
        sys.addaudithook(forbid)
        print(draw())
    """
    assert "set CHAINOFIMAGES_WORKERS=0" in output(tmp_path, code)
    assert output(tmp_path, code, CHAINOFIMAGES_WORKERS="0") == f"{RED}\n"


def test_a_notebook_draws():
    import nbclient
    import nbformat

    cell = nbformat.v4.new_code_cell(PRELUDE + "print(draw())")
    nbclient.execute(nbformat.v4.new_notebook(cells=[cell]), kernel_name="python3")
    assert [shown["text"] for shown in cell.outputs] == [f"{RED}\n"]
