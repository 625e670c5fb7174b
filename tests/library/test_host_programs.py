"""The library in a program with a decimal comma, a stepping clock, or closed streams."""

import time

import pytest
from conditions import comma_locale, stepping_clock
from leases import SIM

USE_ALL = """
        import gwatt, time
        m.Counter("/steps", "").get_cell().increase_by(1)
        with gwatt.lock(gpu=0, power_limit=300.25) as lease, gwatt.measure("work", gpu=0) as window:
            time.sleep(0.4)
            taken = [n for n in range(3) if os.path.exists(f"/proc/self/fd/{n}")]
            limits = [lease.power_limit, gwatt.snapshot().gpus[0].power_limit]
        seen = [*limits, window.duration, window.energy, window.energy_error]
"""


def check(start, before="", after="pause(seen)", **variables):
    begun = time.monotonic()
    program = start(
        f"        {before}{USE_ALL}        {after}", GWATT_DEMO="1", GWATT_SIM=SIM, **variables
    )
    held, limit, duration, energy, error = program.answer()
    assert held == limit == 300
    assert 0.4 <= duration < time.monotonic() - begun
    # From idle power to the simulator's highest limit.
    assert 70 * duration - error < energy < 700 * duration + error
    return program


@pytest.mark.full
def test_a_decimal_comma(start, tmp_path):
    choose = "import locale; locale.setlocale(locale.LC_ALL, ''); assert locale.str(0.5) == '0,5'"
    check(start, choose, **comma_locale(tmp_path))


@pytest.mark.parametrize("step", ["1000", "-1000"])
def test_a_stepping_clock(start, tmp_path, step):
    check(start, LD_PRELOAD=stepping_clock(tmp_path), CLOCK_STEP=step)


def test_closed_streams_stay_closed(start):
    close = "output = os.dup(1); os.closerange(0, 3)"
    answer = "os.write(output, f'{json.dumps(seen)}\\n{taken}\\n'.encode())"
    assert check(start, close, answer).answer() == []
