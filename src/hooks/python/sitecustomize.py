"""Starts gwatt's hook in a job's Python, and then runs the `sitecustomize` that this one hides.

`gwatt run` puts this folder on PYTHONPATH. Every Python reads this file, version 2 included.
"""

import os
import sys

try:
    import _gwatt_hook

    _gwatt_hook.install()
except Exception:  # A Python before 3.6 goes on without the hook.
    pass

_folder = os.path.dirname(__file__)
_entries = os.environ.get("PYTHONPATH", "").split(":")
# That spelling means that PYTHONPATH was not set. If a script has added to it since, as in
# `$PYTHONPATH:src`, it would have had an empty entry here, which is the working directory.
_is_extended = _folder + "/." in _entries and set(_entries) - {_folder, _folder + "/."}
if _is_extended and os.path.realpath("/proc/self/cwd") not in sys.path:
    sys.path.insert(sys.path.index(_folder), os.path.realpath("/proc/self/cwd"))
sys.path[:] = [entry for entry in sys.path if entry != _folder]
# Python 2 empties a module that nothing refers to.
_this = sys.modules.pop("sitecustomize")
# If there is no other, `site` takes the ImportError to mean just that.
__import__("sitecustomize")
