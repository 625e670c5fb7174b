"""Shows snapshots and measurements as short tables in a notebook."""

import html
from collections.abc import Iterable, Sequence
from typing import Any


def _table(caption: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

    body = "".join(row("td", cells) for cells in rows)
    # Without these classes, Jupyter takes the text between two dollar signs for a formula.
    return (
        f'<table class="tex2jax_ignore mathjax_ignore"><caption>{html.escape(caption)}</caption>'
        f"<thead>{row('th', headings)}</thead><tbody>{body}</tbody></table>"
    )


def _cell(record: Any, key: str, unit: str = "") -> str:
    value = getattr(record, key)
    if value is None:
        return f"({record.missing.get(key, 'unsupported').replace('_', ' ')})"
    if isinstance(value, str):
        return value
    return f"{value:,.0f} {unit}".strip() if abs(value) >= 100 else f"{value:.3g} {unit}".strip()


def _energy_cells(record: Any) -> list[str]:
    error = "" if record.energy is None else f" ± {_cell(record, 'energy_error', 'J')}"
    return [_cell(record, "energy", "J") + error, _cell(record, "mean_power", "W")]


def snapshot_table(snapshot: Any) -> str:
    columns = {
        "GPU": ("gpu", ""),
        "Name": ("name", ""),
        "Util": ("gpu_util", "%"),
        "Memory used": ("mem_used", "MiB"),
        "Memory": ("mem_total", "MiB"),
        "Power": ("power", "W"),
        "Temp": ("temp", "°C"),
    }
    rows = [[_cell(gpu, *column) for column in columns.values()] for gpu in snapshot.gpus]
    caption = (snapshot.hostname or "GPUs") + (" (simulated)" if snapshot.simulated else "")
    return _table(caption if rows else f"{caption}: no GPU", list(columns), rows)


def measurement_table(measurement: Any, title: str) -> str:
    rows = [["This job", *_energy_cells(measurement)]]
    rows += [[f"GPU {one.gpu}", *_energy_cells(one)] for one in measurement.gpus if one.counted]
    rows += [[one.part, *_energy_cells(one)] for one in measurement.host]
    remarks = [measurement.attribution, measurement.simulated and "simulated", *measurement.flags]
    caption = ", ".join([f"{title}: {_cell(measurement, 'duration', 's')}", *filter(None, remarks)])
    return _table(caption, ["", "Energy", "Mean power"], rows)
