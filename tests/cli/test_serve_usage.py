"""Busy seconds and joules per user, job and pod. Made-up recordings give exact sums."""

import pytest
from recordings import START, tick, ticks

from fleet import Node, from_lines

ADA = {"pid": 1, "user": "ada", "job": "7", "mem_used": 100}
BO = {"pid": 2, "user": "bo", "pod": "web", "namespace": "ml", "mem_used": 100}
XORG = {"pid": 3, "user": "root", "type": "graphics", "gpu_util": 0}
NUMBERS = ("held_seconds", "busy_seconds", "energy_joules", "idle_energy_joules")


def usage(scrape, payer, **labels):
    return tuple(scrape.value(f"gwatt_{payer}_{number}_total", **labels) for number in NUMBERS)


def parts(scrape):
    series = scrape.all("gwatt_gpu_counted_energy_joules_total")
    return {one.labels["part"]: one.value for one in series}


def test_work_is_divided_by_utilisation_and_the_counter_beats_the_power(sanitized):
    processes = [ADA | {"gpu_util": 30}, ADA | {"pid": 9, "gpu_util": 30}, BO | {"gpu_util": 20}]
    gpu = {"gpu_util": 80, "power": 90, "energy": lambda t: 5000 + 100 * t, "processes": processes}
    scrape = from_lines(sanitized, ticks(10, gpu))
    assert usage(scrape, "slurm_job", slurm_job="7", user="ada") == (10, 6, 750, 0)
    assert usage(scrape, "user", user="ada", since=f"{START}.000000") == (10, 6, 750, 0)
    assert usage(scrape, "pod", pod_name="web", pod_namespace="ml") == (10, 2, 250, 0)
    assert parts(scrape) == {"users": 1000, "idle": 0, "unattributed": 0}
    assert scrape.value("gwatt_tenant_info", slurm_job="7", gpu="0") == 1
    assert scrape.value("gwatt_tenant_processes", user="ada") == 2
    assert scrape.value("gwatt_tenant_mem_used_bytes", user="ada") == 200 * 2**20
    assert scrape.value("gwatt_tenant_power_share_ratio", user="bo") == 0.25


def test_idle_energy_goes_to_the_holders_and_not_to_a_display_server(sanitized):
    def processes(second):
        return [XORG, ADA, BO] if second <= 6 else [XORG, ADA] if second <= 8 else [XORG]

    scrape = from_lines(sanitized, ticks(10, {"gpu_util": 0, "power": 50, "processes": processes}))
    assert usage(scrape, "user", user="ada") == (8, 0, 0, 250)
    assert usage(scrape, "user", user="bo") == (6, 0, 0, 150)
    assert usage(scrape, "user", user="root") == (None,) * 4
    assert parts(scrape) == {"users": 400, "idle": 100, "unattributed": 0}
    assert scrape.value("gwatt_user_last_seen_timestamp_seconds", user="ada") == START + 8


def test_idle_time_counts_from_the_last_work(sanitized):
    def processes(second):
        return [ADA | {"gpu_util": 50 if second < 3 else 0}, BO | {"gpu_util": 50}]

    scrape = from_lines(sanitized, ticks(10, {"gpu_util": 50, "processes": processes}))
    assert scrape.value("gwatt_tenant_idle_seconds", user="ada") == 7
    assert scrape.value("gwatt_tenant_idle_seconds", user="bo") == 0


def test_what_cannot_be_told_is_absent_rather_than_zero(sanitized):
    lines = ticks(
        10,
        {"power": 100, "processes": [ADA, BO]},
        {"power": 100, "processes": [ADA, ADA | {"pid": 9}]},
        {"gpu_util": 50, "processes": [ADA]},
        {"gpu_util": 50, "power": 100, "processes": [{"pid": 5, "gpu_util": 50}]},
    )
    scrape = from_lines(sanitized, lines)
    assert usage(scrape, "slurm_job", gpu="0") == (10, None, None, None)
    assert usage(scrape, "slurm_job", gpu="1") == (10, None, 1000, 0)
    assert usage(scrape, "slurm_job", gpu="2") == (10, 5, None, None)
    unmeasured = scrape.all("gwatt_slurm_job_unmeasured_seconds_total")
    assert {one.labels["gpu"]: one.value for one in unmeasured} == {"0": 10, "2": 10}
    counted = scrape.all("gwatt_gpu_counted_energy_joules_total", part="unattributed")
    assert {one.labels["gpu"]: one.value for one in counted} == {"0": 1000, "1": 0, "3": 1000}


def test_who_has_all_of_a_gpu_s_tenants_has_all_of_its_energy(sanitized):
    instances = [ADA | {"gpu_instance": 1}, ADA | {"pid": 9, "gpu_instance": 2}]
    jobs = [ADA, ADA | {"pid": 9, "job": "8"}]
    gpus = [{"power": 100, "processes": processes} for processes in (instances, jobs)]
    scrape = from_lines(sanitized, ticks(10, *gpus))
    assert usage(scrape, "slurm_job", gpu="0") == (10, None, 1000, 0)
    assert usage(scrape, "user", gpu="1") == (10, None, 1000, 0)
    assert usage(scrape, "slurm_job", gpu="1", slurm_job="8") == (10, None, None, None)


