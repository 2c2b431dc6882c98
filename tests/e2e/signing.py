"""DKIM for example.org and example.net, with the DNS that verifiers need.

Only example.org has a DMARC policy.
"""

import base64
import contextlib
import hashlib
import socketserver
import struct
import subprocess
import threading

from letters import crlf


def openssl(*words, stdin=b""):
    return subprocess.run(["openssl", *words], input=stdin, check=True,
                          capture_output=True).stdout


def answer(query, records):
    """The reply to a query, from a server that has only TXT records."""
    labels, end = [], 12
    while size := query[end]:
        labels.append(query[end + 1:end + 1 + size].decode().lower())
        end += size + 1
    text = records.get(".".join(labels), b"")
    found = bool(text) and query[end + 1:end + 3] == b"\0\x10"
    reply = query[:2] + struct.pack(">5H", 0x8580 if text else 0x8583, 1,
                                    found, 0, 0) + query[12:end + 5]
    if not found:
        return reply
    pieces = [text[at:at + 255] for at in range(0, len(text), 255)]
    data = b"".join(bytes([len(piece)]) + piece for piece in pieces)
    return reply + struct.pack(">3HIH", 0xc00c, 16, 1, 60, len(data)) + data


@contextlib.contextmanager
def signer(machine, folder):
    """Serves DNS on the machine, and gives a function that signs a letter."""
    key = folder / "dkim.pem"
    key.write_bytes(openssl("genrsa", "2048"))
    public = b"v=DKIM1; k=rsa; p=" + base64.b64encode(
        openssl("rsa", "-in", key, "-pubout", "-outform", "der"))
    records = {"mail._domainkey.example.org": public,
               "mail._domainkey.example.net": public,
               "_dmarc.example.org": b"v=DMARC1; p=none"}

    def sign(letter, domain):
        """REQUIRES: the letter's first line is From."""
        head, _, body = crlf(letter).partition(b"\r\n\r\n")
        signature = (
            b"DKIM-Signature: v=1; a=rsa-sha256; d=%s; s=mail; h=from; bh=%s; "
            b"b=" % (domain.encode(),
                     base64.b64encode(hashlib.sha256(body).digest())))
        signed = head.partition(b"\n")[0] + b"\n" + signature
        return signature + base64.b64encode(openssl(
            "dgst", "-sha256", "-sign", key, stdin=signed)) + b"\n" + letter

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            query, connection = self.request
            connection.sendto(answer(query, records), self.client_address)

    machine.run("rm -f /etc/resolv.conf\n"
                "echo nameserver 127.0.0.1 > /etc/resolv.conf")
    with socketserver.UDPServer(("127.0.0.1", 53), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.05])
        thread.start()
        try:
            yield sign
        finally:
            server.shutdown()
            thread.join()
