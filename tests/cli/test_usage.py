"""Help, the man page, completions, and what a mistyped command line is told."""

import contextlib
import os
import re
import subprocess

import pytest
from support import PATIENCE, ROOT, commands, eventually


def options_in(help_text):
    return dict(re.findall(r"^  (?:-\w, )?(--[\w-]+)(?: (\S+))?  ", help_text, re.M))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("stats", "'stats' is no command. Did you mean stat?"),
        ("tpo", "Did you mean top?"),
        ("rn -- python train.py", "Did you mean run?"),
        ("version", "Did you mean --version?"),
        ("help tnue", "Did you mean tune?"),
        (str(ROOT / "LICENSE"), "put --from first"),
        ("stat --feilds=temp", "'--feilds' is no option here. Did you mean --fields?"),
        ("run --sumary x -- true", "Did you mean --summary? See `gwatt run --help`"),
        ("tune --gpu_clock 900 -- true", "Did you mean --gpu-clock?"),
        ("-cpu", "`gwatt top` is live"),
        ("top -once", "Did you mean --once?"),
        ("top --csv", "It goes with stat, report."),
        ("--json top", "--json goes after `top`"),
        ("top --sort mem", "Did you mean memory?"),
        ("top --group usr", "--group takes `user` or `job`, not 'usr'"),
        ("stat --fields gpu_utl", "Did you mean gpu_util?"),
        ("stat --fields utilization.gpu", "Did you mean gpu_util?"),
        ("stat --fields memory.used", "Did you mean mem_used?"),
        ("stat --fields fan", "Did you mean fan_speed or fan_rpm?"),
        ("stat --fields zebra", "the host. `gwatt fields` lists"),
        ("stat 1 2 3", "'3' is one word too many"),
        ("stat --gpu", "--gpu needs a value: --gpu LIST"),
        ("record -o", "--output needs a value"),
        ("report --user=", "--user needs a value"),
        ("stat --gpu 0 --gpu 1", "--gpu is given twice"),
        ("record", "gwatt record -o "),
        ("completions", "gwatt completions bash"),
        ("st\x1b[2Jat", "is no command"),
    ],
)
def test_a_mistake_is_named_with_what_may_have_been_meant(sanitized, arguments, words):
    done = sanitized.run("--demo", *arguments.split(), status=2)
    assert words in done.stderr
    assert "\x1b" not in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize(
    "line",
    [
        "stat {} 1",
        "record -o - {} 1",
        "top --once --interval {}",
        "pick --gpu 0 --free 1M --timeout {}",
        "info --no-import --timeout {}",
        f"report {ROOT}/tests/samples/recording-1.jsonl --interval {{}}",
    ],
)
def test_every_length_of_time_is_typed_and_refused_alike(release, line):
    for typed in ["30", "30s", "0.5m", "1m30s", "30000ms"]:
        release.run(*line.format(typed).split(), GWATT_DEMO="1")
    said = release.run(*line.format("0,5").split(), GWATT_DEMO="1", status=2).stderr
    assert re.search(r"'0,5' is no time from \S+ to \d+ s\. Give one such as 0\.5, 90s", said)


def test_every_command_has_help_that_fits_and_an_example_of_itself(release):
    for name in commands(release):
        text = release.run(name, "--help").stdout
        assert text == release.run("help", name).stdout
        assert text.startswith(f"Usage: gwatt {name}")
        assert f"gwatt {name}" in text.split("\nExamples:\n")[1]
        assert max(map(len, text.splitlines())) <= 80


def test_the_manual_tells_of_every_option(release):
    docs = "".join(path.read_text() for path in (ROOT / "docs").rglob("*.md"))
    for name in commands(release):
        options = options_in(release.run(name, "--help").stdout)
        assert [one for one in options if not re.search(one + r"(?![\w-])", docs)] == [], name


def test_the_man_page_is_sound_and_has_every_option_and_example(release):
    groff = ["groff", "-man", "-Tutf8", "-ww", "-P-cbou", "-rLL=200n"]
    page = release.run("manual").stdout
    done = subprocess.run(groff, input=page, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    for name in commands(release):
        text = release.run(name, "--help").stdout
        for wanted in [*options_in(text), *text.split("\nExamples:\n")[1].splitlines()]:
            assert wanted.strip() in done.stdout


SHELLS = {
    "bash": ("bash --norc", "PS1='> '; source <(gwatt completions bash)"),
    "zsh": ("zsh -f", "PS1='> '; autoload compinit; compinit -uD; source <(gwatt completions zsh)"),
    "fish": (
        "fish --no-config",
        "function fish_prompt; echo '> '; end; set fish_autosuggestion_enabled 0;"
        "gwatt completions fish | source",
    ),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_the_tab_key_completes(release, tmp_path, shell):
    (tmp_path / "night.jsonl").touch()
    (tmp_path / "machine").mkdir()
    path = f"{release.program.parent}:{os.environ['PATH']}"
    environment = release.environment(PATH=path, HOME=str(tmp_path))

    def tmux(*words):
        command = ["tmux", "-S", tmp_path / "socket", "-f", "/dev/null", *words]
        return subprocess.check_output(command, env=environment, text=True, timeout=PATIENCE)

    def lines():
        return [line.strip() for line in tmux("capture-pane", "-p").strip().splitlines()]

    def shows(line):
        with contextlib.suppress(AssertionError):
            eventually(lambda: line in lines())
        assert line in lines()

    program, start = SHELLS[shell]
    tmux("new-session", "-d", "-x", "200", "-c", tmp_path, program)
    try:
        tmux("send-keys", f"{start}; echo ready", "Enter")
        shows("ready")
        for typed, added in [
            ("doc", "tor"),
            ("--gpu 0 tune --max", "-slowdown"),
            ("top --group u", "ser"),
            ("top --sort=ene", "rgy"),
            ("stat --fields time,fan_s", "peed"),
            ("report nig", "ht.jsonl"),
            ("top --from=nig", "ht.jsonl"),
            ("--sysroot mac", "hine/"),
            ("run --repeat 2 -- gwatt-pro", "be"),
            ("run -- cat nig", "ht.jsonl"),
        ]:
            tmux("send-keys", "C-u", f"gwatt {typed}", "Tab")
            shows(f"> gwatt {typed}{added}")
    finally:
        tmux("kill-server")
