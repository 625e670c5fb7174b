"""The parts of scripts/check-hardware. They need only the standard library of Python 3.8."""
