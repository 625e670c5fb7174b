"""The files of machines for which no capture is public, laid out as their kernels document them.

`python trees.py NAME DIRECTORY` writes one, for use as --sysroot.
"""

import struct
import sys
from pathlib import Path

from support import write_tree

HOST = {
    "proc/meminfo": "MemTotal: 8388608 kB\nMemFree: 1024 kB\nMemAvailable: 6291456 kB\n",
    "proc/stat": "cpu  100 0 100 800 0 0 0 0 0 0\ncpu0 1\n",
}
CARD = "sys/class/drm/card1/device/"
HWMON = CARD + "hwmon/hwmon4/"


def under(directory, **files):
    return {f"{directory.rstrip('/')}/{name}": f"{content}\n" for name, content in files.items()}


def process_files(
    pid, name="python", command=b"python\0train.py\0", uid=1000, parent=1, started=0, pages=0
):
    return {
        f"proc/{pid}/stat": f"{pid} ({name}) S {parent}" + " 0" * 17 + f" {started} 0 {pages} 0",
        f"proc/{pid}/status": f"Name:\t{name}\nUid:\t{uid}\t0\t0\t0\n",
        f"proc/{pid}/comm": name + "\n",
        f"proc/{pid}/cmdline": command,
    }


def iio_rails(address, *rails):
    files = {}
    for channel, (label, milliwatts) in enumerate(rails):
        readings = {
            f"rail_name_{channel}": label,
            f"in_power{channel}_input": milliwatts,
            f"in_voltage{channel}_input": 5000,
            f"in_current{channel}_input": milliwatts // 5,
        }
        files |= under(f"sys/bus/i2c/drivers/ina3221x/{address}/iio:device0", **readings)
    return files


def hwmon_rails(address, *rails):
    readings = {
        "name": "ina3221",
        "in7_label": "sum of shunt voltages",
        "in7_input": 760,
        "curr4_input": 360,
    }
    for channel, (label, millivolts, milliamps) in enumerate(rails, 1):
        readings |= {
            f"in{channel}_label": label,
            f"in{channel}_input": millivolts,
            f"curr{channel}_input": milliamps,
        }
    return under(f"sys/bus/i2c/drivers/ina3221/{address}/hwmon/hwmon{address[-1]}", **readings)


def jetson(model, chip, release, entry, megahertz, zones):
    hertz = [int(step * 1e6) for step in megahertz]
    devfreq = f"sys/class/devfreq/{entry}"
    files = {
        **HOST,
        "proc/device-tree/model": model + "\0",
        "proc/device-tree/compatible": f"nvidia,board\0nvidia,{chip}\0",
        "etc/nv_tegra_release": "# R{} (release), REVISION: {}, GCID: 1, BOARD: generic\n".format(
            *release.split(".", 1)
        ),
        "etc/nvpmodel.conf": "# < POWER_MODEL ID=1 NAME=old >\n"
        "< POWER_MODEL ID=0 NAME=MAXN >\n< POWER_MODEL ID=1 NAME=25W >\n",
        "var/lib/nvpmodel/status": "pmode:0001 fmode:quiet",
        **under(
            devfreq,
            cur_freq=hertz[1],
            min_freq=hertz[0],
            max_freq=hertz[-2],
            available_frequencies=" ".join(map(str, hertz)),
        ),
        **under("sys/class/devfreq/15340000.vic", cur_freq=435000000),
    }
    if entry != "gpu-gpc-0":
        files |= {
            f"{devfreq}/device/load": "427\n",
            f"{devfreq}/device/of_node/name": entry.split(".")[1] + "\0",
        }
    for number, (zone, degrees) in enumerate(zones.items()):
        files |= under(
            f"sys/class/thermal/thermal_zone{number}", type=zone, temp=int(degrees * 1000)
        )
    return files


def cores(*megahertz, ticks=(0, 0)):
    """A core without a clock is offline. `ticks` are the others' busy and idle time."""
    files, lines = {}, ["cpu  100 0 100 800 0 0 0 0 0 0"]
    for number, clock in enumerate(megahertz):
        directory = f"sys/devices/system/cpu/cpu{number}"
        files |= under(directory, online=int(clock is not None))
        if clock is not None:
            files |= under(directory + "/cpufreq", scaling_cur_freq=round(clock * 1000))
            lines.append(f"cpu{number} {ticks[0]} 0 0 {ticks[1]} 0 0 0 0 0 0")
    return {**files, "proc/stat": "\n".join(lines) + "\n"}


def engine(device, status):
    return under(f"sys/bus/platform/devices/{device}/power", runtime_status=status)


