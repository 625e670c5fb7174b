"""What your GPUs are doing, who is using them, what work costs, and your program's own counts.

Importing starts no thread and touches no GPU.
"""

from gwatt import _native, monitoring
from gwatt._monitor import Monitor, snapshot
from gwatt.energy import Window, measure, section
from gwatt.errors import AbsentError, Error
from gwatt.records import Measurement, Snapshot

__all__ = [
    "AbsentError",
    "Error",
    "Measurement",
    "Monitor",
    "Snapshot",
    "Window",
    "measure",
    "monitoring",
    "section",
    "snapshot",
]
__version__ = _native.version()
