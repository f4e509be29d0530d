"""Regions with known answers, under tacho stat and on their own."""

import json
import os
import resource
import shutil

import pytest
from conftest import BUILD, NOBODY, PARANOID


class Result:
    def __init__(self, path):
        self.document = json.loads(path.read_text())
        self.notes = "\n".join(self.document["notes"])
        self.regions = {(r["name"], r["thread"].split("-")[0]) if "thread" in r else r["name"]: r
                        for r in self.document["regions"]}

    def faults(self, region):
        """Calls, inclusive, exclusive, minimum and maximum."""
        event = self.regions[region]["events"][0]
        assert event["status"] == "counted"
        return (self.regions[region]["calls"],
                *(event[key] for key in ("value", "exclusive", "min", "max")))


def with_tool(sh, *scene, events="page-faults,task-clock", options=(), program="regions", **more):
    sh.tacho("stat", "--format", "json", "-o", "out.json", "-e", events, *options,
             sh.workload(program), *scene, **more)
    return Result(sh.folder / "out.json")


def alone(sh, *scene, events="page-faults,task-clock", env=None, **more):
    sh.run(sh.workload("regions"), *scene,
           env={"TACHO_EVENTS": events, "TACHO_OUTPUT": "out.json", **(env or {})}, **more)
    return Result(sh.folder / "out.json")


@pytest.fixture(params=[with_tool, alone])
def measure(request):
    return request.param


def limit(kind, value):
    return lambda: resource.setrlimit(kind, (value, value))


def test_five_threads_get_exactly_their_faults(anyone, measure):
    result = measure(anyone, "threads")
    assert result.faults("outer") == (20, 720, 600, 16, 56)
    assert result.faults("inner") == (60, 120, 120, 1, 3)
    assert "Region" not in result.notes


def test_each_thread_has_its_own_rows(sh):
    result = with_tool(sh, "threads", options=["--per-thread"])
    for k in range(1, 6):
        assert result.faults(("outer", f"worker{k}")) == (
            4, 40 * k + 24, 40 * k, 10 * k + 6, 10 * k + 6)
        assert result.faults(("inner", f"worker{k}")) == (12, 24, 24, 1, 3)


@pytest.mark.parametrize("tool", [["tacho", "stat"], ["tacho", "record"],
                                  ["env", "TACHO_OUTPUT=out.json"]], ids=lambda tool: tool[1])
def test_thread_sanitizer_has_no_complaint(sh, tool):
    if not (BUILD / "tests/workloads/regions_tsan").exists():
        pytest.skip("this build has no ThreadSanitizer")
    # It cannot cope with the address randomisation of newer kernels.
    if sh.run("setarch", "-R", "true", status=None).returncode:
        pytest.skip("address randomisation cannot be turned off here")
    for scene in (["threads"], ["gate", 1], ["many_threads", 20]):
        sh.run(*tool, "setarch", "-R", sh.workload("regions_tsan"), *scene)


def test_recursion_counts_each_fault_once(sh, measure):
    assert measure(sh, "recursion", 100).faults("descend") == (100, 200, 200, 2, 2)


def test_names_made_at_run_time_cost_the_region_around_them_no_fault(sh, measure):
    result = measure(sh, "names", 1500)
    assert result.faults("all") == (1, 3000, 0, 3000, 3000)
    assert {result.faults(f"name {i}") for i in range(1500)} == {(2, 2, 2, 1, 1)}


def test_mistakes_are_reported_by_name(sh, measure):
    result = measure(sh, "mistakes")
    assert list(result.regions) == ["good"]
    assert result.faults("good") == (1, 5, 5, 5, 5)
    assert '"never begun" was ended without being open' in result.notes
    assert '"forgotten" was still open when an outer region ended' in result.notes
    assert '"never ended" was left unclosed' in result.notes


def test_a_crash_loses_no_finished_region(sh):
    result = with_tool(sh, "crash", status=137)
    assert result.faults("work") == (1, 7, 7, 7, 7)
    assert '"doomed" was left unclosed' in result.notes


