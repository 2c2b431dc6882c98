"""A running `tamis serve`, and small clients for it."""

import contextlib
import http.client
import json
import re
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

    def __init__(self, tamis, *words, env=None):
        self.folder = tamis.folder
        self.log_path = tamis.folder / f"daemon-{time.monotonic_ns()}.log"
        with self.log_path.open("wb") as log:
            self.process = subprocess.Popen(
                [PROGRAM, "serve", *map(str, words),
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
            self.process.terminate()
            assert self.process.wait(30) == 0, self.log()

    def log(self):
        return self.log_path.read_text(errors="replace")

    def token(self, model="model"):
        return (self.folder / model / "token").read_text().strip()

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=30)

    def exchange(self, request):
        """Sends bytes, half-closes, and returns all that comes back."""
        with self.connect() as connection:
            connection.sendall(request)
            connection.shutdown(socket.SHUT_WR)
            return connection.makefile("rb").read()

    def ask(self, *requests):
        """The replies to pipelined JSON lines."""
        lines = "".join(json.dumps(request) + "\n" for request in requests)
        return [json.loads(line)
                for line in self.exchange(lines.encode()).splitlines()]

    def http(self, method, path, body=None, headers=None):
        """The status and body of the response."""
        with contextlib.closing(http.client.HTTPConnection(
                "127.0.0.1", self.port, timeout=30)) as connection:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return response.status, response.read()
