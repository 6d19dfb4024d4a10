"""Drives headless Chromium through a pair of pipes, with no network."""

import base64
import json
import os
import select
import shutil
import subprocess

PROGRAM = shutil.which("chromium")
PATIENCE = 600
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",
    "--no-first-run",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--hide-scrollbars",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-extensions",
]


class Browser:
    def __init__(self, folder):
        (theirs_in, self.sending), (self.receiving, theirs_out) = os.pipe(), os.pipe()
        words = [PROGRAM, *FLAGS, "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={folder}"]
        # It expects the pipes as descriptors 3 and 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *words, "about:blank"],
            stdin=theirs_in,
            stdout=theirs_out,
            env=os.environ | {"XDG_CONFIG_HOME": str(folder), "XDG_CACHE_HOME": str(folder)},
        )
        os.close(theirs_in)
        os.close(theirs_out)
        self.pending, self.events, self.calls, self.session = b"", [], 0, {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Page.setLifecycleEventsEnabled", enabled=True)

    def close(self):
        os.close(self.sending)
        os.close(self.receiving)
        self.process.wait(PATIENCE)

    def _receive(self):
        while b"\0" not in self.pending:
            assert select.select([self.receiving], [], [], PATIENCE)[0], "Chromium does not answer"
            piece = os.read(self.receiving, 1 << 20)
            assert piece, "Chromium has ended"
            self.pending += piece
        text, _, self.pending = self.pending.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **parameters):
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": parameters, **self.session}
        os.write(self.sending, json.dumps(request).encode() + b"\0")
        while (message := self._receive()).get("id") != self.calls:
            continue
        assert "result" in message, message
        return message["result"]

    def look(self, width=1100, scheme="light", media="screen"):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.call("Emulation.setEmulatedMedia", media=media, features=features)
        self.call(
            "Emulation.setDeviceMetricsOverride", width=width, height=800, deviceScaleFactor=1, mobile=False
        )

    def open(self, path):
        self.look()
        self.events.clear()
        loader = self.call("Page.navigate", url=path.as_uri())["loaderId"]
        while ("load", loader) not in [(e["name"], e["loaderId"]) for e in self.heard("Page.lifecycleEvent")]:
            self._receive()

    def heard(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def picture(self, top=0, height=None):
        """A PNG of the whole width."""
        width, bottom = self.evaluate("[innerWidth, document.documentElement.scrollHeight]")
        clip = {"x": 0, "y": top, "width": width, "height": min(height or bottom, bottom - top), "scale": 1}
        return base64.b64decode(
            self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)["data"]
        )
