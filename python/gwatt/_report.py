"""Summaries of recordings and logs, through the `gwatt` command."""

import json
import os
import warnings

from gwatt.errors import AbsentError, Error, InvalidArgumentError
from gwatt.records import Summary


def _command() -> str:
    """The one that was installed with this package, whether or not it is on PATH."""
    from importlib import metadata  # It is slow to import.

    files = [file for file in metadata.files("gwatt") or [] if file.parts[-2:] == ("bin", "gwatt")]
    installed = [str(file.locate()) for file in files]
    # `pip install --target` puts it beside the package, and lists it elsewhere.
    installed.append(os.path.join(os.path.dirname(__file__), "../bin/gwatt"))
    return next(filter(os.path.isfile, installed), "gwatt")


def report(path: str | os.PathLike[str], **options: object) -> Summary:
    """The summary of a recording or a log, as `gwatt report --json` gives it.

    The keywords are that command's options, as in `since="5m"` or `gpu_price=2.5`.
    """
    import subprocess  # It is slow to import.

    typed = [
        f"--{name.replace('_', '-')}={value}"
        for name, value in options.items()
        if value is not None
    ]
    done = subprocess.run(
        [_command(), "report", "--json", *typed, os.path.join(".", path)],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    messages = [line.removeprefix("gwatt: ") for line in done.stderr.splitlines()]
    if done.returncode != 0:
        kind = {2: InvalidArgumentError, 3: AbsentError}.get(done.returncode, Error)
        raise kind("\n".join(messages))
    for message in messages:
        if message.startswith("warning: "):
            warnings.warn(message.removeprefix("warning: "), RuntimeWarning, stacklevel=2)
    return Summary(json.loads(done.stdout))
