"""Regions that several threads are in, and regions of the whole process."""

import json
import os
from pathlib import Path

import pytest

FORMATS = Path(__file__).parent.parent / "formats"
MS = 1e6


def load(sh):
    document = json.loads((sh.folder / "out.json").read_text())
    return {(r["name"], r["thread"]) if "thread" in r else r["name"]: r
            for r in document["regions"]}, document


def with_tool(sh, *scene, events="page-faults,task-clock,duration_time", options=()):
    sh.tacho("stat", "--format", "json", "-o", "out.json", "-e", events, *options,
             sh.workload("team"), *scene)
    return load(sh)


def alone(sh, *scene, events="page-faults,task-clock,duration_time"):
    sh.run(sh.workload("team"), *scene, env={"TACHO_EVENTS": events, "TACHO_OUTPUT": "out.json"})
    return load(sh)


@pytest.fixture(params=[with_tool, alone])
def measure(request):
    return request.param


def faults(region, key="value"):
    assert region["events"][0]["status"] == "counted"
    return region["events"][0][key]


def on_regions(document):
    return [note for note in document["notes"] if "Region" in note]


def assert_side_by_side(region, document):
    """Four threads, twice, with 50 ms after each round."""
    assert (region["calls"], region["threads"]) == (8, 4)
    assert 100 * MS <= region["thread_min_ns"] <= region["thread_max_ns"] <= region["elapsed_ns"]
    assert region["elapsed_ns"] <= document["elapsed_ns"] - 100 * MS
    assert region["elapsed_ns"] < region["thread_ns"] * 0.75
    mean_ns = region["thread_ns"] / 4
    assert region["imbalance"] == pytest.approx(region["thread_max_ns"] / mean_ns - 1)
    assert region["events"][2]["value"] == pytest.approx(region["elapsed_ns"], abs=1)


def test_threads_side_by_side_share_one_wall_time(anyone, measure):
    regions, document = measure(anyone, "together")
    region = regions["share_of_work"]
    assert_side_by_side(region, document)
    assert [faults(region, key) for key in ("value", "thread_min", "thread_max")] == [
        8000, 2000, 2000]
    assert region["scope"] == "thread" and not on_regions(document)


def test_so_do_those_in_a_function(sh):
    regions, document = with_tool(sh, "together", options=["--function", "share_of_work"])
    assert_side_by_side(regions["share_of_work"], document)


def test_a_process_that_dies_inside_adds_no_wall_time(sh, measure):
    regions, document = measure(sh, "before-death")
    assert_side_by_side(regions["share_of_work"], document)
    regions, document = measure(sh, "after-death")
    region = regions["share_of_work"]
    assert "elapsed_ns" not in region and region["events"][2]["value"] is None
    assert region["thread_ns"] >= 400 * MS and faults(region) == 8000
    assert "its wall time is unknown" in on_regions(document)[0]


def test_threads_in_turns_add_up(sh, measure):
    region = measure(sh, "turns")[0]["share_of_work"]
    assert region["elapsed_ns"] == region["thread_ns"] >= 200 * MS
    assert region["thread_min_ns"] >= 20 * MS and region["thread_max_ns"] >= 80 * MS


def test_rates_and_budgets_go_by_wall_time(sh):
    regions, _ = with_tool(sh, "together", options=["--metric", "own=page-faults/duration_time",
                                                    "-r", "2"])
    region = regions["share_of_work"]
    rates = {metric["name"]: metric["value"] for metric in region["metrics"]}
    assert rates["own"] == rates["page-faults rate"] == pytest.approx(
        8000 / region["elapsed_ns"] * 1e9)
    between = (region["elapsed_ns"] + region["thread_ns"]) / 2
    for name, status in ("wall-time", 0), ("thread-time", 3):
        sh.tacho("compare", "--budget", f"share_of_work:{name}<={between:.0f}ns", "out.json",
                 status=status)


