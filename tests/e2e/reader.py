"""A second reader of logs and exports, written from docs/format.md."""

import ctypes
import struct
from collections import namedtuple

XXH3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits_withSeed
XXH3.argtypes = ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64
XXH3.restype = ctypes.c_uint64
AUTOMATIC, HAS_COUNTS, EXTENDED = 1, 16, 64
RECORD_TYPES = {"OPTS", "LESN", "FRGT", "RTIR", "BAS2", "BASE", "POSN"}

Lesson = namedtuple("Lesson", "uid document time flags features label batch "
                              "user row weight")


def xxh3(data, seed=0):
    return XXH3(data, len(data), seed)


def mix(a, b):
    return (((a >> 29 ^ a) * 0x9e3779b97f4a7c15 + b)
            * 0xd6e8feb86659fd93 % 2**64)


def token(word):
    return xxh3(word.encode().ljust(16, b"\0"))


def records(data):
    """Yields (offset, type, payload), checking everything on the way."""
    magic, version, _, end, chain, checksum = struct.unpack_from("<8s5Q", data)
    assert (magic, checksum) == (b"TAMISLOG", xxh3(data[:40]))
    assert version in (1, 2, 3)
    offset, passed = 48, 0
    while offset < end:
        size, kind, checksum = struct.unpack_from("<I4sQ", data, offset)
        padded = data[offset + 16:offset + 16 + (size + 7) // 8 * 8]
        assert checksum == xxh3(padded) ^ struct.unpack_from(
            "<Q", data, offset)[0]
        yield offset, kind.decode(), padded[:size]
        offset, passed = offset + 16 + len(padded), mix(passed, checksum)
    assert (offset, passed) == (end, chain)


def parse_lesson(payload):
    (uid, document, _, _, _, _, time, count, _, row, label, batch, user,
     flags) = struct.unpack_from("<6Qq3I4B", payload)
    start, weight = 72, 2**24
    if flags & EXTENDED:
        weight, label = struct.unpack_from("<QI", payload, start)
        start += 16
    size = len(payload) - start - (label + batch + user + row)
    numbers = struct.unpack_from(f"<{size // 4}I", payload, start)
    keys, more = numbers[:count], numbers[count:]
    features = dict(zip(keys, more if flags & HAS_COUNTS else [1] * count))
    if not flags & HAS_COUNTS:
        features.update((keys[repeat >> 8], repeat & 255) for repeat in more)
    rest, texts = payload[start + size:], []
    for size in (label, batch, user, row):
        texts.append(rest[:size].decode())
        rest = rest[size:]
    return Lesson(uid, document, time, flags, features, *texts,
                  weight / 2**24)


def read(data):
    """The options of a model, and the lessons that count."""
    options, documents = {}, {}
    for _, kind, payload in records(data):
        if kind == "OPTS":
            options = dict(line.split("=", 1)
                           for line in payload.decode().splitlines())
        elif kind == "LESN":
            new = parse_lesson(payload)
            documents.setdefault(new.document, {}).setdefault(new.uid, new)
        elif kind in ("FRGT", "RTIR"):
            for document, uid in struct.iter_unpack("<QQ", payload):
                documents.get(document, {}).pop(uid, None)
    return options, [
        min(reversed(versions.values()), key=lambda v: v.flags & AUTOMATIC)
        for versions in documents.values() if versions]


def write(typed_payloads, version=3):
    """A log of these (type, payload) pairs."""
    body, chain = b"", 0
    for kind, payload in typed_payloads:
        start = struct.pack("<I4s", len(payload), kind.encode())
        padded = payload + bytes(-len(payload) % 8)
        checksum = xxh3(padded) ^ int.from_bytes(start, "little")
        body += start + struct.pack("<Q", checksum) + padded
        chain = mix(chain, checksum)
    header = struct.pack("<8s4Q", b"TAMISLOG", version, 1, 48 + len(body),
                         chain)
    return header + struct.pack("<Q", xxh3(header)) + body
