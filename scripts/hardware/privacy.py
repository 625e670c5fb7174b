"""Removes the names of people and of the host from what is saved."""

from __future__ import annotations

import contextlib
import os
import pwd
import re
import socket
from pathlib import Path
from typing import Any

REMOVED = "[removed]"
PRIVATE_KEYS = {"hostname", "ip_address", "user", "command", "container", "pod", "namespace", "job"}
# The sentences of a summary, and lines of the kernel's log, can quote another user's command.
PRIVATE_KEYS |= {"findings", "caveats", "notes", "evidence"}
PRIVATE_ELEMENTS = re.compile(r"<(process_name|host_?name|vm_name|\w*serial\w*)>.*?</\1>", re.S)
FIRST_PERSONAL_UID = 1000


def private_words() -> list[str]:
    """The host's name, this user's home, and the names of the people who have a process here."""
    uids = {os.getuid()}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            uids.add(process.stat().st_uid)
    host = socket.gethostname()
    words = {host, host.split(".")[0], os.path.expanduser("~")}
    for uid in uids:
        if uid >= FIRST_PERSONAL_UID:
            with contextlib.suppress(KeyError):
                words.add(pwd.getpwuid(uid).pw_name)
    return sorted(words - {"", "/", "~"})


def scrub(value: Any, words: list[str]) -> Any:
    """A copy of a text or of parsed JSON, without the private keys' values and those words."""
    if isinstance(value, dict):
        # In gwatt's summaries, a process's `name` comes from its command line.
        private = PRIVATE_KEYS | ({"name"} if "pid" in value else set())
        return {
            key: REMOVED if key in private and item is not None else scrub(item, words)
            for key, item in value.items()
        }
    if isinstance(value, (list, tuple)):
        return [scrub(item, words) for item in value]
    if isinstance(value, str):
        for word in sorted(words, key=len, reverse=True):
            value = re.sub(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", REMOVED, value)
    return value


def scrub_xml(xml: str) -> str:
    """For the output of `nvidia-smi -q -x`."""
    return PRIVATE_ELEMENTS.sub(rf"<\1>{REMOVED}</\1>", xml)
