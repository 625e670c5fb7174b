"""Busy seconds and joules per user, job and pod. counters_test.cpp has the exact sums."""

import pytest
from fleet import Node, from_lines
from recordings import START, ticks

ADA = {"pid": 1, "user": "ada", "job": "7", "mem_used": 100}
NUMBERS = ("held_seconds", "busy_seconds", "energy_joules", "idle_energy_joules")


def usage(scrape, payer, **labels):
    return tuple(scrape.value(f"gwatt_{payer}_{number}_total", **labels) for number in NUMBERS)


def test_counters_that_begin_anew_are_another_series(sanitized):
    gpu = {"gpu_util": 100, "power": 100, "processes": lambda t: [] if 2 < t < 9 else [ADA]}
    scrape = from_lines(sanitized, ticks(10, gpu), "--linger", 3)
    (series,) = scrape.all("gwatt_user_energy_joules_total")
    assert (series.labels["since"], series.value) == (f"{START + 8}.000000", 200)


def test_live_owners_come_from_the_cgroups(sanitized):
    node = Node(sanitized, "n", "gpus=1,load=100")
    node.begin([0], "ada", job=7), node.begin([0], "bo", pod="ml/web")
    scrape = node.serve().until(lambda s: s.value("gwatt_pod_held_seconds_total") > 0.5)
    job = usage(scrape, "slurm_job", slurm_job="7", user="ada")
    assert job == usage(scrape, "pod", pod_name="web", pod_namespace="ml", user="bo")
    growth = scrape.value("gwatt_gpu_energy_joules_total")
    growth -= scrape.value("gwatt_gpu_energy_at_start_joules")
    # The counter steps every 0.1 s.
    assert 2 * job[2] == pytest.approx(growth, abs=0.11 * scrape.value("gwatt_gpu_power_watts"))