def test_a_forked_child_adds_to_the_same_regions(sh, measure):
    result = measure(sh, "family")
    assert result.faults("work") == (2, 30, 30, 10, 20)
    assert result.regions["around fork"]["calls"] == 1
    assert "Region" not in result.notes


def test_regions_follow_exec_and_a_shell(anyone):
    anyone.tacho("stat", "--format", "json", "-o", "out.json", "-e", "page-faults", "sh", "-c",
                 '"$0" family 1; "$0" child', anyone.workload("regions"))
    assert Result(anyone.folder / "out.json").faults("work") == (4, 90, 90, 10, 30)


def test_a_program_that_gives_up_privilege_keeps_its_calls(root):
    root.need("setpriv")
    root.tacho("stat", "--format", "json", "-o", "out.json", "-e", "page-faults", "setpriv",
               f"--reuid={NOBODY}", root.workload("regions"), "child")
    result = Result(root.folder / "out.json")
    assert result.regions["work"]["calls"] == 1
    # Root's tacho counts kernel mode, which the program then may not.
    assert result.regions["work"]["events"][0]["value"] == (30 if PARANOID <= 1 else None)
    assert ("gave up privilege" in result.notes) == (PARANOID > 1)


@pytest.mark.parametrize("from_another_thread", [0, 1])
def test_enable_and_disable_switch_totals_and_regions(anyone, measure, from_another_thread):
    ungated = measure(anyone, "plain_loop", 2).document["events"][0]["value"]
    result = measure(anyone, "gate", from_another_thread)
    assert 1000 <= result.document["events"][0]["value"] <= 1060 + ungated
    assert result.document["gated"]
    assert result.faults("work") == (1, 1000, 1000, 1000, 1000)
    assert "was open when the gate was moved" not in result.notes
    # Its own thread goes on to join the other, with the gate open.
    assert 1000 <= result.faults("whole")[1] <= 1000 + 10 * from_another_thread
    if not from_another_thread:
        assert result.faults("whole") == (1, 1000, 0, 1000, 1000)


@pytest.mark.parametrize("mode", ["all", "main"])
@pytest.mark.parametrize("events", ["task-clock,page-faults", "{cpu-clock,task-clock,page-faults}"])
def test_every_member_of_a_group_comes_on_again_by_prctl(anyone, mode, events):
    result = with_tool(anyone, "by_prctl", events=events, options=[f"--prctl={mode}"])
    assert 1000 <= result.document["events"][-1]["value"] < 1500
    assert result.regions["work"]["events"][-1]["value"] == 1000
    assert ("--prctl=all" in result.notes) == (mode == "main")


def test_a_gate_that_starts_closed_needs_no_seccomp_filter(anyone):
    result = with_tool(anyone, "gate", options=["-D", "-1", "--prctl=off"])
    assert 1000 <= result.document["events"][0]["value"] <= 1003


def test_a_program_on_its_own_does_nothing(sh):
    for scene in ("threads", "gate", "discreet", "odd_names"):
        done = sh.run(sh.workload("regions"), scene)
        assert done.stdout + done.stderr == ""
    sh.run(sh.workload("regions"), "gate", env={"TACHO_CHANNEL": "0" * 48})
    assert not list(sh.folder.iterdir())


def test_errno_and_low_descriptors_stay_the_programs(sh, measure):
    assert measure(sh, "discreet").regions["work"]["calls"] == 1


def test_closing_the_counters_gives_no_false_count(sh, measure):
    result = measure(sh, "closes_descriptors")
    assert result.regions["work"]["calls"] == 2
    assert result.regions["work"]["events"][0]["status"] == "scaled"
    assert "closed descriptors" in result.notes


def test_names_stay_text(sh, measure):
    result = measure(sh, "odd_names")
    assert len(result.regions) == 3 and "x" * 255 in result.regions
    assert any(name.startswith('a "b", \\c') for name in result.regions)
    assert any(name.startswith("café ") for name in result.regions)
    assert "more than 255 bytes" in result.notes


def test_a_table_passes_no_escape_sequence_on(sh):
    table = sh.tacho("stat", sh.workload("regions"), "odd_names").stderr
    assert "\033" not in table and "\\x1b" in table


