"""A private machine on which the real mail software is installed.

It is a set of namespaces. The programs that tools/unpack-peers has unpacked
are laid over /usr and /etc, every change goes to memory, and the network is a
loopback of its own. So the recipes in docs/mail.md run as they are written.
"""

import contextlib
import ctypes
import fcntl
import json
import os
import re
import socket
import struct
import subprocess
import tempfile
from pathlib import Path

from daemon import Daemon, wait_until
from program import PROGRAM, ROOT, SANITIZE, require
from samples import mbox

PEERS = Path(os.environ.get("TAMIS_PEERS", ROOT / "build/peers")).resolve()

ACCOUNTS = {"root": 0, "mail": 8, "postfix": 101, "postdrop": 102,
            "Debian-exim": 103, "dovecot": 104, "dovenull": 105,
            "tamis-teach": 106, "bob": 1000, "nobody": 65534}

# The repository may be hidden by the later mounts, or closed to other users.
BOOT = """
umask 022
exec 3< "$3" 4< "$2"
cd "$1"
mount -t tmpfs -o mode=755 none /mnt
for name in usr etc; do
  mkdir /mnt/$name /mnt/$name.work
  mount -t overlay none /$name \\
    -o lowerdir=$name:/$name,upperdir=/mnt/$name,workdir=/mnt/$name.work
done
rm -rf /usr/bin/tamis /usr/share/tamis
cat <&3 > /usr/bin/tamis
mkdir /usr/share/tamis
cp -r /proc/self/fd/4/. /usr/share/tamis/dovecot
chmod -R a+rX,go-w /usr/share/tamis
chmod 755 /usr/bin/tamis
for name in /run /var /home /etc/dovecot; do
  mount -t tmpfs -o mode=755 none $name
done
ln -s ../run /var/run
mkdir -p /run/tamis /var/log /var/mail /var/lib/tamis /var/spool/postfix/tamis
install -d -o 1000 -g 1000 /home/bob
echo ready
read -r _
"""


def require_namespaces():
    unshare = subprocess.run(["unshare", "--mount", "--net", "true"],
                             capture_output=True)
    require(unshare.returncode == 0, "making namespaces takes root")


@contextlib.contextmanager
def private_network(*addresses):
    """Puts this thread and its new processes on a loopback of their own."""
    require_namespaces()
    libc = ctypes.CDLL(None)
    new_network, set_flags, set_address = 0x40000000, 0x8914, 0x8916
    with open("/proc/thread-self/ns/net") as before:
        assert libc.unshare(new_network) == 0
        try:
            with socket.socket() as control:
                fcntl.ioctl(control, set_flags,
                            struct.pack("16sH22x", b"lo", 1))
                for i, address in enumerate(addresses):
                    fcntl.ioctl(control, set_address, struct.pack(
                        "16sH2x4s16x", b"lo:%d" % i, socket.AF_INET,
                        socket.inet_aton(address)))
            yield
        finally:
            assert libc.setns(before.fileno(), new_network) == 0


def recipe(heading):
    """The blocks of code under a heading of docs/mail.md or postmaster.md."""
    pages = "".join((ROOT / "docs" / name).read_text()
                    for name in ("mail.md", "postmaster.md"))
    section = re.search(rf"^##+ (?:\d\. )?{heading}\n(.*?)(?=^##|\Z)", pages,
                        re.M | re.S)
    return re.findall(r"^```\w*\n(.*?)^```", section[1], re.M | re.S)


def wait_for_port(port):
    def answers():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0
    wait_until(answers)


class Machine:
    MODEL = "/var/lib/tamis/spam"

    def __init__(self, tamis, pid):
        self._tamis = tamis
        self._pid = pid
        self._enter = ["nsenter", f"--mount=/proc/{pid}/ns/mnt"]
        self.write("/etc/passwd", "".join(
            f"{name}:x:{number}:{number}::/home/{name}:/bin/sh\n"
            for name, number in ACCOUNTS.items()))
        self.write("/etc/group", "".join(
            f"{name}:x:{number}:\n" for name, number in ACCOUNTS.items()))
        if SANITIZE:
            # The leak check needs a /proc of this machine's own, and delivery
            # agents do not pass the environment on.
            self.run("mv /usr/bin/tamis /usr/bin/tamis.real")
            self.write("/usr/bin/tamis", "#!/bin/sh\nASAN_OPTIONS=detect_leaks"
                       '=0 exec /usr/bin/tamis.real "$@"\n', mode="755")

    def path(self, name):
        """Where one of the machine's files is seen from outside."""
        return Path(f"/proc/{self._pid}/root{name}")

    def run(self, script, stdin=b"", code=0, user="root"):
        """Runs a shell script, and checks its exit code unless it is None."""
        number = str(ACCOUNTS[user])
        # Files, because a server that it starts would keep a pipe open.
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            done = subprocess.run(
                [*self._enter, f"--pid=/proc/{self._pid}/ns/pid_for_children",
                 "--setuid", number, "--setgid", number,
                 "sh", "-ec", f"umask 022; cd /home/bob\n{script}"],
                input=stdin, stdout=out, stderr=err, timeout=120,
                env={"PATH": "/usr/sbin:/usr/bin", "HOME": f"/home/{user}",
                     "LOGNAME": user, "USER": user})
            out.seek(0)
            err.seek(0)
            done.stdout, done.stderr = out.read(), err.read()
        done.out = done.stdout.decode(errors="replace")
        assert code is None or done.returncode == code, done.stderr
        return done

    def write(self, name, content, user="root", mode="644"):
        self.run(f"mkdir -p $(dirname {name}); cat > {name}; "
                 f"chmod {mode} {name}", user=user,
                 stdin=content.encode() if isinstance(content, str)
                 else content)

    def learn(self, model=MODEL, user="root"):
        for label in ("ham", "spam"):
            self.run(f"tamis learn -m {model} --label {label} --format mbox -",
                     mbox(label, range(80)), user=user)

    def score(self, letter, model=MODEL):
        return json.loads(
            self.run(f"tamis score -m {model} --output jsonl -", letter).out)

    def lessons(self, model=MODEL):
        info = self.run(f"tamis info -m {model} --json").out
        return json.loads(info)["lessons"]

    def serve(self, more=""):
        """The daemon, with the package's settings and `more` of them."""
        settings = (ROOT / "packaging/tamis.conf").read_text() + more
        words = [word for name, value in
                 re.findall(r"^([\w-]+) = (.*)", settings, re.M)
                 for word in (f"--{name}", value) if word != "true"]
        return Daemon(self._tamis, *words,
                      program=[*self._enter, "/usr/bin/tamis"])

    def delivered(self, maildir="/home/bob/Maildir"):
        """Waits for the one new message in a folder, and takes it."""
        (file,) = wait_until(lambda: list(self.path(maildir).glob("new/*")))
        letter = file.read_bytes()
        file.unlink()
        return letter


@contextlib.contextmanager
def boot(tamis):
    """A Machine. Its processes end when it does."""
    require((PEERS / "unpacked-by").exists(),
            f"run tools/unpack-peers {PEERS}")
    with private_network(), subprocess.Popen(
            ["unshare", "--mount", "--pid", "--fork", "--kill-child",
             "sh", "-ec", BOOT, "boot", PEERS, ROOT / "packaging/dovecot",
             PROGRAM.resolve()],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE) as init:
        assert init.stdout.readline() == b"ready\n"
        yield Machine(tamis, init.pid)
