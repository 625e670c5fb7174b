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
sys.path[:] = [entry for entry in sys.path if entry != _folder]
# Python 2 empties a module that nothing refers to.
_this = sys.modules.pop("sitecustomize")
# If there is no other, `site` takes the ImportError to mean just that.
__import__("sitecustomize")
