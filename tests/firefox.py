"""Real Firefox, through geckodriver and the WebDriver protocol."""

import http.client
import json
import os
import shutil

from browser import Page
from harness import PATIENCE, Lines

KEYS = {
    "Tab": "\ue004",
    "Enter": "\ue007",
    "Escape": "\ue00c",
    "ArrowLeft": "\ue012",
    "ArrowUp": "\ue013",
    "ArrowRight": "\ue014",
    "ArrowDown": "\ue015",
}
# Firefox reaches for its makers' servers unless it is told not to.
QUIET = {
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.push.connection.enabled": False,
    "network.proxy.type": 1,
    "network.proxy.http": "127.0.0.1",
    "network.proxy.http_port": 9,
    "network.proxy.ssl": "127.0.0.1",
    "network.proxy.ssl_port": 9,
    "network.proxy.failover_direct": False,
    "network.proxy.allow_bypass": False,
}


class Firefox(Page):
    def __init__(self, geckodriver, home):
        command = [geckodriver, "--port", 0, "--profile-root", home]
        self.driver = Lines(command, env={**os.environ, "HOME": str(home)})
        self.port = int(self.driver.line().rsplit(":", 1)[1])
        self.session = ""
        options = {
            "binary": shutil.which("firefox-esr"),
            "args": ["-headless", "-width", "1366", "-height", "854"],
            "prefs": QUIET,
        }
        reply = self.request("", capabilities={"alwaysMatch": {"moz:firefoxOptions": options}})
        self.session = f"/{reply['sessionId']}"

    def request(self, path, method="POST", **body):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        connection.request(
            method,
            f"/session{self.session}{path}",
            json.dumps(body) if body or method == "POST" else None,
        )
        response = connection.getresponse()
        value = json.load(response)["value"]
        connection.close()
        assert response.status == 200, value
        return value

    def goto(self, url):
        self.request("/url", url=url)

    def address(self):
        return self.request("/url", "GET")

    def evaluate(self, function, argument=None):
        script = f"return ({function})(arguments[0])"
        return self.request("/execute/sync", script=script, args=[argument])

    def mouse(self, *steps):
        actions = [
            {"type": f"pointer{step.title()}", "button": 0}
            if isinstance(step, str)
            else {"type": "pointerMove", "x": round(step[0]), "y": round(step[1])}
            for step in steps
        ]
        self.request("/actions", actions=[{"type": "pointer", "id": "mouse", "actions": actions}])

    def key(self, name):
        actions = [{"type": kind, "value": KEYS.get(name, name)} for kind in ("keyDown", "keyUp")]
        self.request("/actions", actions=[{"type": "key", "id": "keys", "actions": actions}])

    def close(self):
        self.request("", "DELETE")
        self.driver.close()
