"""Ranks, the names of their files, and tacho merge."""

import csv
import json
import os
import socket

import pytest
from conftest import BUILD

# Shared memory between the ranks, and loopback for the launcher's own messages.
LOCAL_MPI = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader", "OMPI_MCA_plm": "isolated",
             "OMPI_MCA_oob_tcp_if_include": "lo", "OMPI_MCA_mpi_yield_when_idle": "1",
             "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}


def event(name, value):
    return {"name": name, "status": "not-counted" if value is None else "counted", "value": value}


def save(sh, rank, faults=10, solve_ns=None, **more):
    regions = [{"name": "solve", "calls": 1, "elapsed_ns": solve_ns,
                "events": [event("page-faults", faults)]}] if solve_ns else []
    path = sh.folder / f"{len(os.listdir(sh.folder)):04}.json"
    path.write_text(json.dumps({
        "schema": 1, "elapsed_ns": 1000, "rank": rank, "ranks": 4, "host": f"node{rank}",
        "events": [event("page-faults", faults)], "regions": regions, **more}))
    return path.name


def merge(sh, *paths):
    merged = json.loads(sh.tacho("merge", "--format", "json", *paths).stdout)
    return merged, {row["name"]: row for row in merged["metrics"]}


def figures(row):
    return [row[key] for key in ("sum", "min", "mean", "max", "imbalance", "slowest_rank")]


def test_the_overloaded_rank_of_an_mpi_job_is_named(sh):
    sh.need("mpirun")
    if not (BUILD / "tests/workloads/mpi_uneven").exists():
        pytest.skip("Open MPI's headers were not there to build with")
    sh.run("mpirun", "--oversubscribe", "-n", 4, "tacho", "stat", "--format", "json",
           "-o", "job.json", sh.workload("mpi_uneven"), env=LOCAL_MPI)
    paths = [f"job.{rank}.json" for rank in range(4)]
    merged, rows = merge(sh, *paths)
    assert (merged["ranks"], merged["missing_ranks"]) == (4, [])
    assert figures(rows["solve:page-faults"]) == pytest.approx([7000, 1000, 1750, 4000, 9 / 7, 2],
                                                               rel=0.01)
    assert f"slowest: rank 2 on {socket.gethostname()}, in region solve" in \
        sh.tacho("merge", *paths).stdout


@pytest.mark.parametrize("environment, pattern, name", [
    ({}, "a.json", "a.json"),
    ({}, "%r-100%%-%x%", "0-100%-%x%"),
    ({"OMPI_COMM_WORLD_RANK": "3", "OMPI_COMM_WORLD_SIZE": "4", "SLURM_PROCID": "1"}, "a.json",
     "a.3.json"),
    ({"PMI_RANK": "0", "PMI_SIZE": "1"}, "a.json", "a.json"),
    ({"PMIX_RANK": "5"}, "%h", None),
    ({"SLURM_PROCID": "7", "SLURM_NTASKS": "8"}, "r%r.json", "r7.json"),
    ({"SLURM_PROCID": "0", "SLURM_NTASKS": "8", "SLURM_JOB_ID": "1"}, "a.json", "a.json"),
])
def test_ranks_never_share_a_file(sh, environment, pattern, name):
    sh.tacho("stat", "--format", "json", "-o", pattern, "true", env=environment)
    [written] = os.listdir(sh.folder)
    assert written == name if name else written.replace(".5", "", 1) == socket.gethostname()


def test_a_function_that_one_rank_calls_counts_as_0_on_the_others(reader):
    uncalled = [{"name": "solve", "calls": 0, "events": [event("page-faults", None)]}]
    paths = [save(reader, 0, regions=uncalled), save(reader, 1, 40, 800)]
    merged, rows = merge(reader, *paths)
    assert figures(rows["solve:page-faults"]) == [40, 0, 20, 40, 1, 1]
    assert (merged["slowest"]["name"], merged["slowest"]["imbalance"]) == ("solve:wall-time", 1)


def test_figures_are_as_worked_by_hand(reader):
    paths = [save(reader, rank, faults, ns) for rank, faults, ns in
             [(3, 10, 100), (1, 20, 700), (0, 30, 200), (2, 60, None)]]
    merged, rows = merge(reader, *paths)
    assert figures(rows["page-faults"]) == [120, 10, 30, 60, 1, 2]
    assert figures(rows["wall-time"]) == [4000, 1000, 1000, 1000, 0, 0]
    assert figures(rows["solve:wall-time"]) == [1000, 0, 250, 700, 1.8, 1]  # rank 2 never entered
    assert (merged["slowest"]["slowest_rank"], merged["slowest"]["region"]) == (1, "solve")
    assert merged["slowest"]["host"] == "node1"


