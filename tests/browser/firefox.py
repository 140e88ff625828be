"""A stock Firefox, driven through Marionette. Playwright needs its own patched build."""

import base64
import itertools
import json
import socket
import subprocess
import time
from contextlib import contextmanager

PATIENCE = 120
# Port 0 is any free one, which Firefox writes into the profile. Without DNS it calls no service of its own.
PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "dom.ipc.processPrelaunch.enabled": False}
# WebDriver's codes for the keys that have no character.
KEYS = {
    "Tab": "\ue004",
    "Enter": "\ue006",
    "Shift": "\ue008",
    "Escape": "\ue00c",
    "Space": " ",
    "ArrowLeft": "\ue012",
    "ArrowUp": "\ue013",
    "ArrowRight": "\ue014",
    "ArrowDown": "\ue015",
}
WATCH = """window.problems = [];
addEventListener("error", (event) => problems.push(event.message));
addEventListener("unhandledrejection", (event) => problems.push(String(event.reason)));"""


class Firefox:
    def __init__(self, stream):
        self._stream, self._numbers = stream, itertools.count()
        self._receive()
        self.send("NewSession", timeouts={"implicit": 1000 * PATIENCE})
        self.send("SetWindowRect", width=1280, height=900)

    def send(self, command, **parameters):
        """Any WebDriver command, such as `Back` or `Refresh`."""
        message = json.dumps([0, next(self._numbers), f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, f"{command}: {error['message']}"
        return result.get("value", result) if isinstance(result, dict) else result

    def _receive(self):
        length = b""
        while (byte := self._stream.read(1)).isdigit():
            length += byte
        return json.loads(self._stream.read(int(length)))

    def goto(self, address):
        self.send("Navigate", url=address)
        self.send("ExecuteScript", script=WATCH, args=[])

    def evaluate(self, expression, *arguments):
        return self.send("ExecuteScript", script=f"return {expression}", args=arguments)

    def wait(self, expression, *arguments):
        """The expression's value, once it is true."""
        return until(lambda: self.evaluate(expression, *arguments), expression)

    def texts(self, selector):
        """The text of each match that is displayed."""
        found = "[...document.querySelectorAll(arguments[0])].filter((node) => node.checkVisibility())"
        return self.evaluate(f"{found}.map((node) => node.textContent)", selector)

    def click(self, selector):
        """To choose from a menu, click its option."""
        [element] = self.send("FindElement", using="css selector", value=selector).values()
        self.send("ElementClick", id=element)

    def press(self, keys):
        """Keys with spaces between them, such as "1 p Shift+ArrowLeft Enter"."""
        self._keys([KEYS.get(key, key) for key in chord.split("+")] for chord in keys.split())

    def type(self, text):
        self._keys(text)

    def _keys(self, chords):
        actions = [
            {"type": kind, "value": key} for chord in chords for kind in ("keyDown", "keyUp") for key in chord
        ]
        self.send("PerformActions", actions=[{"type": "key", "id": "keyboard", "actions": actions}])

    def drag(self, start, end):
        moves = [{"type": "pointerMove", "x": round(x), "y": round(y)} for x, y in (start, end)]
        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        actions = [moves[0], down, moves[1], up]
        self.send("PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": actions}])

    def screenshot(self):
        return base64.b64decode(self.send("TakeScreenshot", full=False))


def until(look, what):
    deadline = time.monotonic() + PATIENCE
    while not (value := look()):
        assert time.monotonic() < deadline, f"Firefox never got to: {what}"
        time.sleep(0.05)
    return value


@contextmanager
def launch(program, profile):
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            active = profile / "MarionetteActivePort"
            port = until(lambda: active.exists() and active.read_text().strip(), "listening")
            with socket.create_connection(("127.0.0.1", int(port))) as line, line.makefile("rwb") as stream:
                yield Firefox(stream)
        finally:
            process.terminate()
