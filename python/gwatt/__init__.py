"""What your GPUs are doing, who is using them, what work costs, and your program's own counts.

Importing starts no thread and touches no GPU.
"""

from gwatt import _native, callbacks, monitoring, sysinfo
from gwatt._exit import protect_daemon_threads as _protect_daemon_threads
from gwatt._monitor import Monitor, snapshot
from gwatt._report import report
from gwatt.control import Lease, clocks, lock
from gwatt.energy import Window, measure, section
from gwatt.errors import AbsentError, Error
from gwatt.records import Measurement, Snapshot, Summary

__all__ = [
    "AbsentError",
    "Error",
    "Lease",
    "Measurement",
    "Monitor",
    "Snapshot",
    "Summary",
    "Window",
    "callbacks",
    "clocks",
    "lock",
    "measure",
    "monitoring",
    "report",
    "section",
    "snapshot",
    "sysinfo",
]
__version__ = _native.version()

_protect_daemon_threads()
