"""Drives a headless Chromium through its DevTools pipe."""

import base64
import json
import os
import select
import shutil
import subprocess

from support import PATIENCE

CHROMIUM = shutil.which("chromium")
OPTIONS = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",  # The sandbox cannot start as root or in most containers.
    "--no-first-run",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
SHIFT = 8


class Browser:
    """One tab. `problems` and `requests` hold what happened since the last `open`."""

    def __init__(self, profile):
        # Chromium reads commands from descriptor 3 and answers on 4.
        launcher = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh"]
        self.process = subprocess.Popen(
            [*launcher, CHROMIUM, *OPTIONS, f"--user-data-dir={profile}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "XDG_CONFIG_HOME": str(profile), "XDG_CACHE_HOME": str(profile)},
        )
        self.unread, self.events, self.last_id, self.session = b"", [], 0, {}
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def close(self):
        """Chromium ends when its pipe does."""
        self.process.stdin.close()
        try:
            self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            self.process.stdout.close()

    def _receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE)[0], "Chromium hangs"
            chunk = os.read(self.process.stdout.fileno(), 1 << 20)
            assert chunk, "Chromium has ended"
            self.unread += chunk
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def _seen(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def call(self, method, **parameters):
        self.last_id += 1
        command = {"id": self.last_id, "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(command).encode() + b"\0")
        self.process.stdin.flush()
        while (answer := self._receive()).get("id") != self.last_id:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    @property
    def problems(self):
        return self._seen("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")

    @property
    def requests(self):
        return [event["request"]["url"] for event in self._seen("Network.requestWillBeSent")]

    def open(self, path, width=1200, height=1600, scheme="light", media="screen"):
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=False,
        )
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.call("Emulation.setEmulatedMedia", media=media, features=features)
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self._seen("Page.loadEventFired"):
            self._receive()
        return self

    def evaluate(self, function, *arguments):
        """The result of a JavaScript function."""
        answer = self.call(
            "Runtime.evaluate",
            expression=f"({function})(...{json.dumps(arguments)})",
            returnByValue=True,
            awaitPromise=True,
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, function):
        return self.evaluate(f"(s) => [...document.querySelectorAll(s)].map({function})", selector)

    def texts(self, selector):
        return self.each(selector, "(node) => node.textContent")

    def rows(self, selector):
        return self.each(f"{selector} tr", "(row) => [...row.cells].map((one) => one.textContent)")

    def box(self, selector):
        return self.each(selector, "(node) => node.getBoundingClientRect().toJSON()")[0]

    def _mouse(self, action, selector, across, **details):
        box = self.box(selector)
        x, y = box["x"] + across * box["width"], box["y"] + box["height"] / 2
        self.call("Input.dispatchMouseEvent", type=action, x=x, y=y, **details)

    def hover(self, selector, across=0.5):
        """`across` is a share of the element's width."""
        self._mouse("mouseMoved", selector, across)

    def drag(self, selector, begin, end, modifiers=0):
        held = {"button": "left", "clickCount": 1, "modifiers": modifiers}
        self.hover(selector, begin)
        self._mouse("mousePressed", selector, begin, **held)
        self._mouse("mouseMoved", selector, end, **held)
        self._mouse("mouseReleased", selector, end, **held)

    def click(self, selector, modifiers=0):
        self.drag(selector, 0.5, 0.5, modifiers)

    def press(self, *keys):
        for key in keys:
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key)
            self.call("Input.dispatchKeyEvent", type="keyUp", key=key)

    def screenshot(self, **options):
        return base64.b64decode(self.call("Page.captureScreenshot", **options)["data"])

    def pixels(self, x, y, width, height):
        """The [red, green, blue] of each pixel of an area, as they are painted."""
        area = {"x": x, "y": y, "width": width, "height": height, "scale": 1}
        decode = """async (bytes) => {
            const image = await createImageBitmap(new Blob([new Uint8Array(bytes)]));
            const canvas = new OffscreenCanvas(image.width, image.height).getContext("2d");
            canvas.drawImage(image, 0, 0);
            return [...canvas.getImageData(0, 0, image.width, image.height).data];
        }"""
        channels = self.evaluate(decode, list(self.screenshot(clip=area)))
        return [channels[start : start + 3] for start in range(0, len(channels), 4)]
