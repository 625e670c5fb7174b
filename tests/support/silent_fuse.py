"""A file system that takes requests and never answers, so that not even SIGKILL ends a caller."""

import contextlib
import ctypes
import os
import select
import struct
import threading

import pytest

INIT = 26
DETACH = 2


@contextlib.contextmanager
def silent_fuse(directory):
    """Yields an event that is set once a caller is stuck."""
    libc = ctypes.CDLL(None, use_errno=True)
    directory.mkdir()
    try:
        device = os.open("/dev/fuse", os.O_RDWR)
    except OSError as error:
        pytest.skip(f"no FUSE: {error}")
    options = f"fd={device},rootmode=40000,user_id={os.getuid()},group_id={os.getgid()}"
    if libc.mount(b"silent", bytes(directory), b"fuse", 0, options.encode()) != 0:
        os.close(device)
        pytest.skip("may not mount FUSE")
    stuck, done = threading.Event(), threading.Event()

    def serve():
        while not done.is_set():
            if not select.select([device], [], [], 0.05)[0]:
                continue
            _, operation, unique = struct.unpack_from("IIQ", os.read(device, 1 << 21))
            if operation == INIT:
                answer = struct.pack("4I2HI", 7, 22, 0, 0, 0, 0, 4096)
                os.write(device, struct.pack("IiQ", 16 + len(answer), 0, unique) + answer)
            else:
                stuck.set()

    server = threading.Thread(target=serve)
    server.start()
    try:
        yield stuck
    finally:
        done.set()
        server.join()
        os.close(device)
        libc.umount2(bytes(directory), DETACH)