def test_limits_are_reported(sh):
    result = with_tool(sh, "names", 5000)
    assert len(result.regions) == 4096 and "only 4096 names" in result.notes
    result = with_tool(sh, "recursion", 1100)
    assert result.regions["descend"]["calls"] == 1024
    assert "more than 1024 deep (76 times)" in result.notes and "unclosed" not in result.notes
    result = with_tool(sh, "child", events=",".join(["page-faults"] * 65))
    assert [e["value"] for e in result.regions["work"]["events"]] == [30] * 64 + [None]
    assert "first 64 events" in result.notes


def test_a_cap_on_file_size_is_reported(sh):
    result = with_tool(sh, "threads", preexec_fn=limit(resource.RLIMIT_FSIZE, 1 << 19))
    assert not result.regions and "could not make their memory" in result.notes


def test_a_cap_on_address_space_is_reported(sh):
    done = sh.tacho("stat", "sh", "-c", 'ulimit -v 30000; "$0" child', sh.workload("regions"))
    assert "Raise its ulimit -v" in done.stderr


def test_2000_threads_leave_the_program_its_descriptors(sh):
    result = with_tool(sh, "many_threads", 2000, events="page-faults,minor-faults",
                       preexec_fn=limit(resource.RLIMIT_NOFILE, 1024))
    faults = result.regions["work"]["events"][0]
    assert result.regions["work"]["calls"] == 2000
    assert (faults["status"], faults["raw"], faults["min"]) == ("scaled", 256, 1)
    assert "On 1744 threads" in result.notes and "ulimit -n" in result.notes


def test_10000_short_processes(sh):
    result = with_tool(sh, "many_processes", 10000, events="page-faults")
    assert result.regions["work"]["calls"] == 10000


@pytest.mark.parametrize("spared", [0, 8, 4096])
def test_overwritten_memory_is_reported(sh, spared):
    result = with_tool(sh, "scribble", spared)
    assert not result.regions and "overwritten the memory" in result.notes
    sh.tacho("record", sh.workload("regions"), "scribble", spared)


def test_events_that_cannot_be_counted_say_so(user, measure):
    result = measure(user, "child", events="faults,software/config=9999/,cs,duration_time")
    assert [event["status"] for event in result.regions["work"]["events"]] == [
        "counted", "unsupported", "counted" if user.sees_kernel else "denied", "counted"]


def test_the_library_writes_the_json_of_the_tool(sh):
    theirs, ours = (measure(sh, "child").document for measure in (with_tool, alone))
    assert set(theirs) - set(ours) <= {"user_ns", "system_ns", "peak_bytes"}
    assert set(ours) - set(theirs) == {"self_measured"} and ours["command"] == theirs["command"]
    for a, b in [(ours["events"][0], theirs["events"][0]),
                 (ours["regions"][0], theirs["regions"][0]),
                 (ours["regions"][0]["events"][1], theirs["regions"][0]["events"][1])]:
        assert set(a) == set(b)


def test_ranks_write_files_that_merge(sh):
    for rank in "01":
        sh.run(sh.workload("regions"), "child", env={
            "TACHO_OUTPUT": "job.json", "PMI_RANK": rank, "PMI_SIZE": "2"})
    assert "work" in sh.tacho("merge", "job.0.json", "job.1.json").stdout


def test_the_output_ignores_the_programs_folder_and_keeps_its_status(sh):
    result = alone(sh, "elsewhere", status=7, env={"LC_ALL": "C.UTF-8"})
    assert result.document["exit_status"] == 7
    assert result.faults("work")[:2] == (1, 3)


def test_a_bad_event_is_explained_in_the_output(sh):
    result = alone(sh, "child", events="page-fualts")
    assert result.regions["work"]["calls"] == 1 and "page-fualts" in result.notes


@pytest.mark.parametrize("output, cause", [("no/such/folder", "No such file"),
                                           ("/dev/full", "No space left")])
