"""A Redis of the test's own, on loopback."""

import contextlib
import socket
import subprocess

from daemon import wait_until
from peers import PEERS
from program import require

PASSWORD = "p@ss word"


class Redis:
    """Persists as docs/cluster.md says that it must."""

    def __init__(self, folder):
        self.program = PEERS / "usr/bin/redis-server"
        require(self.program.exists(), "tools/unpack-peers has not been run")
        self.folder = folder / "redis"
        self.folder.mkdir()
        with socket.create_server(("127.0.0.1", 0)) as spare:
            self.port = spare.getsockname()[1]
        self.url = f"redis://:p%40ss%20word@127.0.0.1:{self.port}/3"
        self.start()

    def start(self):
        libraries = ":".join(map(str, PEERS.glob("usr/lib/*-linux-gnu")))
        self.process = subprocess.Popen(
            [self.program, "--bind", "127.0.0.1", "--port", str(self.port),
             "--dir", self.folder, "--requirepass", PASSWORD, "--save", "",
             "--appendonly", "yes", "--appendfsync", "always"],
            stdout=subprocess.DEVNULL, env={"LD_LIBRARY_PATH": libraries})
        wait_until(lambda: self.call("PING") == "+PONG")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def ask(self, *words):
        """The reply to one command: a bulk string, or else its first line."""
        def encode(*words):
            words = [w if isinstance(w, bytes) else str(w).encode()
                     for w in words]
            return b"*%d\r\n" % len(words) + b"".join(
                b"$%d\r\n%s\r\n" % (len(word), word) for word in words)

        with contextlib.suppress(OSError), socket.create_connection(
                ("127.0.0.1", self.port), 30) as connection:
            connection.sendall(encode("AUTH", PASSWORD) + encode("SELECT", 3)
                               + encode(*words))
            replies = connection.makefile("rb")
            line = [replies.readline() for _ in range(3)][2].strip()
            is_bulk = line[:1] == b"$" and line != b"$-1"
            return replies.read(int(line[1:])) if is_bulk else line
        return b""

    def call(self, command):
        return self.ask(*command.split()).decode()
