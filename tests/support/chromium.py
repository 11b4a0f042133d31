"""Drives a headless Chromium through its DevTools protocol, over a pair of pipes."""

import base64
import json
import shutil
import subprocess

import pytest

FLAGS = (
    "--headless --no-sandbox --disable-gpu --disable-background-networking --no-first-run "
    "--disable-component-update --hide-scrollbars --remote-debugging-pipe"
)


class Browser:
    def __init__(self, profile):
        if not shutil.which("chromium"):
            pytest.skip("chromium is not installed")
        # It reads descriptor 3 and writes 4.
        command = (
            f'exec timeout 300 chromium {FLAGS} --user-data-dir="$0" 3<&0 4>&1 >/dev/null 2>&1'
        )
        self.process = subprocess.Popen(
            ["sh", "-c", command, profile], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.unread, self.events, self.calls, self.session = b"", [], 0, {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Log"):
            self.call(f"{domain}.enable")

    def receive(self):
        while b"\0" not in self.unread:
            more = self.process.stdout.read1(1 << 20)
            assert more, "chromium ended"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(text))
        return self.events[-1]

    def call(self, method, **params):
        self.calls += 1
        message = {"id": self.calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while (reply := self.receive()).get("id") != self.calls:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def heard(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, url, width, height=900):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 500}
        self.call("Emulation.setDeviceMetricsOverride", **metrics)
        self.events = []
        assert "errorText" not in self.call("Page.navigate", url=url)
        while not self.heard("Page.loadEventFired"):
            self.receive()

    def value(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def each(self, selector, expression):
        """The expression's value for each element `e`."""
        elements = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.value(f"{elements}.map(e => {expression})")

    def screenshot(self, **options):
        return base64.b64decode(self.call("Page.captureScreenshot", **options)["data"])

    def printed(self):
        return base64.b64decode(self.call("Page.printToPDF")["data"])

    def close(self):
        self.process.communicate(b'{"id": 0, "method": "Browser.close"}\0', timeout=60)
