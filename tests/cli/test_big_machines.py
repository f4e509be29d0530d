"""The recorder on several threads, on many rings, and beside a user's other recorders."""

import pytest
from record_tools import record, stacks, under, work, written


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
