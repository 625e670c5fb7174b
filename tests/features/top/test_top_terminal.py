"""However the live screen ends, the terminal is as it was."""

import os
import signal
from pathlib import Path

import pytest
from support import eventually, has_ended, living


def running(screen, **options):
    screen.top("--demo", **options).until("q Quit")
    assert not screen.is_put_back()
    (pid,) = screen.children()
    return pid


@pytest.mark.parametrize("key", ["q", "F10", "C-c"])
def test_quitting(terminal, key):
    screen = terminal()
    pid = running(screen)
    (probe,) = (child for child, (_, parent) in living().items() if parent == pid)
    screen.press("C-s", key)
    assert "q Quit" not in screen.until("status 0$")
    assert screen.is_put_back()
    eventually(lambda: has_ended(probe))


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGQUIT", "SIGSEGV", "SIGABRT", "SIGRTMIN"])
def test_a_fatal_signal(terminal, release, name):
    screen = terminal(release)
    os.kill(running(screen, before="ulimit -c 0; "), signal.Signals[name])
    screen.until(f"status {128 + signal.Signals[name]}$")
    assert screen.is_put_back()


def test_a_crash_of_the_reading_thread(terminal, release):
    screen = terminal(release)
    pid = running(screen, before="ulimit -c 0; ")
    thread = max(int(task.name) for task in Path(f"/proc/{pid}/task").iterdir())
    blocked = Path(f"/proc/{pid}/task/{thread}/status").read_text().split("SigBlk:")[1].split()[0]
    assert thread != pid
    assert not int(blocked, 16) >> (signal.SIGSEGV - 1) & 1
    os.kill(thread, signal.SIGSEGV)  # Linux prefers the thread that is named.
    screen.until("status 139$")
    assert screen.is_put_back()


def test_ctrl_z_then_bg_then_fg_in_another_size(terminal):
    screen = terminal()
    pid = running(screen)
    for resume in ("", "bg; sleep 0.2; "):
        screen.press("C-z")
        eventually(lambda: living()[pid][0] == "T")
        screen.until(r"ready>\s*\Z")
        assert screen.is_put_back()
        screen.resize(80 + len(resume), 24)
        screen.type(f'{resume}fg; echo "status $?"\n')
        screen.until(rf"\A.{{{71 + len(resume)}}}every 1 s\n(.*\n){{22}}q Quit")
        screen.press("Tab", "Enter")
        screen.until("^Fields")
        screen.press("Escape")
        screen.until("q Quit", without="^Fields")
    screen.quit()


@pytest.mark.parametrize("before", ["", "trap '' HUP; "])
def test_a_closed_terminal_ends_it(terminal, before):
    screen = terminal(sim="hang=all,after=1")
    pid = running(screen, before=before)
    screen.tmux("kill-server")
    eventually(lambda: has_ended(pid))


@pytest.mark.parametrize("locale", ["C.UTF-8", "C"])
def test_keys_that_it_does_not_know_do_nothing(terminal, locale):
    screen = terminal()
    running(screen, before=f"LANG={locale} ")
    screen.type("訓" * 150)
    screen.type("\x1b[1;9K\x1b[?1;2c\x1bOq/end")
    screen.until("Filter: end", without="No signals")


@pytest.mark.parametrize(
    "way", [{"after": " | cat; echo status $?"}, {"before": "TERM=dumb "}, {"before": "TERM= "}]
)
def test_without_a_screen_it_prints_the_table(terminal, way):
    terminal().top("--demo", **way).until(r"^GPU +Name", "^status 0")


def test_an_early_error_is_told_plainly(terminal):
    screen = terminal().top("--demo", "--gpu", "99")
    screen.until("^gwatt: .*99", "^status 3")
    assert screen.is_put_back()
