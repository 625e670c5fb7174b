"""A second reader of nvidia-smi's output, on Python's own parsers, to check gwatt's against."""

import calendar
import csv
import re
from datetime import datetime
from xml.etree import ElementTree

# Field: where the XML has it; then its --query-gpu columns. The first with a value counts.
NUMBERS = {
    "remapped_corrected": ("remapped_rows/remapped_row_corr", "remapped_rows.correctable"),
    "remapped_uncorrected": ("remapped_rows/remapped_row_unc", "remapped_rows.uncorrectable"),
    "remap_failure": ("remapped_rows/remapped_row_failure", "remapped_rows.failure"),
    "gpu_util": ("utilization/gpu_util", "utilization.gpu"),
    "mem_util": ("utilization/memory_util", "utilization.memory"),
    "enc_util": ("utilization/encoder_util", "utilization.encoder"),
    "dec_util": ("utilization/decoder_util", "utilization.decoder"),
    **{
        f"mem_{k}": (f"fb_memory_usage/{k}", f"memory.{k}")
        for k in ("used", "free", "reserved", "total")
    },
    "temp": ("temperature/gpu_temp", "temperature.gpu"),
    "mem_temp": ("temperature/memory_temp", "temperature.memory"),
    "fan_speed": ("fan_speed", "fan.speed"),
    "power": (
        "gpu_power_readings/instant_power_draw gpu_power_readings/power_draw "
        "gpu_power_readings/average_power_draw power_readings/power_draw",
        "power.draw.instant power.draw power.draw.average",
    ),
    "power_limit": (
        "gpu_power_readings/current_power_limit power_readings/enforced_power_limit "
        "power_readings/power_limit",
        "enforced.power.limit power.limit",
    ),
    "module_power": ("module_power_readings/instant_power_draw", "module.power.draw.instant"),
    "gpu_clock": ("clocks/graphics_clock", "clocks.current.graphics clocks.current.sm"),
    "mem_clock": ("clocks/mem_clock", "clocks.current.memory"),
    "video_clock": ("clocks/video_clock", "clocks.current.video"),
    "gpu_clock_max": ("max_clocks/graphics_clock", "clocks.max.graphics"),
    "mem_clock_max": ("max_clocks/mem_clock", "clocks.max.memory"),
    "pci_tx": ("pci/tx_util", ""),
    "pci_rx": ("pci/rx_util", ""),
    "pcie_replays": ("pci/replay_counter", ""),
    "pcie_gen": (".//current_link_gen", "pcie.link.gen.current"),
    "pcie_gen_max": (".//max_link_gen", "pcie.link.gen.max"),
    "pcie_width": (".//current_link_width", "pcie.link.width.current"),
    "pcie_width_max": (".//max_link_width", "pcie.link.width.max"),
}
TEXTS = {
    "name": ("product_name", "name"),
    "uuid": ("uuid", "uuid"),
    "perf_state": ("performance_state", "pstate"),
}
THROTTLE_TIMES = {
    "power_cap_time": ("sw_power_cap", "sw_power_cap"),
    "sync_boost_time": ("sync_boost", "sync_boost"),
    "sw_thermal_time": ("sw_therm_slowdown", "sw_thermal_slowdown"),
    "hw_thermal_time": ("hw_therm_slowdown", "hw_thermal_slowdown"),
    "power_brake_time": ("hw_power_brake", "hw_power_brake_slowdown"),
}
CAUSES = {
    "applications_clocks_setting": "clock_setting",
    "sw_power_cap": "power_cap",
    "hw_slowdown": "hw_slowdown",
    "hw_thermal_slowdown": "hw_thermal",
    "hw_power_brake_slowdown": "power_brake",
    "sync_boost": "sync_boost",
    "sw_thermal_slowdown": "sw_thermal",
    "display_clocks_setting": "display_clock",
    "board_limit": "board_limit",
    "reliability": "reliability",
    "unknown": "unknown",
}


