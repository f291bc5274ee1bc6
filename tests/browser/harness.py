"""A watched browser page, a running JupyterLab, and one way to drive a demo in either home."""

import json
import os
import re
import subprocess
import time
from contextlib import contextmanager

import numpy as np
from jupyter_client import BlockingKernelClient

from capsedu import demos
from capsedu.publishing.lab import lab_command
from tests.ports import free_port

PATIENCE = 120  # seconds; a limit on hanging, not a measure of speed
OUTSIDE = re.compile(r"^https?://(?!127\.0\.0\.1[:/])")
JUPYTERS_OWN = r"\n\s+at .*/(static/lab|lab/extensions)/"  # as the top line of a stack
HARMLESS = [
    # What JupyterLab says when a notebook is closed while it is still drawing or asking its kernel.
    "Could not restore the debugger state",
    rf"Cannot read properties of null.*{JUPYTERS_OWN}",
    rf"(Canceled future|[Dd]isposed|Kernel is dead).*{JUPYTERS_OWN}",
    r"404 .*/api/(kernels|sessions)/",
    # Advice that jupyterlab-myst logs as an error, for a link to a heading of the same page.
    'Linking ".*" to an implicit heading reference',
    # anywidget allows a widget two seconds to load. On a busy page, the demo's spare copy shows.
    r"\[anywidget\] Failed to initialize model",
]
SESSION = "window.jupyterapp?.shell.currentWidget?.sessionContext"


class Watched:
    """A page that notes console errors, and stops any request that would leave the machine."""

    def __init__(self, browser, **options):
        options = {"viewport": {"width": 1280, "height": 1100}, "has_touch": True, **options}
        self.context = browser.new_context(**options)
        self.context.set_default_timeout(PATIENCE * 1000)
        self.problems, self.harmless = [], list(HARMLESS)
        self.context.route(OUTSIDE, self._refuse)
        self.page = self.context.new_page()
        self.page.on("pageerror", self._error)
        self.page.on("console", self._console)

    def _refuse(self, route):
        self.problems.append(f"outside request: {route.request.url}")
        route.abort()

    def _error(self, error):
        self._note(f"error: {error.stack or error}")

    def _console(self, message):
        if message.type == "error":
            self._note(f"console: {message.text} ({message.location['url']})")

    def _note(self, problem):
        if not any(re.search(pattern, problem) for pattern in self.harmless):
            self.problems.append(problem)

    def assert_clean(self):
        problems, self.problems[:] = list(self.problems), []
        assert problems == [], problems


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