def test_what_one_rank_could_not_count_has_no_sum(reader):
    merged, rows = merge(reader, save(reader, 0, 10), save(reader, 1, None), save(reader, 2, 30))
    assert figures(rows["page-faults"]) == [None, 10, 20, 30, 0.5, 2]
    assert figures(rows["cpu-time"]) == [None] * 6
    assert any("unknown on some ranks" in note for note in merged["notes"])


def test_missing_and_failed_ranks_are_named(reader):
    paths = [save(reader, rank, ranks=9, exit_status=int(rank == 6)) for rank in (1, 5, 6)]
    assert merge(reader, *paths)[0]["missing_ranks"] == [0, 2, 3, 4, 7, 8]
    table = reader.tacho("merge", *paths).stdout
    assert "3 of 9" in table and "Missing ranks: 0, 2-4, 7-8." in table
    assert "Rank 6 ended with status 1" in table
    assert "1-999999999" in reader.tacho("merge", save(reader, 0, ranks=10**9)).stdout


def test_files_of_different_jobs_are_refused(reader):
    first = save(reader, 0)
    for other, message in [(save(reader, 0), "both the result of rank 0"),
                           (save(reader, 1, ranks=8), "a job of 8 ranks"),
                           (save(reader, None), "is not"), ("absent.json", "cannot open")]:
        done = reader.tacho("merge", first, other, status=1)
        assert other in done.stderr and message in done.stderr
    reader.tacho("merge", status=2)


def test_one_note_of_each_kind_is_kept(reader):
    def unclosed(name, times):
        return f'Region "{name}" was left unclosed {times}; such calls are not counted.'
    own = {3: ["r01: lost.", "r02: lost."], 9: [unclosed("step 1", "1 time")],
           10: [unclosed("step 1", "1,200 times")], 11: [unclosed("step 2", "1 time")]}
    paths = [save(reader, rank, ranks=12, notes=[
        "On every rank.", f"Measured {rank}.5 {'mu'[rank % 2]}s of 1 s.", *own.get(rank, [])])
        for rank in range(12)]
    assert merge(reader, *paths)[0]["notes"] == [
        "On every rank.", "In rank 0, and likewise in 11 more: Measured 0.5 ms of 1 s.",
        "In rank 3: r01: lost.", "In rank 3: r02: lost.",
        "In rank 9, and likewise in 1 more: " + own[9][0], "In rank 11: " + own[11][0]]


def test_notes_that_are_left_out_are_counted(reader):
    paths = [save(reader, rank, ranks=60, notes=[f"Of f{rank}."]) for rank in range(60)]
    *kept, last = merge(reader, *paths)[0]["notes"]
    assert len(kept) == 50 and "left out: 10." in last


def test_a_thousand_files(reader):
    paths = [save(reader, rank, rank, ranks=1000, notes=[f"Note {rank}."]) for rank in range(1000)]
    merged, rows = merge(reader, *paths)
    assert figures(rows["page-faults"]) == [499500, 0, 499.5, 999, 1, 999]
    assert len(merged["notes"]) < 20


@pytest.mark.alone
@pytest.mark.parametrize("work_ms", [[10, 60], [60, 10], [15, 45, 45, 60]], ids=str)
def test_the_clocks_tell_a_wait_from_work(sh, work_ms):
    sh.need("mpirun")
    if not (BUILD / "tests/workloads/mpi_waits").exists():
        pytest.skip("Open MPI's headers were not there to build with")
    sh.run("mpirun", "--oversubscribe", "-n", len(work_ms), "tacho", "stat", "--format", "json",
           "-o", "job.json", sh.workload("mpi_waits"), *work_ms, env=LOCAL_MPI)
    merged, rows = merge(sh, *(f"job.{rank}.json" for rank in range(len(work_ms))))
    assert [merged["slowest"][key] for key in ("slowest_rank", "region", "others_wait_in")] == [
        work_ms.index(60), "b", "a"]
    assert rows["a:wall-time"]["wait"] and "wait" not in rows["b:wall-time"]


def timed(name, ms, **more):
    return {"name": name, "calls": 1, "elapsed_ns": ms * 1e6, "thread_ns": ms * 1e6, "events": [],
            **more}


