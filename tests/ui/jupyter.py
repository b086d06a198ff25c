"""JupyterLab on this machine, open in Chromium."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

CHROMIUM = shutil.which("chromium")
PATIENCE = 180
"""Seconds. Nothing here is timed, and the machine may be loaded."""
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none"},
}


def until(condition, page=None):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline
        page.wait_for_timeout(50) if page else time.sleep(0.1)
    return result


@contextmanager
def server(folder):
    """Yields the address of a server that keeps all its files in `folder`, and looks nothing up."""
    own = {f"JUPYTER_{kind}_DIR": str(folder / f".{kind}") for kind in ("CONFIG", "DATA", "RUNTIME")}
    own |= {"IPYTHONDIR": str(folder / ".ipython"), "PYTHONPATH": str(Path(__file__).parents[2])}
    for plugin, settings in SETTINGS.items():
        file = folder / ".CONFIG/lab/user-settings/@jupyterlab" / f"{plugin}.jupyterlab-settings"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(settings))
    token = secrets.token_hex(16)
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={free_port()}", "--ServerApp.port_retries=0"]
    options += ["--LabApp.extension_manager=readonly", "--LabApp.news_url=None", "--LabApp.expose_app_in_browser=True"]
    options += ["--LanguageServerManager.autodetect=False"]
    command, env = [sys.executable, "-m", "jupyterlab", *options], os.environ | own | {"JUPYTER_TOKEN": token}
    with (folder / "server.log").open("w") as log, subprocess.Popen(command, cwd=folder, env=env, stderr=log) as child:
        try:
            until(lambda: child.poll() is not None or "is running at" in (folder / "server.log").read_text())
            (info,) = (folder / ".RUNTIME").glob("jpserver-*.json")
            yield f"{json.loads(info.read_text())['url']}doc/tree/test.ipynb?token={token}"
        finally:
            child.terminate()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def notebook(folder, cells, script=""):
    """Yields a page that shows a notebook of `cells`, with its kernel ready. `script` runs before the page's own."""
    import nbformat
    from playwright.sync_api import sync_playwright

    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    book = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells], metadata=kernel)
    nbformat.write(book, folder / "test.ipynb")
    offline = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with (
        server(folder) as address,
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=offline) as browser,
    ):
        page = browser.new_page(viewport={"width": 1300, "height": 1000})
        page.set_default_timeout(1000 * PATIENCE)
        page.add_init_script(script)
        page.goto(address)
        wait_for_kernel(page)
        yield page


def wait_for_kernel(page):
    page.wait_for_function("window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'")


def run_cell(page, number):
    page.evaluate(
        """number => {
            jupyterapp.shell.currentWidget.content.activeCellIndex = number;
            jupyterapp.commands.execute('notebook:run-cell');
        }""",
        number,
    )


def tell_kernel(page, order):
    page.evaluate(f"jupyterapp.shell.currentWidget.sessionContext.session.kernel.{order}()")