def number(cell):
    cell = {"Yes": "1", "No": "0"}.get(cell, cell)
    found = re.match(r"\s*(-?[\d.]+)", cell or "")
    return float(found[1]) if found else None


def text(cell):
    cell = (cell or "").split("[Deprecated")[0].strip()
    return None if cell in ("", "N/A", "GPU is lost") or cell.startswith("[") else cell


def unix_time(cell, layout):
    if not cell:
        return None
    moment = datetime.strptime(cell, layout)
    return round(calendar.timegm(moment.timetuple()) + moment.microsecond / 1e6, 3)


def common_fields(get, kind, counter, reason):
    gpu = {}
    for name, places in NUMBERS.items():
        values = [number(get(place)) for place in places[kind].split()]
        gpu[name] = next((value for value in values if value is not None), None)
    gpu.update({name: text(get(places[kind])) for name, places in TEXTS.items()})
    for name, places in THROTTLE_TIMES.items():
        microseconds = number(get(counter + places[kind]))
        gpu[name] = None if microseconds is None else microseconds / 1e6
    answers = {ours: reason(theirs) for theirs, ours in CAUSES.items()}
    known = {"Active", "Not Active"} & set(answers.values())
    gpu["throttle"] = sorted(k for k, v in answers.items() if v == "Active") if known else None
    return gpu


def ecc(node, total, kinds):
    paths = [f"{total}/total", *kinds.split()]
    counts = [number(node.findtext(f"ecc_errors/volatile/{path}")) for path in paths]
    counts = [count for count in counts if count is not None]
    return sum(counts) if counts else None


def xml_gpu(node):
    def reason(name):
        return node.findtext(f"*/clocks_event_reason_{name}") or node.findtext(
            f"*/clocks_throttle_reason_{name}"
        )

    gpu = common_fields(node.findtext, 0, "*/clocks_event_reasons_counters_", reason)
    gpu["pci_address"] = node.get("id")[-12:].lower()
    gpu["ecc_corrected"] = ecc(node, "single_bit", "sram_correctable dram_correctable")
    gpu["ecc_uncorrected"] = ecc(
        node,
        "double_bit",
        "sram_uncorrectable sram_uncorrectable_parity sram_uncorrectable_secded dram_uncorrectable",
    )
    gpu["processes"] = [
        [
            number(one.findtext("pid")),
            text(one.findtext("process_name")),
            number(one.findtext("used_memory")),
        ]
        for one in node.iterfind("processes/process_info")
    ]
    gpu["mig"] = [
        [
            number(one.findtext(path))
            for path in ("gpu_instance_id", "fb_memory_usage/used", "fb_memory_usage/total")
        ]
        for one in node.iterfind("mig_devices/mig_device")
    ]
    return gpu


def read_xml(path):
    root = ElementTree.parse(path).getroot()
    shared = {
        "time": unix_time(root.findtext("timestamp"), "%a %b %d %H:%M:%S %Y"),
        "driver": text(root.findtext("driver_version")),
        "cuda_version": text(root.findtext("cuda_version")),
    }
    return [{**shared, **xml_gpu(node)} for node in root.iterfind("gpu")]


def csv_gpu(row):
    gpu = common_fields(
        row.get,
        1,
        "clocks_event_reasons_counters.",
        lambda name: row.get(f"clocks_event_reasons.{name}"),
    )
    gpu["time"] = unix_time(row.get("timestamp"), "%Y/%m/%d %H:%M:%S.%f")
    gpu["driver"] = text(row.get("driver_version"))
    gpu["compute_capability"] = text(row.get("compute_cap"))
    for kind in ("corrected", "uncorrected"):
        gpu[f"ecc_{kind}"] = number(row.get(f"ecc.errors.{kind}.volatile.total"))
    return gpu


def read_csv(path):
    with open(path, newline="") as file:
        header, *rows = csv.reader(file, skipinitialspace=True)
    names = [heading.split(" [")[0] for heading in header]
    return [csv_gpu(dict(zip(names, row))) for row in rows if row]
