"""A budget never passes on what was not seen, and noise alone breaks none."""

import json
import os

import pytest
from stat_tools import event, in_one_run, named, notes, saved, start_stat, stat

PAGES = 10000
BYTES = PAGES * os.sysconf("SC_PAGESIZE")


def said(done):
    return " ".join(done.stderr.split())


def test_an_orphan_is_counted(anyone):
    result = stat(anyone, "--budget", f"peak-memory<{BYTES}", anyone.workload("compare_unwaited"),
                  "orphaned", PAGES, status=3)
    assert 0 <= result["peak_bytes"] - BYTES < 30e6 and "waited" not in notes(result)
    assert "is broken" in said(result["process"]) and "largest" in said(result["process"])


def test_an_orphan_is_reaped_while_the_command_runs(sh):
    sh.tacho("stat", "sh", "-c", "pid=$(true & echo $!); while kill -0 $pid; do sleep 0.01; done")


@pytest.mark.parametrize("pages", [100, PAGES])
def test_a_child_whose_usage_is_thrown_away_leaves_it_unknown(anyone, pages):
    result = stat(anyone, "--budget", "peak-memory<=1GB", "--budget", "cpu-time<=100s",
                  anyone.workload("compare_unwaited"), "ignored", pages, status=3)
    assert not {"peak_bytes", "user_ns", "system_ns"} & set(result)
    assert "not to have waited" in notes(result)
    assert event(result, "context-switches")["status"] == (
        "counted" if anyone.sees_kernel else "denied")
    assert "peak-memory<=1GB cannot be checked" in said(result["process"])
    assert "cpu-time" not in said(result["process"])  # task-clock has it


def test_a_child_that_is_left_running_leaves_it_unknown(sh):
    with start_stat(sh, "--budget", "peak-memory<=1GB", sh.workload("compare_unwaited"), "running",
                    1) as tacho:
        assert tacho.wait(timeout=60) == 3
    assert "left processes running" in notes(saved(sh))


def test_children_that_were_waited_for_raise_no_doubt(anyone):
    result = stat(anyone, "-r", 5, "--budget", "peak-memory<=1GB", "sh", "-c",
                  "for i in 1 2 3 4 5 6 7 8; do (true) | cat & done; wait")
    assert "waited" not in notes(result)


def test_one_unseen_run_breaks_the_budget_of_all(sh):
    script = in_one_run(2, f"{sh.workload('compare_unwaited')} ignored 1000", "true")
    budget = ["-r", 3, "--budget", "peak-memory<=1GB"]
    sh.tacho("stat", *budget, "sh", "-c", script, status=3)
    (sh.folder / "runs").unlink()
    done = sh.tacho("compare", *budget, "-w", 0, "--shell", script, status=3)
    assert "unknown in some runs" in said(done) and "largest process" in done.stdout


def test_calls_that_were_not_counted_break_a_budget(sh):
    done = sh.tacho("stat", "--budget", "descend:calls<=1024", sh.workload("regions"), "recursion",
                    1100, status=3)
    assert "descend:calls is incomplete" in said(done)


def test_a_run_that_was_cut_short_breaks_a_budget(sh):
    with sh.start("tacho", "stat", "--budget", "wall-time<=100s", "sh", "-c",
                  "trap 'exit 0' TERM; echo; while :; do sleep 0.01; done") as tacho:
        tacho.stdout.readline()
        tacho.terminate()
        assert "ended before it had finished" in " ".join(tacho.communicate()[1].split())
    assert tacho.returncode == 3


def test_user_mode_alone_is_no_match_for_a_baseline_with_the_kernel(root, user):
    if user.sees_kernel:
        pytest.skip("this user may count the kernel")
    events = ["-e", "page-faults,page-faults:u"]
    root.tacho("stat", *events, "--format", "json", "-o", user.folder / "base.json", "true")
    check = ["stat", *events, "--baseline", "base.json", "--budget"]
    assert "kernel mode" in said(user.tacho(*check, "page-faults<=+1M", "true", status=3))
    user.tacho(*check, "page-faults:u<=+1M", "true")


@pytest.mark.parametrize("against", [["old.json"], ["--baseline", "old.json"]])
@pytest.mark.parametrize("ms, spread, bound, status, words", [
    (110, 0.05, "+5%", 0, "holds, unless more runs"), (110, 0.001, "+5%", 3, "is broken:"),
    (200, 0.05, "+5%", 3, "is broken:"), (101, 0.05, "+5%", 0, None),
    (90, 0.05, "-5%", 3, "broken, unless more runs"), (90, 0.001, "-5%", 0, None)])
def test_a_time_goes_by_its_interval(reader, against, ms, spread, bound, status, words):
    for name, time in ("old.json", 100), ("new.json", ms):
        (reader.folder / name).write_text(json.dumps({
            "schema": 1, "runs": 10, "elapsed_ns": time * 10**6, "elapsed_spread": spread,
            "events": []}))
    done = reader.tacho("compare", "--budget", f"wall-time<={bound}", *against, "new.json",
                        status=status)
    assert words in said(done) if words else done.stderr == ""


def test_a_function_and_a_region_of_one_name_stay_apart(sh):
    words = ["-r", 2, "-e", "page-faults", "--function", "descend"]
    command = [sh.workload("regions"), "recursion", 7]
    regions = stat(sh, *words, *command)["regions"]
    assert named(regions, "descend (region)")["calls"] == 7
    assert named(regions, "descend")["calls"] == 1
    sh.tacho("compare", *words, "--budget", "descend:calls<=1", "--budget",
             "descend (region):calls>=7", " ".join(map(str, command)))
