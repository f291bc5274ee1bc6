"""An installed Firefox or WebKit, driven by WebDriver. Playwright needs its own builds of them."""

import json
import os
import socket
import subprocess
from contextlib import closing
from http.client import HTTPConnection
from itertools import count

from websocket import create_connection

from tests.browser.harness import PATIENCE, OpenDemo, until
from tests.ports import free_port

OFFLINE = 'user_pref("network.dns.disabled", true);'
LOG = """<script>
    var errors = [];
    console.error = (error) => void errors.push(`${error.reason ?? error}`);
    onerror = onunhandledrejection = console.error;
</script>"""  # WebKit's driver cannot read the console


class Tab:
    """What a test does in either browser."""

    def evaluate(self, function, argument=None):
        """Call a function on the demo's root, as Playwright's locators do."""
        call = f"({function})(document.querySelector('.capsedu-demo'), {json.dumps(argument)})"
        return json.loads(self.run(f"(async () => JSON.stringify(await {call} ?? null))()"))

    def press(self, key):
        keyboard = {"type": "key", "id": "keyboard"}
        self.act(keyboard, {"type": "keyDown", "value": key}, {"type": "keyUp", "value": key})

    def drag(self, start, end, *, by):
        pointer = {"type": "pointer", "id": by, "parameters": {"pointerType": by}}
        moves = [{"type": "pointerMove", "x": round(x), "y": round(y)} for x, y in (start, end)]
        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        self.act(pointer, moves[0], down, moves[1], up)

    def open(self, twin, path):
        twin.save(path)
        self.goto(path)
        return OpenDemo(None, self, twin)


class Firefox(Tab):
    """One tab, and the errors that it has logged."""

    pointers = ("mouse", "touch")

    def __init__(self, program, profile):
        (profile / "user.js").write_text(OFFLINE)
        options = ["--headless", "--profile", profile, "--remote-debugging-port=0"]
        self.process = subprocess.Popen([program, *options], stderr=subprocess.DEVNULL)
        address = profile / "WebDriverBiDiServer.json"
        server = json.loads(until(lambda: address.exists() and address.read_text()))
        url = f"ws://127.0.0.1:{server['ws_port']}/session"
        self.socket = create_connection(url, suppress_origin=True, timeout=PATIENCE)
        self.numbers, self.errors = count(), []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.tab = self.send("browsingContext.create", type="tab")["context"]

    def stop(self):
        self.socket.close()
        self.process.terminate()
        self.process.wait(PATIENCE)

    def send(self, method, **params):
        number = next(self.numbers)
        self.socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (reply := json.loads(self.socket.recv())).get("id") != number:
            if reply["params"].get("level") == "error":
                self.errors.append(reply["params"]["text"])
        assert reply["type"] == "success", reply
        return reply["result"]

    def goto(self, path):
        self.send("browsingContext.navigate", context=self.tab, url=path.as_uri(), wait="complete")

    def resize(self, width, height):
        size = {"width": width, "height": height}
        self.send("browsingContext.setViewport", context=self.tab, viewport=size)

    def run(self, script):
        target = {"context": self.tab}
        reply = self.send("script.evaluate", expression=script, target=target, awaitPromise=True)
        assert reply["type"] == "success", reply
        return reply["result"]["value"]

    def act(self, source, *actions):
        self.send("input.performActions", context=self.tab, actions=[source | {"actions": actions}])


class WebKit(Tab):
    """WebKitGTK's MiniBrowser, which has Safari's engine, on a screen of its own."""

    pointers = ("mouse",)  # its driver sends a finger as a mouse

    def __init__(self, program, home):
        screen = ["Xvfb", "-displayfd", "1", "-screen", "0", "1600x1400x24"]
        self.screen = subprocess.Popen(screen, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        with self.screen.stdout as number:
            display = f":{int(number.readline())}"
        environment = {f"XDG_{place}_HOME": str(home) for place in ("CACHE", "CONFIG", "DATA")}
        environment |= {"DISPLAY": display, "GDK_BACKEND": "x11"}
        environment |= {"WEBKIT_DISABLE_COMPOSITING_MODE": "1"}  # there is no GPU to do it
        self.port, self.session = free_port(), "/session"
        self.process = subprocess.Popen(
            [program, f"--port={self.port}"],
            env=os.environ | environment,
            stderr=subprocess.DEVNULL,
        )
        until(self._is_listening)
        self.session += "/" + self.send("", capabilities={})["sessionId"]

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        try:
            self.send("", "DELETE")
        finally:
            for process in (self.process, self.screen):
                process.terminate()
                process.wait(PATIENCE)

    def send(self, command, method="POST", **params):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)) as driver:
            driver.request(method, self.session + command, json.dumps(params))
            reply = driver.getresponse()
            value = json.load(reply)["value"]
        assert reply.status == 200, value
        return value

    @property
    def errors(self):
        return self.run("errors")

    def goto(self, path):
        path.write_text(path.read_text("utf-8").replace("<title>", f"{LOG}<title>", 1), "utf-8")
        self.send("/url", url=path.as_uri())

    def resize(self, width, height):
        window = self.send("/window/rect", width=width, height=height)  # 450 or so at the least
        until(lambda: self.run("innerWidth") == window["width"])

    def run(self, script):
        return self.send("/execute/sync", script=f"return {script}", args=[])

    def act(self, source, *actions):
        self.send("/actions", actions=[source | {"actions": actions}])