def test_the_tables_show_the_team(sh):
    command = ["-e", "page-faults", sh.workload("team"), "together"]
    rows = [line.split() for line in sh.tacho("stat", *command).stderr.splitlines()]
    assert [row[:3] for row in rows if row[:1] == ["share_of_work"]] == [
        ["share_of_work", "8", "page-faults"], ["share_of_work", "4", "thread-time"]]
    assert [row[0] for row in rows if row].count("wall-time") == 1
    assert ["page-faults", "2,000", "2,000", "2,000", "0.0%"] in rows
    assert ",ns,share_of_work:wall-time," in sh.tacho("stat", "-x,", *command).stderr


def test_each_thread_has_its_cpu(sh):
    cpu = max(os.sched_getaffinity(0))
    sh.run("taskset", "-c", cpu, "tacho", "stat", "--per-thread", "--format", "json", "-o",
           "out.json", sh.workload("team"), "turns", 2)
    assert [(r["cpu"], "moved" in r) for r in load(sh)[0].values() if "thread" in r] == [
        (cpu, False)] * 2


def test_a_region_around_a_loop_says_whose_work_it_holds(anyone, measure):
    regions, document = measure(anyone, "pool")
    own, whole = regions["own"], regions["all"]
    assert (faults(own), own["scope"], own["others_ran"]) == (1000, "thread", True)
    assert (faults(whole), whole["scope"]) == (4000, "process") and "others_ran" not in whole
    [note] = on_regions(document)
    assert '"own"' in note and "TACHO_PROCESS_REGION" in note


def test_one_thread_has_no_company(sh, measure):
    regions, document = measure(sh, "pool", 1)
    assert faults(regions["own"]) == faults(regions["all"]) == 4000 and not on_regions(document)


def test_the_process_is_counted_once_however_many_threads_ask(sh, measure):
    for _ in range(10):  # the first to ask may do so while the others are being started
        region = measure(sh, "each")[0]["all"]
        assert region["threads"] == 4 and faults(region, "summed") >= 16000
        assert 4000 <= faults(region) < 4100  # with the threads' first visits


def test_both_forms_nest(anyone, measure):
    regions, _ = measure(anyone, "nested")
    assert faults(regions["inner"]) == 200 and faults(regions["outer"], "exclusive") == 100
    assert 4200 <= faults(regions["all"]) < 4240  # with the new threads' stacks
    assert faults(regions["all"], "exclusive") == faults(regions["all"]) - 200
    assert 1300 <= faults(regions["outer"]) < 1340


def test_a_forked_child_is_a_process_of_its_own(sh, measure):
    regions, _ = measure(sh, "forked")
    assert 4000 <= faults(regions["child"]) < 4100 and faults(regions["parent"]) < 100


def test_the_process_follows_the_gate(sh, measure):
    assert 8000 <= faults(measure(sh, "gated")[0]["all"]) < 8100


def test_a_scope_takes_a_name_that_changes(sh, measure):
    regions, document = measure(sh, "names")
    assert {name: (region["calls"], faults(region)) for name, region in regions.items()} == {
        "name 0": (2, 20), "name 1": (2, 22)}
    assert not on_regions(document)


def test_a_recording_has_both_forms(sh):
    sh.tacho("record", "-e", "page-faults", "-c", 1, sh.workload("team"), "nested")
    table = sh.tacho("report", "--sort", "region").stdout
    assert all(name in table for name in ("outer", "all", "inner"))


def test_an_earlier_sum_is_not_taken_for_wall_time(reader):
    old, new = FORMATS / "stat-1.json", FORMATS / "stat-1-threads.json"
    document = json.loads(reader.tacho("compare", "--format", "json", old, new).stdout)
    rows = {row["name"]: row for row in document["commands"][1]["metrics"]}
    assert rows["solve:wall-time"]["median"] == 40 * MS
    assert rows["solve:wall-time"]["change"]["ratio"] is None
    assert rows["solve:thread-time"]["change"]["ratio"] == pytest.approx(1)
    assert any("earlier tacho" in note for note in document["notes"])
    done = reader.tacho("compare", "--baseline", old, "--budget", "solve:wall-time<=+5%", new,
                        status=3)
    assert "cannot be checked" in done.stderr
