"""A running `tamis serve`, and small clients for it."""

import contextlib
import http.client
import json
import re
import signal
import socket
import subprocess
import time

from program import PROGRAM


def wait_until(condition, seconds=30):
    """Polls until `condition()` is true, and returns its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


class Daemon:
    """Listens on a free loopback port, as well as wherever `words` say."""

    def __init__(self, tamis, *words, env=None, program=(PROGRAM,)):
        self.folder = tamis.folder
        self.log_path = tamis.folder / f"daemon-{time.monotonic_ns()}.log"
        with self.log_path.open("wb") as log:
            self.process = subprocess.Popen(
                [*program, "serve", *map(str, words),
                 "--listen", "127.0.0.1:0"],
                cwd=tamis.folder, stdin=subprocess.DEVNULL, stderr=log,
                env=env)
        expected = 1 + sum(word in ("--listen", "--milter") for word in words)

        def listening():
            assert self.process.poll() is None, self.log()
            found = re.findall(r"listening on (\S+).*\n", self.log())
            return found if len(found) >= expected else None

        self.addresses = wait_until(listening)  # The milter's come first.
        self.port = int(self.addresses[-1].rpartition(":")[2])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.stop()
        # A test may kill it, but a crash or a sanitizer's report is a failure.
        assert self.process.returncode in (0, -signal.SIGKILL), self.log()

    def stop(self):
        self.process.terminate()
        try:
            assert self.process.wait(30) == 0, self.log()
        finally:
            self.process.kill()

    def log(self):
        return self.log_path.read_text(errors="replace")

    def token(self, model="model"):
        return (self.folder / model / "token").read_text().strip()

    def connect(self, address=None):
        """A connection to one of `addresses`; by default the last."""
        kind, _, place = (address or self.addresses[-1]).partition(":")
        if kind != "unix":
            return socket.create_connection((kind, int(place)), timeout=30)
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(30)
        connection.connect(str(self.folder / place))
        return connection

    def exchange(self, request, address=None):
        """Sends bytes, half-closes, and returns all that comes back."""
        with self.connect(address) as connection:
            connection.sendall(request)
            connection.shutdown(socket.SHUT_WR)
            return connection.makefile("rb").read()

    def ask(self, *requests, address=None):
        """The replies to pipelined JSON lines."""
        lines = "".join(json.dumps(request) + "\n" for request in requests)
        replies = self.exchange(lines.encode(), address)
        return [json.loads(line) for line in replies.splitlines()]

    def http(self, method, path, body=None, headers=None):
        """The status and body of the response."""
        with contextlib.closing(http.client.HTTPConnection(
                "127.0.0.1", self.port, timeout=30)) as connection:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return response.status, response.read()

    def metrics(self):
        """Each sample's value, by its name and labels."""
        lines = self.http("GET", "/metrics")[1].decode().splitlines()
        samples = (line.rpartition(" ") for line in lines if line[0] != "#")
        return {name: float(value) for name, _, value in samples}
