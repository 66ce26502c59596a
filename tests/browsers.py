"""The browsers that the report is tested in, and a web server for it. None can reach beyond this machine."""

import base64
import json
import os
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = os.environ.get("AVSAL_CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
FIREFOX = os.environ.get("AVSAL_FIREFOX") or shutil.which("firefox-esr") or shutil.which("firefox")
PATIENCE = 90  # seconds
CHROMIUM_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
FIREFOX_OFFLINE = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
}


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.03)


@contextmanager
def chromium():
    if not CHROMIUM:
        pytest.skip("needs Chromium on PATH, or AVSAL_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=CHROMIUM_OFFLINE)


@contextmanager
def firefox(profile):
    if not FIREFOX:
        pytest.skip("needs Firefox on PATH, or AVSAL_FIREFOX")
    settings = FIREFOX_OFFLINE | {"marionette.port": 0}  # any free one, which it then writes to a file
    (profile / "user.js").write_text("".join(f'user_pref("{key}", {json.dumps(settings[key])});\n' for key in settings))
    command = [FIREFOX, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port = profile / "MarionetteActivePort"
            until(lambda: port.exists() and port.read_text())
            address = "127.0.0.1", int(port.read_text())
            with socket.create_connection(address, PATIENCE) as connection, connection.makefile("rwb") as stream:
                yield FirefoxPage(stream)
        finally:
            process.terminate()


class FirefoxPage:
    """A little of Playwright's page, over Firefox's own Marionette protocol. Playwright needs a patched Firefox."""

    def __init__(self, stream):
        self._stream = stream
        self.keyboard = self
        self._receive()  # its greeting
        self._call("NewSession", capabilities={})

    def goto(self, url):
        self._call("Navigate", url=url)

    def go_back(self):
        self._call("Back")

    def evaluate(self, expression):
        return self._call("ExecuteScript", script="return window.eval(arguments[0])", args=[expression])["value"]

    def click(self, selector):
        (element,) = self._call("FindElement", using="css selector", value=selector)["value"].values()
        self._call("ElementClick", id=element)

    def press(self, key):
        key = {"Space": " ", "ArrowRight": "\ue014"}.get(key, key)
        strokes = [{"type": "keyDown", "value": key}, {"type": "keyUp", "value": key}]
        self._call("PerformActions", actions=[{"type": "key", "id": "keyboard", "actions": strokes}])

    def screenshot(self):
        return base64.b64decode(self._call("TakeScreenshot", full=False)["value"])

    def _call(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error["message"]
        return result

    def _receive(self):
        length = b""
        while (byte := self._stream.read(1)) not in (b":", b""):
            length += byte
        return json.loads(self._stream.read(int(length)))


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def server_without_ranges(folder):
    """Python's own, as `python -m http.server` runs it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