class Lab:
    """A JupyterLab server on loopback, started with the command that ``capsedu lab`` uses."""

    def __init__(self, folder, home):
        port = free_port()
        self.folder, self.runtime, self.token = folder, home / "runtime", os.urandom(16).hex()
        self.url = f"http://127.0.0.1:{port}"
        options = ["--no-browser", "--ip=127.0.0.1", f"--port={port}", "--expose-app-in-browser"]
        places = ("config", "runtime", "data")
        environment = {f"JUPYTER_{place.upper()}_DIR": str(home / place) for place in places}
        environment |= {"JUPYTER_TOKEN": self.token, "IPYTHONDIR": str(home / "ipython")}
        log = home / "lab.log"
        with log.open("w") as file:
            self.process = subprocess.Popen(
                lab_command(folder, options), env=os.environ | environment, stdout=file, stderr=file
            )
        until(lambda: "is running at" in log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, log.read_text()

    def stop(self):
        self.process.terminate()
        self.process.wait(PATIENCE)

    @contextmanager
    def open(self, page, name):
        """Open a notebook, then close it and stop its kernel. A page loads JupyterLab only once."""
        if page.url.startswith(self.url):
            run_command(page, "docmanager:open", path=name)
        else:
            workspace = os.urandom(4).hex()
            page.goto(f"{self.url}/lab/workspaces/{workspace}/tree/{name}?token={self.token}")
        try:
            wait_for_kernel(page)
            yield
        finally:
            page.evaluate(f"async () => {{ await {SESSION}.shutdown(); }}")
            page.evaluate("jupyterapp.shell.currentWidget.dispose()")

    @contextmanager
    def run_all(self, page, name):
        """Open a notebook and choose Run All. Gives a function that runs code in its kernel."""
        with self.open(page, name):
            run_command(page, "notebook:run-all-cells")
            with self._connect(page.evaluate(f"{SESSION}.session.kernel.id")) as python:
                yield python

    @contextmanager
    def _connect(self, kernel):
        client = BlockingKernelClient(connection_file=str(self.runtime / f"kernel-{kernel}.json"))
        client.load_connection_file()
        client.start_channels(iopub=False, hb=False, stdin=False, control=False)

        def python(code, result="None"):
            wanted = {"result": f"__import__('json').dumps({result}).encode().hex()"}
            reply = client.execute(code, user_expressions=wanted, reply=True, timeout=PATIENCE)
            assert reply["content"]["status"] == "ok", reply["content"]
            answer = reply["content"]["user_expressions"]["result"]
            assert answer["status"] == "ok", answer
            return json.loads(bytes.fromhex(answer["data"]["text/plain"].strip("'")))

        try:
            yield python
        finally:
            client.stop_channels()


def run_command(page, name, **arguments):
    """Do what a menu item of JupyterLab does, and wait until it is done."""
    script = "async ([name, given]) => { await jupyterapp.commands.execute(name, given); }"
    page.evaluate(script, [name, arguments])


def run_cell(page, index):
    page.evaluate(f"jupyterapp.shell.currentWidget.content.activeCellIndex = {index}")
    run_command(page, "notebook:run-cell")


def notes(page):
    """What JupyterLab says above the outputs whose kernel has gone."""
    words = "areas => areas.map(area => getComputedStyle(area, '::before').content)"
    said = page.locator(".jp-Cell-outputArea").evaluate_all(words)
    return [note for note in said if note != "none"]


def wait_for_kernel(page):
    connected = f"{SESSION}?.session?.kernel?.connectionStatus === 'connected'"
    page.wait_for_function(connected, polling=100)
    page.evaluate(f"async () => {{ await {SESSION}.session.kernel.info; }}")


def assert_close(shown, expected, where="computed"):
    """What the JavaScript shows equals what Python computes, to 1e-3."""
    if isinstance(expected, dict):
        assert expected
        for key, value in expected.items():
            assert_close(shown[key], value, f"{where}.{key}")
    elif expected is None or isinstance(expected, str | bool):
        assert shown == expected, where
    else:
        assert np.shape(shown) == np.shape(expected), where
        np.testing.assert_allclose(
            shown, expected, rtol=0, atol=1e-3, err_msg=where, equal_nan=False
        )


class OpenDemo:
    """A demo on a page with no kernel. ``twin`` is a Python demo that follows its state."""

    def __init__(self, page, root, twin):
        self.page, self.root, self.twin = page, root, twin
        self.names = [name for name, value in twin.state.items() if not isinstance(value, bytes)]

    @property
    def computed(self):
        # As one text: Playwright takes seconds to pass ten thousand numbers one by one.
        return json.loads(self.root.evaluate("async root => JSON.stringify(await root.computed)"))

    @property
    def state(self):
        script = "(root, names) => Object.fromEntries(names.map(n => [n, root.demo.get(n)]))"
        return self.root.evaluate(script, self.names)

    def set(self, **changes):
        self.root.evaluate("(root, changes) => root.demo.update(changes)", changes)

    def assert_agrees_with_python(self):
        with self.twin.hold_trait_notifications():
            for name, value in self.state.items():
                if value != getattr(self.twin, name):
                    setattr(self.twin, name, value)
        assert_close(self.computed, self.twin.compute())

    def drag(self, target, right, down, *, by):
        """Move something by about this many pixels, by "mouse", "touch" or "keyboard"."""
        target.scroll_into_view_if_needed()
        box = target.bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        path = [(x + right * step / 4, y + down * step / 4) for step in range(1, 5)]
        if by == "mouse":
            self.page.mouse.move(x, y)
            self.page.mouse.down()
            for point in path:
                self.page.mouse.move(*point)
            self.page.mouse.up()
        elif by == "touch":
            screen = self.page.context.new_cdp_session(self.page)
            moves = [("touchMove", [point]) for point in path]
            for kind, points in [("touchStart", [(x, y)]), *moves, ("touchEnd", [])]:
                touches = [{"x": a, "y": b} for a, b in points]
                screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touches})
            screen.detach()
        else:
            keys = ["ArrowRight" if right > 0 else "ArrowLeft"] * round(abs(right) / 5)
            for key in keys + ["ArrowDown" if down > 0 else "ArrowUp"] * round(abs(down) / 5):
                target.press(key)


class OpenLabDemo(OpenDemo):
    """A demo in JupyterLab. Its state is read from, and set in, the kernel."""

    def __init__(self, page, root, twin, python):
        super().__init__(page, root, twin)
        self.python = python

    @property
    def state(self):
        def in_step():
            held = self.python("", f"{{name: demo.state[name] for name in {self.names}}}")
            return held == super(OpenLabDemo, self).state and held

        return until(in_step)

    def set(self, **changes):
        lines = "".join(f"\n    demo.{name} = {value!r}" for name, value in changes.items())
        self.python(f"with demo.hold_sync(), demo.hold_trait_notifications():{lines}")
        assert self.state.items() >= json.loads(json.dumps(changes)).items()


def make_demo(expression):
    """The demo that an expression such as "SquashDemo(x=1)" makes."""
    return eval(expression, dict(vars(demos)))
