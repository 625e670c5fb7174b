"""The parts of gwatt.kernel_tuner."""
