"""A real terminal, in which tests type and look as a user would."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import tempfile
import time

from support import PATIENCE, living


class Terminal:
    """tmux with dash in it. Unlike bash, that leaves the terminal as a program has left it."""

    def __init__(self, gwatt, size=(120, 40), **variables):
        self.gwatt = gwatt
        self.directory = tempfile.TemporaryDirectory()
        self.environment = {**gwatt.environment(**variables), "PS1": "ready> "}
        self.tmux("new-session", "-d", "-c", gwatt.scratch, "sh", "-i")
        self.tmux("set", "status", "off")
        self.resize(*size)
        self.shell = int(self.flags("pane_pid"))
        self.until("ready>")
        self.first_modes = self.modes()

    def tmux(self, *arguments):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", f"{self.directory.name}/s", *arguments]
        done = subprocess.run(list(map(str, command)), env=self.environment, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    def flags(self, *names):
        return self.tmux("display", "-p", " ".join(f"#{{{name}}}" for name in names)).strip()

    def modes(self):
        return subprocess.check_output(["stty", "-g", "-F", self.flags("pane_tty")])

    def is_put_back(self):
        flags = self.flags("alternate_on", "mouse_any_flag", "keypad_cursor_flag", "cursor_flag")
        return flags == "0 0 0 1" and self.modes() == self.first_modes

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def top(self, *arguments, before="", after='; echo "status $?"'):
        line = shlex.join(map(str, [self.gwatt.program, "top", *arguments]))
        self.type(f"{before}{line}{after}\n")
        return self

    def type(self, text):
        self.tmux("send-keys", "-H", *(f"{byte:x}" for byte in text.encode()))

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def mouse(self, words, button=0):
        """Presses and releases a button on the first place that has those words."""
        row, line = next(
            (n, line) for n, line in enumerate(self.text().split("\n")) if words in line
        )
        column = line.index(words)
        if self.flags("mouse_sgr_flag") == "1":
            press = f"\x1b[<{button};{column + 1};{row + 1}M"
            release = press[:-1] + "m"
        else:
            press = f"\x1b[M{chr(32 + button)}{chr(33 + column)}{chr(33 + row)}"
            release = "\x1b[M#" + press[4:]
        self.type(press + release if button == 0 else press)

    def text(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def until(self, *patterns, without=None, options=()):
        """The screen, once it matches every pattern."""
        deadline = time.monotonic() + PATIENCE
        while True:
            text = self.text(*options)
            if all(re.search(pattern, text, re.MULTILINE) for pattern in patterns) and not (
                without and re.search(without, text, re.MULTILINE)
            ):
                return text
            assert time.monotonic() < deadline, f"{patterns} without {without} in\n{text}"
            time.sleep(0.04)

    def until_selected(self, words):
        self.until(rf"\x1b\[(\d+;)*7m.*{words}", options=["-e"])

    def quit(self, status=0):
        self.press("q")
        text = self.until(rf"^status {status}$")
        assert self.is_put_back()
        return text

    def children(self):
        return [pid for pid, (_, parent) in living().items() if parent == self.shell]

    def close(self):
        if os.path.exists(f"/proc/{self.shell}"):
            for pid in self.children():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            subprocess.run(["tmux", "-S", f"{self.directory.name}/s", "kill-server"], check=False)
        self.directory.cleanup()
