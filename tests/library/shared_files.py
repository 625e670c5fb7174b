"""Writes the shared files by docs/internals/metrics-format.md alone, without gwatt's code."""

import fcntl
import struct

COUNTER, INT_GAUGE, BOOL_GAUGE, GAUGE, STRING_GAUGE, SAMPLER = range(6)
NO_SLOT = 0xFFFFFFFF


def fnv(data):
    value = 0xCBF29CE484222325
    for byte in data:
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return value


def texts(*parts):
    return b"".join(struct.pack("<I", len(part)) + part for part in parts)


def metric(kind, name, *labels, edges=()):
    head = struct.pack(f"<III{len(edges)}d", kind, 10_000, len(edges), *edges)
    return 1, head + texts(name, b"Help.", *labels), b""


def series(number, *values, slot=NO_SLOT, words=b""):
    return 2, struct.pack("<III", number, slot, 0) + texts(*values), words


def page(number, words):
    return 3, struct.pack("<I", number), words.ljust(4096, b"\0")


def seat(*records, version=1):
    body = bytearray(48)
    for kind, payload, words in records:
        fields = struct.pack("<III", kind, len(payload), len(words) // 8)
        body += fields + struct.pack("<I", fnv(fields + payload) % 2**32) + payload
        body += bytes(-len(body) % (64 if kind == 3 else 8)) + words
    body[:48] = struct.pack("<8sIi3QQ", b"gwattset", version, -1, 77, 0, 0, len(body))
    return bytes(body)


def job(name, seats, version=1):
    head = struct.pack("<8sII3Q200s", b"gwattjob", version, len(name), 0, 0, 0, name)
    return head + struct.pack("<QQ", fnv(head), 0) + bytes(seats)


def write_job(runtime, name, *seats):
    """A job whose workers have all ended, which is shown for half a minute."""
    directory = runtime / f"gwatt-metrics-0-{fnv(name):016x}"
    directory.mkdir(0o700)
    (directory / "job").write_bytes(job(name, len(seats)))
    for number, content in enumerate(seats):
        (directory / str(number)).write_bytes(content)
    return directory


def lock_as_living(job_file):
    """Takes the locks of the job and of all its seats."""
    fcntl.fcntl(job_file, fcntl.F_OFD_SETLK, struct.pack("hhqqi", fcntl.F_RDLCK, 0, 0, 0, 0))
