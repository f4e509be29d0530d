"""The recorder on several threads, on many rings, and beside a user's other recorders."""

import os
import resource
from pathlib import Path

import pytest
from record_tools import limited, record, stacks, under, work, written


def samples_of(shell, path):
    """Each with its frames, in the file's own order."""
    return shell.tacho("script", "-i", path, "--ns", "--no-inline").stdout.split("\n\n")


@pytest.mark.parametrize("processes", [1, 256])
def test_256_rings_give_the_same_file_on_any_number_of_threads(sh, processes):
    """Copies of 8 kB leave the deep stacks to be completed from earlier ones, or cut."""
    program = sh.workload("record_work")
    count = written(record(sh, "--call-graph", "dwarf,8192", "sh", "-c",
                           f"{program} split 30; {program} deep 20 12; exec {program} split 30"))
    for threads in 1, 5:
        done = sh.run(sh.built("bench/feed_rings"), "perf.data", threads, 256, processes, threads)
        assert int(done.stdout.split()[0]) == 256 * count
    assert samples_of(sh, 5) == samples_of(sh, 1)
    whole = "main", "split", "alpha", "burn"
    assert under(stacks(sh, "-i", 5), *whole) == 256 * under(stacks(sh), *whole) > 0

    sh.need("perf")
    raw = sh.run("perf", "script", "-D", "-G", "-F", "tid", "-i", 5, "--ns").stdout
    times = [int(line.split()[1]) for line in raw.splitlines() if "PERF_RECORD_SAMPLE" in line]
    assert times == sorted(times) and len(times) == 256 * count


def test_threads_lose_and_double_nothing_while_programs_come_and_go(anyone):
    program = " ".join(map(str, work(anyone, "faults", 0, 150)))
    messages = anyone.tacho("record", "--threads=4", "-e", "page-faults", "-c", 1, "-m", "2M",
                            "--call-graph", "unwind,2048", "sh", "-c",
                            f"{program} & {program} & wait").stderr
    assert "lost" not in messages
    assert under(stacks(anyone), "main", "faults") == 2 * 150


@pytest.mark.parametrize("threads", ["0", "65", "cpu"])
def test_a_number_of_threads_that_cannot_be(reader, threads):
    assert "from 1 to 64" in reader.tacho("record", f"--threads={threads}", "true", status=2).stderr


def ring_bytes(shell, *words, **more):
    """The size of each ring that the recorder has mapped, with its control page."""
    maps = shell.tacho("record", "-e", "cpu-clock", *words, "sh", "-c", "cat /proc/$PPID/maps",
                       **more).stdout
    spans = [line.split()[0].split("-") for line in maps.splitlines() if "[perf_event]" in line]
    return [int(end, 16) - int(start, 16) for start, end in spans]


def test_a_rank_takes_its_share_of_the_locked_memory(user):
    if user.privileged:
        pytest.skip("this user may sample the kernel")
    for_each_cpu = int(Path("/proc/sys/kernel/perf_event_mlock_kb").read_text()) << 10
    for_user = for_each_cpu * os.cpu_count()
    limit = limited(resource.RLIMIT_MEMLOCK, for_user // 4)
    rings = ring_bytes(user, env={"SLURM_STEP_TASKS_PER_NODE": "4(x2)"}, preexec_fn=limit)
    share = (for_user + for_user // 4) // 4
    assert share // 8 < max(rings) * os.cpu_count() < share


def test_a_rank_that_leaves_its_cpu_is_still_sampled(anyone):
    home, away = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
    if home == away:
        pytest.skip("needs two CPUs")
    bound = {"env": {"OMPI_COMM_WORLD_LOCAL_SIZE": "200"},
             "preexec_fn": lambda: os.sched_setaffinity(0, [home])}
    *_, second, largest = sorted(ring_bytes(anyone, "-m", "1G", **bound))
    assert largest > second
    record(anyone, "-m", "1G", "taskset", "-c", away, *work(anyone, "split", 200), **bound)
    assert under(stacks(anyone), "alpha", "burn") > 0


def test_a_burst_of_faults_costs_depth_before_samples(anyone):
    """tacho is stopped meanwhile, so a ring must hold them all."""
    program = " ".join(map(str, work(anyone, "faults", 0, 500)))
    messages = anyone.tacho("record", "-e", "page-faults", "-c", 1, "-m", "2M", "sh", "-c",
                            f"kill -STOP $PPID; {program}; kill -CONT $PPID").stderr
    assert "lost" not in messages
    assert under(stacks(anyone), "main", "faults") == 500
