"""Days of samples to load into a server: each a series, a value and a Unix time."""

DAY = 86400
ENERGY = "gwatt_gpu_energy_joules_total"


def history(now):
    """Job 90: two days at 300 W and half busy, with one spike of memory and an Xid."""
    since = now - 3 * DAY
    gpu = 'instance="old:9400",gpu="5",uuid="GPU-old"'
    own = f'{gpu},user="old",slurm_job="90"'
    minutes = range(0, 2 * DAY + 1, 60)
    series = {
        f"gwatt_tenant_info{{{own}}}": lambda t: 1,
        f"gwatt_gpu_power_watts{{{gpu}}}": lambda t: 300,
        f"gwatt_gpu_util_ratio{{{gpu}}}": lambda t: 0.5,
        f"gwatt_gpu_mem_used_bytes{{{gpu}}}": lambda t: 2**34 if t == 60_060 else 2**30,
        f'gwatt_gpu_xid_last_seen_timestamp_seconds{{{gpu},xid="31"}}': (
            lambda t: since + (DAY if t > DAY else -500)
        ),
    }
    for payer, labels in (("slurm_job", own), ("user", f'{gpu},user="old"')):
        labels = f'{{{labels},since="{since}.000"}}'
        series[f"gwatt_{payer}_active{labels}"] = lambda t: int(t < 2 * DAY)
        series[f"gwatt_{payer}_held_seconds_total{labels}"] = lambda t: t
        series[f"gwatt_{payer}_energy_joules_total{labels}"] = lambda t: 300 * t
        series[f"gwatt_{payer}_last_seen_timestamp_seconds{labels}"] = lambda t: since + t
    return [(name, value(t), since + t) for name, value in series.items() for t in minutes]


def exported(start, user, job, begin, end, share=1, scraped_as=("x",), seen_from=0):
    """What one run of an exporter gives of a job on a GPU of 100 W, at seconds after `start`."""
    since = f'since="{start + begin}.000000"'
    samples = []
    for scraper in scraped_as:
        host = f'instance="{user}-{scraper[0]}",job="{scraper}"'
        gpu = f'{host},gpu="0",uuid="GPU-{user}"'
        own = f'{gpu},user="{user}",slurm_job="{job}"'
        for t in range(max(begin, seen_from), end + 1, 30):
            numbers = {
                f"gwatt_sample_timestamp_seconds{{{host}}}": start + t,
                f"{ENERGY}{{{gpu}}}": 100 * t,
                f"gwatt_gpu_energy_at_start_joules{{{gpu},{since}}}": 100 * begin,
                f"gwatt_tenant_power_share_ratio{{{own}}}": share,
            }
            for payer, labels in (("slurm_job", own), ("user", f'{gpu},user="{user}"')):
                name = f"gwatt_{payer}_%s{{{labels},{since}}}"
                numbers[name % "active"] = 1
                numbers[name % "held_seconds_total"] = t - begin
                numbers[name % "energy_joules_total"] = share * 100 * (t - begin)
                numbers[name % "last_seen_timestamp_seconds"] = start + t
            # The first scrape has waited for the exporter, and is dated before its start.
            samples += [(name, value, start + t - (t == begin)) for name, value in numbers.items()]
    return samples


def paused(start):
    """Job 95 runs from 0 to 300 s and from 480 to 600 s, and its GPU hangs as it ends."""
    gpu = 'instance="p",gpu="0",uuid="GPU-p"'
    name = f'gwatt_slurm_job_%s{{{gpu},user="p",slurm_job="95",since="{start}.000000"}}'
    samples = []
    for t in range(0, 721, 30):
        held = min(t, 300) + min(max(t - 480, 0), 120)
        numbers = {"held_seconds_total": held, "energy_joules_total": 100 * held}
        numbers["last_seen_timestamp_seconds"] = start + min(t, 300 if t <= 480 else 600)
        numbers |= {"active": int(t <= 300 or 480 < t < 660), "unseen_seconds": 60 * (t >= 660)}
        samples += [(name % suffix, value, start + t) for suffix, value in numbers.items()]
        samples.append((f'gwatt_gpu_state{{{gpu},state="stalled"}}', int(t == 630), start + t))
    return samples


def mishaps(start):
    twice = {"share": 0.5, "scraped_as": ("xa", "xb")}
    return [
        *exported(start, "twice", 91, 0, 300, **twice),
        *exported(start, "twice", 91, 900, 1200, **twice),
        *exported(start, "renamed", 92, 0, 600),
        *exported(start, "renamed", 92, 0, 1200, scraped_as=("y",), seen_from=630),
        *paused(start),
        *exported(start, "outage", 93, 0, 300),
        *exported(start, "outage", 94, 30000, 30300),
    ]


def tenants(start):
    """Two hours of each, all begun in one sample on one idle GPU. Two scrapers have them."""
    payers = [
        ("pod", 'user="0",pod_namespace="ml",pod_name="a"', 100),
        ("pod", 'user="0",pod_namespace="ml",pod_name="b"', 200),
        ("pod", 'user="0",pod_namespace="web",pod_name="a"', 400),
        ("pod", 'user="1000",pod_namespace="web",pod_name="=SUM(1,2)"', 800),
        ("slurm_job", 'user="di",slurm_job="70"', 100),
        ("slurm_job", 'user="di",slurm_job="71"', 200),
        ("slurm_job", 'user="ed",slurm_job="72"', 400),
    ]
    samples = []
    for scraper in "ab":
        host = f'instance="k",job="{scraper}"'
        gpu = f'{host},gpu="0",uuid="GPU-k"'
        for t in range(0, 7201, 120):
            numbers = {f"gwatt_simulated{{{host}}}": 0, f"gwatt_gpu_util_ratio{{{gpu}}}": 0}
            numbers[f"gwatt_tenant_info{{{gpu},{payers[1][1]}}}"] = 1
            for payer, labels, watts in payers:
                name = f'gwatt_{payer}_%s{{{gpu},{labels},since="{start}.000000"}}'
                numbers[name % "held_seconds_total"] = t
                numbers[name % "energy_joules_total"] = 0.75 * watts * t
                numbers[name % "idle_energy_joules_total"] = 0.25 * watts * t
                numbers[name % "last_seen_timestamp_seconds"] = start + t
            samples += [(name, value, start + t) for name, value in numbers.items()]
    return samples
