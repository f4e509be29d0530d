"""Threads and processes that are shorter than a period, and the time that has no samples."""

import gzip
import json
import re

import pytest
from record_tools import number, perf

TRUE = ["sh", "-c", "for i in $(seq 1000); do /bin/true; done"]
IN_KERNEL = ["sh", "-c", '"$0" plain 100; dd if=/dev/urandom of=/dev/null bs=1M count=40']


def shares(shell, *options):
    rows = json.loads(shell.tacho("report", "--format", "json", *options).stdout)["rows"]
    return {row["symbol"]: row["total_percent"] for row in rows}


@pytest.mark.alone
def test_a_thread_for_each_request(anyone):
    done = anyone.tacho("record", anyone.workload("unusual"), "serve", 1000)
    found = shares(anyone)
    assert 14 < found["handle_request"] < 23 and found.get("[unsampled]", 0) < 20
    # They are ordinary samples, at the rate that was asked for.
    written = number(r"wrote ([\d,]+) samples", done.stderr)
    assert len(perf(anyone, "script", "-G", "-F", "period").split()) == written < 1500


def test_a_thousand_short_processes(root):
    root.tacho("record", *TRUE)
    assert shares(root).get("[unsampled]", 0) < 30
    rows = json.loads(root.tacho("report", "--sort", "comm", "--format", "json").stdout)["rows"]
    assert {row["comm"]: row["self_percent"] for row in rows}["true"] > 30


def test_the_finer_sampling_follows_the_gate(sh):
    done = sh.tacho("record", "-D", "600000", sh.workload("unusual"), "serve", 100)
    assert "wrote 0 samples" in done.stderr


@pytest.mark.alone
def test_a_run_that_misses_nothing_has_no_such_row(anyone):
    anyone.tacho("record", anyone.workload("unusual"), "plain", 100)
    assert "[unsampled]" not in shares(anyone)


def test_time_without_samples_is_in_every_view(user):
    if user.sees_kernel:
        pytest.skip("this user may sample the kernel")
    done = user.tacho("record", "-e", "cpu-clock", *IN_KERNEL, user.workload("unusual"))
    messages = " ".join(done.stderr.split())
    missing = shares(user)["[unsampled]"]
    assert abs(missing - number(r"(\d+)% is missing", messages)) < 1
    for words in (["--tree", "top"], ["--tree", "bottom"], ["--sort", "dso"], ["--sort", "comm"],
                  ["--sort", "srcline"], ["--format", "csv"], ["--format", "svg"],
                  ["--format", "html"]):
        assert "[unsampled]" in user.tacho("report", *words).stdout, words
    assert "[unsampled]" in user.tacho("diff", "--format", "json", "perf.data", "perf.data").stdout
    user.tacho("script", "-o", "samples.txt")
    assert "[unsampled]" not in user.tacho("diff", "-t,", "perf.data", "samples.txt").stdout
    for form in "pprof", "firefox":
        user.tacho("report", "--format", form, "-o", form)
        content = (user.folder / form).read_bytes()
        assert b"[unsampled]" in (gzip.decompress(content) if content[0] == 0x1f else content)
    counts = dict(re.findall(r"(.*) (\d+)", user.tacho("report", "--format", "folded").stdout))
    unsampled = int(counts.pop("[unsampled];[unsampled]"))
    written = number(r"wrote ([\d,]+) samples", messages)
    assert sum(map(int, counts.values())) == written
    assert abs(100 * unsampled / (unsampled + written) - missing) < 1
    # Nobody knows whose time it was.
    assert "[unsampled]" not in shares(user, "--comms", "unusual")
    assert json.loads(user.tacho("report", "--stats", "--format", "json").stdout)[
        "events"][0]["samples"] == written