def test_a_slow_log_has_no_gaps(sanitized):
    lines = [tick(10 * i, {"gpu_util": 100, "power": 100, "processes": [ADA]}) for i in range(11)]
    assert usage(from_lines(sanitized, lines), "user") == (100, 100, 10000, 0)


def test_a_long_stall_bills_nobody_for_another_s_work(sanitized):
    both = [ADA | {"gpu_util": 0}, BO | {"gpu_util": 100}]
    lines = ticks(2, {"gpu_util": 100, "energy": lambda t: 100 * t, "processes": both})
    lines += [tick(second, {"state": "stalled"}) for second in range(3, 20)]
    lines += [tick(20, {"gpu_util": 0, "energy": 2000, "processes": both[:1]})]
    scrape = from_lines(sanitized, lines, "--linger", 5)
    assert usage(scrape, "user", user="ada") == (20, 0, 0, 0)
    assert parts(scrape) == {"users": 200, "idle": 0, "unattributed": 1800}


@pytest.mark.parametrize("has_counter", [True, False])
def test_a_stall_is_charged_only_to_who_was_there_before_and_after(sanitized, has_counter):
    def reading(second, *processes):
        gpu = {"gpu_util": 100, "power": 100, "energy": 100 * second if has_counter else None}
        return tick(second, gpu | {"processes": [one | {"gpu_util": 50} for one in processes]})

    lines = [reading(0, ADA), reading(1, ADA)]
    lines += [tick(second, {"state": "stalled"}) for second in range(2, 21)]
    scrape = from_lines(sanitized, [*lines, reading(21, ADA, BO), reading(22, ADA, BO)])
    joules = {one.labels["user"]: one.value for one in scrape.all("gwatt_user_energy_joules_total")}
    assert joules == {"ada": 1150 if has_counter else 150, "bo": 50}
    assert (
        scrape.value("gwatt_user_held_seconds_total", user="bo", since=f"{START + 21}.000000") == 1
    )
    assert sum(parts(scrape).values()) == (2200 if has_counter else 200)
    assert scrape.value("gwatt_user_unmeasured_seconds_total", user="ada") == (
        None if has_counter else 20
    )


@pytest.mark.parametrize("fault", [{"state": "stalled"}, {"missing": {"processes": "error"}}])
def test_who_comes_or_goes_unseen_has_that_time_beside_it(sanitized, fault):
    cy = {"pid": 4, "user": "cy"}
    lines = ticks(2, {"processes": [ADA, cy]}) + [
        tick(t, {"processes": None, **fault}) for t in range(3, 12)
    ]
    for more, expected in [([], (9, None, 9)), ([tick(12, {"processes": [BO, cy]})], (10, 10, 0))]:
        scrape = from_lines(sanitized, lines + more)
        unseen = [scrape.value("gwatt_user_unseen_seconds", user=u) for u in ("ada", "bo", "cy")]
        assert tuple(unseen) == expected
        assert scrape.value("gwatt_user_active", user="ada") == (not more)


def test_a_reset_of_the_gpu_s_counter_costs_nothing(sanitized):
    gpu = {"gpu_util": 100, "power": 100, "energy": lambda t: 100 * (t % 6), "processes": [ADA]}
    assert usage(from_lines(sanitized, ticks(10, gpu)), "user") == (10, 10, 1000, 0)


@pytest.mark.parametrize(
    ("state", "seconds", "stays"), [("ok", 12, 1), ("ok", 13, 0), ("lost", 13, 0)]
)
def test_counters_stay_a_while_and_then_go(sanitized, state, seconds, stays):
    lines = ticks(2, {"gpu_util": 100, "power": 100, "processes": [ADA]})
    lines += [tick(second, {"state": state, "processes": []}) for second in range(3, seconds + 1)]
    scrape = from_lines(sanitized, lines, "--linger", 10)
    assert len(scrape.all("gwatt_slurm_job_energy_joules_total")) == stays
    assert not scrape.all("gwatt_tenant_info")


def test_counters_that_begin_anew_are_another_series(sanitized):
    gpu = {"gpu_util": 100, "power": 100, "processes": lambda t: [] if 2 < t < 9 else [ADA]}
    scrape = from_lines(sanitized, ticks(10, gpu), "--linger", 3)
    (series,) = scrape.all("gwatt_user_energy_joules_total")
    assert (series.labels["since"], series.value) == (f"{START + 8}.000000", 200)


def test_a_flood_of_short_jobs_drops_the_oldest(release):
    gpu = {"processes": lambda t: [ADA | {"job": str(10 * t + i)} for i in range(10)]}
    scrape = from_lines(release, ticks(120, gpu))
    jobs = [
        int(one.labels["slurm_job"]) for one in scrape.all("gwatt_slurm_job_held_seconds_total")
    ]
    assert sorted(jobs) == list(range(200, 1210))
    assert scrape.value("gwatt_exporter_dropped_accounts_total") == 200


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
