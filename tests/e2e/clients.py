"""Plain clients for spamd's protocol and the milter's."""

import struct


def spamd_request(verb, letter, headers="", version="SPAMC/1.5"):
    return (f"{verb} {version}\r\n{headers}"
            f"Content-length: {len(letter)}\r\n\r\n").encode() + letter


def tell(letter, label):
    return spamd_request("TELL", letter,
                         f"Message-class: {label}\r\nSet: local\r\n")


def read_all(connection):
    with connection.makefile("rb") as file:
        return file.read()


def packet(command, payload=b""):
    return struct.pack(">Ic", len(payload) + 1, command) + payload


class Milter:
    """The mail server's side of one connection to the first address."""

    def __init__(self, daemon, version=6, options=0x1fffff):
        self.connection = daemon.connect(daemon.addresses[0])
        self._replies = self.connection.makefile("rb")
        self.send(b"O", struct.pack(">III", version, 0x1ff, options))
        self.version, self.actions, self.options = struct.unpack(
            ">III", self.read()[1])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._replies.close()
        self.connection.close()

    def send(self, command, payload=b""):
        self.connection.sendall(packet(command, payload))

    def read(self):
        """The next command and payload, or None if the daemon has closed."""
        if not (size := self._replies.read(4)):
            return None
        reply = self._replies.read(struct.unpack(">I", size)[0])
        return reply[:1], reply[1:]

    def event(self, command, payload=b"", no_reply_option=0):
        self.send(command, payload)
        if not self.options & no_reply_option:
            assert self.read() == (b"c", b"")

    def begin(self, letter, macros=b"", recipients=()):
        """Sends all of a message but the event that ends it."""
        head, _, body = letter.partition(b"\n\n")
        self.send(b"D", b"M" + macros)
        self.event(b"M", b"<alice@example.org>\0", 0x4000)
        for recipient in recipients:
            self.event(b"R", b"<%s>\0" % recipient, 0x8000)
        for line in head.replace(b"\n\t", b"\r\t").split(b"\n"):
            name, _, value = line.replace(b"\r", b"\n").partition(b":")
            value = value if self.options & 0x100000 else value[1:]
            self.event(b"L", name + b"\0" + value + b"\0", 0x80)
        if not self.options & 0x40:
            self.event(b"N")
        body = body.replace(b"\n", b"\r\n")
        for start in range(0, len(body), 65535):
            self.event(b"B", body[start:start + 65535], 0x80000)

    def end(self):
        """Every reply to the end of the message."""
        self.send(b"E")
        replies = [self.read()]
        while replies[-1][0] in b"hmq":
            replies.append(self.read())
        return replies

    def scan(self, letter, macros=b"", recipients=()):
        self.begin(letter, macros, recipients)
        return self.end()


def added_headers(replies):
    return dict(payload.decode().split("\0")[:2]
                for command, payload in replies if command == b"h")


def deleted_headers(replies):
    return [(payload[4:-2].decode(), struct.unpack(">I", payload[:4])[0])
            for command, payload in replies
            if command == b"m" and payload.endswith(b"\0\0")]
