"""Headless Chromium on local files, driven over its DevTools pipe. The page's tests use it too."""

import json
import os
import select
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Optional

PROGRAM = shutil.which("chromium") or shutil.which("chromium-browser")
PATIENCE_S = 120
FLAGS = [
    "--headless", "--disable-gpu", "--no-first-run", "--remote-debugging-pipe",
    # On a busy machine, a page could otherwise lose its first input, or be put in the background.
    "--allow-pre-commit-input", "--disable-renderer-backgrounding",
    "--disable-backgrounding-occluded-windows", "--disable-background-timer-throttling",
    "--disable-hang-monitor",
    # Nothing here needs a network.
    "--disable-background-networking", "--disable-component-update", "--disable-sync",
    "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND",
]

# Resolves to the milliseconds since the page was opened, once it has drawn its profile.
WHEN_DRAWN = """new Promise((resolve) => {
  const check = () => document.querySelector('body[aria-busy=false], #failure:not([hidden])')
    ? setTimeout(() => resolve(performance.now())) : requestAnimationFrame(check);
  requestAnimationFrame(check);
})"""


class Chromium:
    """One tab. Its events gather in `events`."""

    def __init__(self) -> None:
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        # Chromium reads commands from descriptor 3, and answers on 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", str(PROGRAM),
             *FLAGS, *as_root, f"--user-data-dir={self.profile.name}", "about:blank"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.unread = b""
        self.last_id = 0
        self.events: list[Any] = []
        self.session: Optional[str] = None
        tab = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=tab, flatten=True)["sessionId"]
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")
        self.call("Page.setLifecycleEventsEnabled", enabled=True)
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": "light"}])
        self.resize(1400, 900)

    def __enter__(self) -> "Chromium":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.communicate(timeout=PATIENCE_S)
        self.profile.cleanup()

    def _receive(self) -> Any:
        assert self.process.stdout
        while b"\0" not in self.unread:
            if not select.select([self.process.stdout], [], [], PATIENCE_S)[0]:
                raise TimeoutError("Chromium does not answer")
            more = self.process.stdout.read(1 << 20)
            if not more:
                raise EOFError("Chromium has ended")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method: str, **params: Any) -> Any:
        assert self.process.stdin
        self.last_id += 1
        command = {"id": self.last_id, "method": method, "params": params}
        if self.session:
            command["sessionId"] = self.session
        self.process.stdin.write(json.dumps(command).encode() + b"\0")
        while (message := self._receive()).get("id") != self.last_id:
            pass
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def evaluate(self, expression: str) -> Any:
        answer = self.call("Runtime.evaluate", expression=expression, awaitPromise=True,
                           returnByValue=True)
        if "exceptionDetails" in answer:
            raise RuntimeError(f"{expression}: {answer['result'].get('description')}")
        return answer["result"].get("value")

    def resize(self, width: int, height: int, scale: float = 1) -> None:
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=scale, mobile=False)

    def settle(self) -> None:
        """Waits out a frame, in which the page hears of scrolling and of changes in size."""
        self.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

    def load(self, path: Path, address: str = "") -> None:
        if address:
            self._navigate("about:blank")  # or the same page would only move to the address
        self._navigate(path.resolve(strict=True).as_uri() + (address and f"#{address}"))

    def _navigate(self, url: str) -> None:
        self.evaluate("0")  # the last page's events come before this answer
        self.events.clear()
        loader = self.call("Page.navigate", url=url)["loaderId"]
        while not any(event["method"] == "Page.lifecycleEvent" and event["params"]["name"] == "load"
                      and event["params"]["loaderId"] == loader for event in self.events):
            self._receive()

    def open_page(self, path: Path, address: str = "") -> float:
        """Opens one of tacho's pages, and returns the seconds until it was drawn."""
        self.load(path, address)
        return float(self.evaluate(WHEN_DRAWN)) / 1000