@pytest.mark.parametrize("work_ms", [[50, 200], [200, 50], [0, 200], [50, 150, 150, 200],
                                     [190, *[100] * 8, 200, *[10] * 6]], ids=str)
@pytest.mark.parametrize("skew_ms", [None, 0, 5000])
def test_the_rank_that_the_others_wait_for_is_named(reader, work_ms, skew_ms):
    def ends(rank, ms):
        return {} if skew_ms is None else {"mean_end_ns": 1.79e18 + (ms + rank * skew_ms) * 1e6}
    paths = [save(reader, rank, ranks=len(work_ms), regions=[
        timed("one", ms, **ends(rank, ms)), timed("two", 201 - ms, **ends(rank, 201))])
        for rank, ms in enumerate(work_ms)]
    slowest = merge(reader, *paths)[0]["slowest"]
    assert (slowest["slowest_rank"], slowest["region"]) == (work_ms.index(200), "one")
    table = reader.tacho("merge", *paths).stdout
    assert f"slowest: rank {work_ms.index(200)} " in table and "wait for it in two" in table


def test_a_wait_alone_names_the_rank_that_came_last(reader):
    paths = [save(reader, rank, regions=[timed("two", ms, mean_end_ns=1.79e18)])
             for rank, ms in enumerate([150, 50, 1, 50])]
    assert "slowest: rank 2 on node2, in work that no region marks" in \
        reader.tacho("merge", *paths).stdout


def test_the_job_has_metrics_from_its_sums(reader):
    def rank(number, instructions, cycles, joules, host):
        events = [event("instructions", instructions), event("cycles", cycles),
                  {**event("energy", joules), "shared": True}]
        return save(reader, number, host=host, events=events, elapsed_ns=(number + 1) * 10**9,
                    metrics=[{"name": "power", "value": 1, "formula": "e2 / duration_time"}])
    paths = [rank(0, 100, 100, 20, "a"), rank(1, 2700, 900, 30, "a"), rank(2, 200, 200, 60, "b")]
    rows = merge(reader, *paths)[1]
    assert (rows["IPC"]["value"], rows["IPC"]["sum"]) == (2.5, None)
    assert rows["energy"]["sum"] == 90  # each host's once
    assert (rows["wall-time"]["value"], rows["power"]["value"]) == (3 * 10**9, 30)
    table = csv.DictReader(reader.tacho("merge", "--format", "csv", *paths).stdout.splitlines())
    assert {row["name"]: row["value"] for row in table}["IPC"] == "2.5"


def test_a_metric_of_the_ranks_is_worked_out_again(sh):
    formula = "m=max(page-faults, 2) / 4 - 1e-3 if page-faults >= 1 else d_ratio(1, task-clock)"
    for rank in range(2):
        sh.tacho("stat", "--format", "json", "-o", "job.json", "--metric", formula,
                 sh.workload("team"), "names", env={"PMI_RANK": str(rank), "PMI_SIZE": "2"})
    rows = merge(sh, "job.0.json", "job.1.json")[1]
    assert rows["m"]["value"] == pytest.approx(rows["page-faults"]["sum"] / 4 - 1e-3, abs=1e-6)
    assert rows["name 1:m"]["value"] == pytest.approx(44 / 4 - 1e-3)


def test_a_merged_job_stands_for_a_result(reader):
    small, large = ([save(reader, rank, faults, 100 * (rank + 1)) for rank in range(4)]
                    for faults in (10, 20))
    for name, paths in ("small.json", small), ("large.json", large):
        reader.tacho("merge", "--format", "json", "-o", name, *paths)
    compared = json.loads(reader.tacho("compare", "--format", "json", "small.json",
                                       "large.json").stdout)
    rows = {row["name"]: row for row in compared["commands"][1]["metrics"]}
    assert (rows["solve:page-faults"]["median"], rows["solve:wall-time"]["median"]) == (80, 400)
    assert rows["page-faults"]["change"]["ratio"] == pytest.approx(2)
    budget = ["--baseline", "small.json", "--budget", "page-faults<=+5%"]
    reader.tacho("merge", *budget, *small)
    assert "is broken" in reader.tacho("merge", *budget, *large, status=3).stderr
    assert "ranks are missing" in reader.tacho("merge", *budget, *small[1:], status=3).stderr
    assert merge(reader, "large.json")[1]["page-faults"]["sum"] == 80
