"""Snapshots, measurements and their parts, with the keys of their JSON as attributes.

An absent value is None, and its record's `missing` maps its name to the reason.
"""

from typing import Any, ClassVar

from gwatt import _fields

__all__ = [
    "Core",
    "Engine",
    "Event",
    "Gpu",
    "GpuEnergy",
    "Host",
    "HostEnergy",
    "Measurement",
    "MigInstance",
    "Process",
    "Rail",
    "RailEnergy",
    "Record",
    "Sensor",
    "Snapshot",
    "Summary",
]


class Record:
    missing: dict[str, str]
    _parts: ClassVar[dict[str, type["Record"]]] = {}

    def __init__(self, values: dict[str, Any]) -> None:
        vars(self).update(values)
        for name, part in self._parts.items():
            if isinstance(values[name], list):
                setattr(self, name, [part(item) for item in values[name]])
            elif values[name] is not None:
                setattr(self, name, part(values[name]))

    def to_dict(self) -> dict[str, Any]:
        """Plain dicts and lists, ready for JSON."""
        return {name: _plain(value) for name, value in vars(self).items()}

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        present = (
            f"{name}={value!r}"
            for name, value in vars(self).items()
            if value is not None and name != "missing"
        )
        return f"{type(self).__name__}({', '.join(present)})"


def _plain(value: object) -> object:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value.to_dict() if isinstance(value, Record) else value


class Process(Record, _fields.ProcessFields):
    pass


class MigInstance(Record, _fields.MigFields):
    pass


class Rail(Record, _fields.RailFields):
    pass


class Sensor(Record, _fields.SensorFields):
    pass


class Core(Record, _fields.CoreFields):
    pass


class Engine(Record, _fields.EngineFields):
    pass


class Event(Record, _fields.EventFields):
    pass


class Gpu(Record, _fields.GpuFields):
    processes: list[Process] | None
    mig: list[MigInstance] | None
    _parts: ClassVar[dict[str, type[Record]]] = {"processes": Process, "mig": MigInstance}


class Host(Record, _fields.HostFields):
    rails: list[Rail]
    sensors: list[Sensor]
    cores: list[Core]
    engines: list[Engine]
    _parts: ClassVar[dict[str, type[Record]]] = {
        "rails": Rail,
        "sensors": Sensor,
        "cores": Core,
        "engines": Engine,
    }


class Snapshot(Record):
    time: float
    hostname: str | None
    simulated: bool
    host: Host
    gpus: list[Gpu]
    events: list[Event]
    """The Xids since the monitor's last snapshot."""
    notices: list[str]
    """What a user should hear, such as why there is no GPU."""
    _parts: ClassVar[dict[str, type[Record]]] = {"host": Host, "gpus": Gpu, "events": Event}

    def _repr_html_(self) -> str:
        from gwatt._tables import snapshot_table

        return snapshot_table(self)


class _SensorEnergy(Record):
    energy: float | None
    energy_error: float | None
    energy_method: str | None
    power_scope: str | None
    mean_power: float | None
    partial_energy: float | None
    """The part that was seen, when too little was for `energy`."""
    flags: list[str]


class GpuEnergy(_SensorEnergy):
    gpu: int
    job_energy: float | None
    """What counts as the job's of `energy`, which is the whole device's."""
    job_share: float | None
    """From 0 to 1, by the job's processes, even where the GPU counts whole."""
    counted: bool
    """Whether it is one of the job's GPUs."""
    shared: bool
    """Whether something else held it, or gave it work."""


class HostEnergy(_SensorEnergy):
    part: str
    """One of cpu, dram and board. They can overlap with each other and with the GPUs."""


class RailEnergy(_SensorEnergy):
    name: str
    """The board's label. Rails can overlap."""


class Measurement(Record):
    duration: float
    energy: float | None
    """The job's own joules; None if it has no GPU, or one that lacks a sensor."""
    energy_error: float | None
    attribution: str | None
    """How `energy` is known: measured, shared, inferred or device."""
    mean_power: float | None
    used_energy: float | None
    """All that the job's GPUs drew."""
    used_energy_error: float | None
    widest_energy: float | None
    """The most of the machine that can be read: the board, else gpu+cpu, gpu or cpu."""
    widest_energy_error: float | None
    widest_scope: str | None
    cpu_energy: float | None
    dram_energy: float | None
    board_energy: float | None
    power_mode: str | None = None
    """A Jetson's, at the start. A summary has it once, and not in its sections and runs."""
    simulated: bool
    flags: list[str]
    """Any of too_short, counter_disagrees, throttled and gap."""
    gpus: list[GpuEnergy]
    host: list[HostEnergy]
    rails: list[RailEnergy]
    _parts: ClassVar[dict[str, type[Record]]] = {
        "gpus": GpuEnergy,
        "host": HostEnergy,
        "rails": RailEnergy,
    }

    def _repr_html_(self, title: str = "Measurement") -> str:
        from gwatt._tables import measurement_table

        return measurement_table(self, title)


class CounterSummary(Record):
    name: str
    source: str
    total: float | None
    rate: float | None
    energy_per_unit: float | None
    energy_per_unit_error: float | None


class GaugeSummary(Record):
    name: str
    unit: str | None
    mean: float
    min: float
    max: float


class Finding(Record):
    id: str
    gpu: int | None
    title: str
    evidence: str
    advice: str


class SectionSummary(Measurement):
    name: str
    count: int
    counters: list[CounterSummary]
    _parts: ClassVar[dict[str, type[Record]]] = {**Measurement._parts, "counters": CounterSummary}


class Summary(Measurement):
    """It has every key of a summary's JSON, of which these are the main ones."""

    command: str | None
    exit_status: int | None
    cost: float | None
    co2: float | None
    sections: list[SectionSummary]
    counters: list[CounterSummary]
    gauges: list[GaugeSummary]
    runs: list[Measurement]
    findings: list[Finding]
    notes: list[str]
    _parts: ClassVar[dict[str, type[Record]]] = {
        **Measurement._parts,
        "sections": SectionSummary,
        "counters": CounterSummary,
        "gauges": GaugeSummary,
        "runs": Measurement,
        "findings": Finding,
    }
