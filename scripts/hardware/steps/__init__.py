"""Each step has `run`, which measures, and pure functions that judge what it measured."""