ORIN_ENGINES = {
    **engine("15880000.nvdla0", "active"),
    **engine("158c0000.nvdla1", "suspended"),
    **engine("15340000.vic", "active"),
    **engine("15380000.nvjpg", "suspended"),
    **engine("15540000.nvjpg", "active"),
    **engine("3100000.serial", "active"),
    **under("sys/class/devfreq/15380000.nvjpg", cur_freq=115200000),
    **under("sys/class/devfreq/15540000.nvjpg", cur_freq=499200000),
    **under("sys/kernel/debug/clk/dla0_core", clk_rate=1600000000, clk_enable_count=1),
    **under("sys/kernel/debug/clk/dla0_falcon", clk_rate=844800000, clk_enable_count=1),
    **under("sys/kernel/debug/clk/ape", clk_rate=200000000, clk_enable_count=2),
    **under("sys/kernel/debug/clk/se", clk_rate=473600000, clk_enable_count=0),
}
ORIN_FAN = {
    **under("sys/class/hwmon/hwmon7", name="pwmfan", pwm1=102),
    **under("sys/class/hwmon/hwmon8", name="pwm_tach", rpm=2100),
}
JETSONS = {
    "nano": {
        **jetson(
            "NVIDIA Jetson Nano Developer Kit",
            "tegra210",
            "32.7.1",
            "57000000.gpu",
            [76.8, 153.6, 844.8, 921.6],
            {"AO-therm": 44, "GPU-therm": 39.5, "PMIC-Die": 100},
        ),
        **iio_rails("6-0040", ("POM_5V_IN", 4200), ("POM_5V_GPU", 1500), ("POM_5V_CPU", 900)),
        **under("sys/devices/pwm-fan", target_pwm=51, rpm_measured=1400),
        "sys/kernel/debug/clk/override.emc/clk_rate": "1600000000\n",
    },
    "xavier": {
        **jetson(
            "Jetson-AGX",
            "tegra194",
            "32.7.1",
            "17000000.gv11b",
            [114.75, 216.75, 1338.75, 1377],
            {"GPU-therm": 32, "Tboard_tegra": 30},
        ),
        **iio_rails("1-0040", ("GPU", 1155), ("CPU", 216), ("SOC", 864)),
        **iio_rails("1-0041", ("CV", 0), ("VDDRQ", 144), ("SYS5V", 1889)),
    },
    "orin-nano": {
        **jetson(
            "NVIDIA Jetson Orin Nano Engineering Reference Developer Kit Super",
            "tegra234",
            "39.2.1",
            "17000000.gpu",
            [306, 408, 918, 1020],
            {"cpu-thermal": 48, "gpu-thermal": 47.625},
        ),
        **hwmon_rails(
            "1-0040", ("VDD_IN", 5000, 1200), ("VDD_CPU_GPU_CV", 5000, 336), ("VDD_SOC", 5000, 464)
        ),
        **under(
            "sys/class/devfreq/bwmgr",
            cur_freq=2133000000,
            max_freq=2133000000,
            available_frequencies="204000000 3199000000",
        ),
        **under(
            "sys/class/hwmon/hwmon3",
            name="soctherm_oc",
            oc1_event_cnt=0,
            oc2_event_cnt=1,
            oc3_event_cnt=2,
        ),
        **under("sys/class/thermal/cooling_device2", type="devfreq-17000000.gpu", cur_state=0),
        **ORIN_FAN,
    },
    "agx-orin": {
        **jetson(
            "Jetson AGX Orin",
            "tegra234",
            "35.4.1",
            "17000000.ga10b",
            [306, 408, 1224, 1300.5],
            {"GPU-therm": 69.125, "CV0-therm": -256},
        ),
        **hwmon_rails(
            "1-0040",
            ("VDD_GPU_SOC", 20000, 240),
            ("VDD_CPU_CV", 20000, 80),
            ("VIN_SYS_5V0", 5000, 740),
        ),
        **hwmon_rails("1-0041", ("NC", 0, 0), ("VDDQ_VDD2_1V8AO", 5000, 140), ("NC", 0, 0)),
        "sys/kernel/debug/bpmp/debug/clk/emc/rate": "3199000000\n",
        **ORIN_FAN,
    },
    "thor": {
        **jetson(
            "NVIDIA Jetson AGX Thor Developer Kit",
            "tegra264",
            "38.4.0",
            "gpu-gpc-0",
            [315, 630, 1386, 1575],
            {"gpu-thermal": 36.875},
        ),
        **under("sys/class/devfreq/gpu-nvd-0", cur_freq=1692000000),
        **hwmon_rails(
            "2-0040",
            ("VDD_GPU", 20000, 140),
            ("VDD_CPU_SOC_MSS", 20000, 300),
            ("VIN_SYS_5V0", 5000, 1300),
        ),
        **under("sys/class/hwmon/hwmon5", name="ina238", power1_input=28576000),
    },
}


def pci_card(driver, ids, address="0000:03:00.0", device=CARD):
    return {device + "uevent": f"DRIVER={driver}\nPCI_ID={ids}\nPCI_SLOT_NAME={address}\n"}


def gpu_metrics(revision, size, fields):
    """`fields` maps an offset to a struct format and a value. The rest is all ones: absent."""
    table = bytearray(b"\xff" * size)
    struct.pack_into("<HBB", table, 0, size, *revision)
    for offset, (layout, value) in fields.items():
        struct.pack_into("<" + layout, table, offset, value)
    return bytes(table)


RADEON = {
    **HOST,
    **pci_card("amdgpu", "1002:FFF0"),
    **under(
        CARD,
        gpu_busy_percent=87,
        mem_busy_percent=40,
        mem_info_vram_used=6 << 30,
        mem_info_vram_total=16 << 30,
    ),
    **under(CARD + "power", runtime_status="active"),
    **under(HWMON, temp1_input=61000, power1_average=212000000, freq1_input=2400000000, pwm1=102),
    "sys/class/drm/card1-DP-1/device/uevent": "",
}

if __name__ == "__main__":
    write_tree(Path(sys.argv[2]), {**JETSONS, "radeon": RADEON}[sys.argv[1]])