@pytest.mark.parametrize("start", [".", "/proc"])
def test_an_unwritable_output_loses_nothing(sh, start, output, cause):
    (sh.folder / "spare").mkdir()
    (sh.folder / "spare").chmod(0o777)
    done = sh.run("env", "-C", start, sh.workload("regions"), "child",
                  env={"TACHO_OUTPUT": output, "TMPDIR": str(sh.folder / "spare")})
    assert done.stdout + done.stderr == ""
    [path] = sh.folder.glob("tacho-*.json" if start == "." else "spare/tacho-*.json")
    result = Result(path)
    assert result.regions["work"]["calls"] == 1
    assert f"{output}, which could not be written: {cause}" in result.notes


def test_a_link_of_another_user_is_not_followed(root):
    (root.folder / "precious").write_text("kept")
    (root.folder / "out.json").symlink_to("precious")
    os.chown(root.folder / "out.json", NOBODY, -1, follow_symlinks=False)
    root.run(root.workload("regions"), "child", env={"TACHO_OUTPUT": "out.json"})
    assert (root.folder / "precious").read_text() == "kept"


def test_a_setuid_program_ignores_the_variables(root):
    if os.statvfs(root.folder).f_flag & os.ST_NOSUID or "NoNewPrivs:\t1" in open(
            "/proc/self/status").read():
        pytest.skip("setuid has no effect here")
    program = shutil.copy(root.workload("regions"), root.folder / "setuid")
    os.chown(program, NOBODY, -1)
    os.chmod(program, 0o4755)
    root.folder.chmod(0o777)
    root.run(program, "child", env={"TACHO_EVENTS": "page-faults", "TACHO_OUTPUT": "out.json"})
    assert not (root.folder / "out.json").exists()
    os.chmod(program, 0o755)
    root.run(program, "child", env={"TACHO_EVENTS": "page-faults", "TACHO_OUTPUT": "out.json"})
    assert (root.folder / "out.json").exists()


@pytest.mark.parametrize("wrapper", [["env", "-i"], ["env", "-i", "/bin/sh", "-c", '"$0" $1; :']])
def test_a_cleared_environment_loses_no_region(anyone, wrapper):
    anyone.tacho("stat", "--format", "json", "-o", "out.json", "-e", "page-faults", *wrapper,
                 anyone.workload("regions"), "child")
    assert Result(anyone.folder / "out.json").faults("work") == (1, 30, 30, 30, 30)


def test_a_program_of_another_user_reaches_root_without_its_environment(root):
    root.need("setpriv")
    root.tacho("stat", "--format", "json", "-o", "out.json", "-e", "page-faults:u", "setpriv",
               f"--reuid={NOBODY}", "env", "-i", root.workload("regions"), "child")
    assert Result(root.folder / "out.json").faults("work") == (1, 30, 30, 30, 30)


@pytest.mark.parametrize("command", ["stat", "record"])
def test_regions_in_another_network_namespace_are_said_to_be_missed(root, command):
    if root.run("unshare", "-n", "true", status=None).returncode:
        pytest.skip("namespaces are not allowed here")
    done = root.tacho(command, "unshare", "-n", root.workload("regions"), "child")
    assert "another network namespace" in " ".join(done.stderr.split())


def test_programs_that_a_program_starts_add_to_its_file(anyone):
    result = alone(anyone, "family", 1)
    assert result.faults("work") == (3, 60, 60, 10, 30)
    assert os.listdir(anyone.folder) == ["out.json"] and "Other processes" not in result.notes


def test_the_programs_of_one_job_keep_each_others_results(sh):
    sh.run("sh", "-c", '"$0" child; for i in 1 2 3 4 5; do "$0" child & done; wait',
           sh.workload("regions"), env={"TACHO_OUTPUT": "out.json"})
    assert sorted(os.listdir(sh.folder)) == ["out.json"] + [f"out.json.{n}" for n in range(1, 6)]
    assert [Result(path).regions["work"]["calls"] for path in sh.folder.iterdir()] == [1] * 6
    assert any("moved to out.json.1" in Result(path).notes for path in sh.folder.iterdir())


def test_a_later_run_replaces_the_file(sh):
    for _ in range(3):
        assert alone(sh, "child").regions["work"]["calls"] == 1
    assert os.listdir(sh.folder) == ["out.json"]
