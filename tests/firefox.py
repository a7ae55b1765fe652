"""A headless Firefox, driven by WebDriver BiDi, since Playwright drives only a build of its own."""

import json
import re
import shutil
import subprocess
import time

import pytest

_PATIENCE = 300  # seconds, for a busy machine
_PREFERENCES = {
    "network.dns.disabled": True,  # so it reaches only an address that a test gives it
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.update.disabledForTesting": True,
    "app.normandy.enabled": False,
    "extensions.update.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.unified": False,
    "ui.prefersReducedMotion": 1,
}


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    client = pytest.importorskip("websockets.sync.client", reason="websockets is not installed")
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("there is no firefox on PATH")
    profile = tmp_path_factory.mktemp("firefox")
    lines = (f'user_pref("{name}", {json.dumps(x)});\n' for name, x in _PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    flags = ["--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with (log := profile / "log").open("w") as output:
        process = subprocess.Popen([program, *flags], stdout=output, stderr=output)
    try:
        address = _wait_for(lambda: re.search(r"ws://127\.0\.0\.1:\d+(?=\n)", log.read_text()))
        with client.connect(f"{address[0]}/session", max_size=None, ping_interval=None) as socket:
            yield Firefox(socket)
    finally:
        process.terminate()
        process.wait()


class Firefox:
    """One tab. `errors` has what its scripts have raised."""

    def __init__(self, socket):
        self._socket, self._count, self.errors = socket, 0, []
        self.command("session.new", capabilities={})
        self.command("session.subscribe", events=["log.entryAdded"])
        self.tab = self.command("browsingContext.create", type="tab")["context"]

    def command(self, method, **params):
        self._count += 1
        self._socket.send(json.dumps({"id": self._count, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(_PATIENCE)))["type"] == "event":
            if message["params"]["type"] == "javascript" and message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def visit(self, address):
        for url in ("about:blank", address):  # so that it loads anew, even if only "#" differs
            self.command("browsingContext.navigate", context=self.tab, url=url, wait="complete")

    def resize(self, width, height):
        size = {"width": width, "height": height}
        self.command("browsingContext.setViewport", context=self.tab, viewport=size)

    def evaluate(self, script):
        call = {"target": {"context": self.tab}, "awaitPromise": False}
        found = self.command("script.evaluate", expression=f"JSON.stringify([{script}])", **call)
        assert found["type"] == "success", found
        return json.loads(found["result"]["value"])[0]

    def texts(self, selector):
        return self.evaluate(f"[...{_all(selector)}].map((x) => x.textContent)")

    def wait_for(self, selector):
        """Return the texts of what the selector finds, once it finds something."""
        return _wait_for(lambda: self.texts(selector))

    def click(self, selector, number=0):
        """Near the top left corner, which a card in a fan leaves open."""
        self.wait_for(selector)
        element = f"{_all(selector)}[{number}]"
        self.evaluate(f"{element}.scrollIntoView({{ block: 'nearest' }})")
        box = self.evaluate(f"{element}.getBoundingClientRect()")
        move = {"type": "pointerMove", "x": round(box["x"]) + 10, "y": round(box["y"]) + 14}
        self._act("pointer", move, *({"type": f"pointer{x}", "button": 0} for x in ("Down", "Up")))

    def type(self, text):
        keys = text.replace("\n", "\ue007").replace("\t", "\ue004")
        self._act("key", *({"type": f"key{x}", "value": k} for k in keys for x in ("Down", "Up")))

    def _act(self, kind, *actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self.command("input.performActions", context=self.tab, actions=[source])


def _all(selector):
    return f"document.querySelectorAll({json.dumps(selector)})"


def _wait_for(find):
    end = time.monotonic() + _PATIENCE
    while not (found := find()):
        assert time.monotonic() < end, "Firefox has not got there"
        time.sleep(0.1)
    return found
