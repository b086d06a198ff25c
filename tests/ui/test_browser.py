"""The widget in JupyterLab, in a real browser."""

import pytest

import rhirl_gym as rg
from tests.ui.jupyter import CHROMIUM, notebook, run_cell, tell_kernel, until, wait_for_kernel

pytest.importorskip("playwright")
pytest.importorskip("jupyterlab")
CELLS = [
    "import rhirl_gym as rg, rhirl_gym.ui.interactive.keys as keys\n"
    "keys.REPEAT_DELAY = 1e9  # on a loaded machine, a tap can last long enough to repeat\n"
    "rg.RecorderWidget('RHIRLNavigation-v0', 'walks.jsonl', start=(5, 5))",
    "rg.RecorderWidget('RHIRLMountainCar-v0', 'drives.jsonl', fps=1)",
    "import time\nopen('asleep', 'w').close()\ntime.sleep(1000)",
]
NORTH, SOUTH, EAST, WEST = range(4)


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium (apt-get install chromium)")
def test_keys_buttons_focus_interrupt_and_restart(tmp_path):
    with notebook(tmp_path, CELLS) as page:
        grid, car = (page.locator(".jp-CodeCell").nth(number).locator(".rhirl-recorder") for number in (0, 1))

        def says(widget, words):
            until(lambda: words in widget.locator("canvas").get_attribute("aria-label"), page)

        def press(*keys):
            for key in keys:
                page.keyboard.press(key)

        def scrolled():
            return page.locator(".jp-Notebook .jp-WindowedPanel-outer").evaluate("panel => panel.scrollTop")

        run_cell(page, 0), run_cell(page, 1)
        car.locator("[data-key=left]").click()
        says(car, "Recording")
        grid.locator("canvas").click()
        says(car, "Paused")

        before = scrolled()
        press("d", "d", "a", "ArrowDown", "ArrowUp", "PageDown")  # to the notebook: delete a cell, add one, scroll
        press("Shift+Enter")
        says(grid, "kept 1")
        assert scrolled() == before and page.locator(".jp-CodeCell").count() == 3
        assert rg.load_demos(tmp_path / "walks.jsonl").actions.tolist() == [EAST, EAST, WEST, SOUTH, NORTH]

        press("w", "Escape")
        run_cell(page, 2)
        until((tmp_path / "asleep").exists, page)
        grid.locator("canvas").click()
        press("w", "Enter")  # while the kernel is busy
        tell_kernel(page, "interrupt")
        says(grid, "kept 2")
        assert rg.load_demos(tmp_path / "walks.jsonl")[1].actions.tolist() == [NORTH, NORTH]

        press("Escape")
        tell_kernel(page, "restart")
        wait_for_kernel(page)
        run_cell(page, 0)
        until(lambda: grid.locator("[data-key=x]").get_attribute("aria-disabled") == "true", page)  # the new one
        says(grid, "kept 2")
