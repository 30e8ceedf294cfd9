"""Chromium and Firefox over WebDriver, with real clicks and keys. Neither can look up a host."""

import contextlib
import os
import shutil
import subprocess

import requests

from gate import process
from tests.support import free_port, wait_until
from tests.tools import conda_programs

TAB, ENTER, BACKSPACE = "\ue004", "\ue007", "\ue003"
CHROMIUM_FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-sync", "--disable-component-update", "--disable-breakpad", "--no-proxy-server"),
    "--host-resolver-rules=MAP * ~NOTFOUND",
)
FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.update.disabledForTesting": True,
    "app.normandy.enabled": False,
    "browser.region.update.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.server": "",
}


def _program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    assert found, f"the interop tests need {names[0]} on PATH"
    return found


def _chromium():
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    options = {"binary": _program("chromium", "chromium-browser", "google-chrome"), "args": [*CHROMIUM_FLAGS, *as_root]}
    return _program("chromedriver"), {"goog:chromeOptions": options}


def _firefox():
    options = {"binary": _program("firefox-esr", "firefox"), "args": ["-headless"], "prefs": FIREFOX_PREFERENCES}
    return conda_programs("geckodriver", "geckodriver") / "geckodriver", {"moz:firefoxOptions": options}


@contextlib.contextmanager
def started(name, home):
    driver, capabilities = {"chromium": _chromium, "firefox": _firefox}[name]()
    port = free_port()
    variables = {"HOME": str(home), "MOZ_CRASHREPORTER_DISABLE": "1", "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}
    running = process.start(
        [str(driver), f"--port={port}"], env=os.environ | variables, stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT
    )
    browser = Browser(f"http://127.0.0.1:{port}")
    try:
        wait_until(browser.is_ready)
        session = browser.send("session", capabilities={"alwaysMatch": capabilities})
        browser.url += f"/session/{session['sessionId']}"
        browser.send("window/rect", width=1200, height=900)
        yield browser
    finally:
        with contextlib.suppress(requests.RequestException):
            browser.http.delete(browser.url, timeout=30)
        process.end(running)


class Browser:
    def __init__(self, url):
        self.url, self.http = url, requests.Session()
        self.http.trust_env = False

    def is_ready(self):
        with contextlib.suppress(requests.ConnectionError):
            return self.get("status")["ready"]

    def send(self, command, **body):
        return self._value(self.http.post(f"{self.url}/{command}", json=body, timeout=90))

    def get(self, command):
        return self._value(self.http.get(f"{self.url}/{command}", timeout=90))

    def _value(self, answer):
        assert answer.ok, answer.text
        return answer.json()["value"]

    def open(self, url):
        """Load the address afresh, as someone does who was sent it."""
        self.send("url", url="about:blank")
        self.send("url", url=url)

    def value(self, expression, *arguments):
        return self.send("execute/sync", script=f"return {expression}", args=arguments)

    def texts(self, selector):
        """What each match shows, with its white space made plain."""
        found = self.value("[...document.querySelectorAll(arguments[0])].map((one) => one.innerText)", selector)
        return [" ".join(text.split()) for text in found]

    def boxes(self, selector):
        script = "[...document.querySelectorAll(arguments[0])].map((one) => one.getBoundingClientRect().toJSON())"
        return self.value(script, selector)

    def find(self, selector, using="css selector"):
        [element] = self.send("element", using=using, value=selector).values()
        return f"element/{element}"

    def click(self, selector):
        self.send(f"{self.find(selector)}/click")

    def follow(self, words):
        self.send(f"{self.find(words, 'link text')}/click")

    def press(self, keys):
        strokes = [{"type": move, "value": key} for key in keys for move in ("keyDown", "keyUp")]
        self.send("actions", actions=[{"type": "key", "id": "keys", "actions": strokes}])

    def search(self, words):
        self.click("input")
        self.value("document.activeElement.select()")
        self.press(BACKSPACE + words)

    @property
    def focused(self):
        return self.value("document.activeElement.ariaLabel ?? document.activeElement.innerText")
