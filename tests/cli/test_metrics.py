"""-M and --metric on real counts."""

import json
import re
import shutil

import pytest


def stat(sh, *words):
    sh.tacho("stat", "--format", "json", "-o", "result.json", *words)
    return json.loads((sh.folder / "result.json").read_text())


def values(counts):
    return {item["name"]: item["value"] for item in counts["events"] + counts["metrics"]}


def test_a_users_metric_is_given_for_the_run_and_each_region(anyone):
    result = stat(anyone, "--metric", "kB = 4 * page-faults", "--metric", "MB=kB/1000",
                  "--metric", "seconds=duration_time", anyone.workload("compare_pages"), 0, 1000)
    whole, region = values(result), values(result["regions"][0])
    assert whole["kB"] == 4 * result["events"][0]["value"]
    assert whole["seconds"] == pytest.approx(result["elapsed_ns"] / 1e9, rel=0.1)
    assert region["MB"] == pytest.approx(4, abs=0.01)


@pytest.mark.parametrize("value, in_table, in_line", [
    ("0.00001234", "1.23e-05", "1.23e-05"), ("0-0.004", "-0.004", "-0.004"),
    ("0.01234", "0.0123", "0.012"), ("0", "0.00", "0.000"), ("1234.25", "1,234", "1234.250")])
def test_only_zero_is_shown_as_zero(sh, value, in_table, in_line):
    words = ["stat", "-e", "page-faults", "--metric", f"k={value}"]
    assert [in_table, "k"] in map(str.split, sh.tacho(*words, "true").stderr.splitlines())
    assert f",{in_line},k\n" in sh.tacho(*words, "-x,", "true").stderr


def test_intervals_have_metrics(sh):
    result = stat(sh, "-I", 20, "-e", "task-clock", "--metric", "s=duration_time", "sleep", 0.05)
    assert result["intervals"]
    for interval in result["intervals"]:
        assert values(interval)["s"] == pytest.approx(interval["elapsed_ns"] / 1e9)


def test_a_metric_with_a_missing_input_is_unknown(user):
    if user.sees_kernel:
        pytest.skip("this user may count the kernel")
    words = ["-e", "page-faults", "--metric", "x=1+0*cpu-migrations", "--metric", "y=1/0", "true"]
    result = stat(user, *words)
    assert values(result)["x"] is None and values(result)["y"] is None
    assert "x is unknown, as cpu-migrations was not counted." in result["notes"]
    user.tacho("stat", "--budget", "x<=5", *words, status=3)


def test_vendor_metrics_come_from_the_events_folder(sh):
    (sh.folder / "events" / "any").mkdir(parents=True)
    (sh.folder / "events" / "mapfile.csv").write_text("Family-model,Version,Filename,EventType\n"
                                                      ".*,v1,any,core\n")
    (sh.folder / "events" / "any" / "metrics.json").write_text(json.dumps([
        {"MetricName": "faults", "MetricExpr": "minor\\-faults + major\\-faults",
         "MetricGroup": "Memory;Paging"},
        {"MetricName": "minor_share", "MetricExpr": "d_ratio(minor\\-faults, faults)",
         "MetricGroup": "Paging", "ScaleUnit": "100%"},
        {"MetricName": "elsewhere", "MetricExpr": "NO_SUCH.EVENT", "MetricGroup": "Paging"}]))
    result = stat(sh, "--events-dir", "events", "-M", "paging", "true")
    got = values(result)
    assert got["faults"] == got["minor-faults"] + got["major-faults"]
    assert got["minor_share"] == pytest.approx(100 * got["minor-faults"] / got["faults"])
    assert any("Left out metric elsewhere" in note for note in result["notes"])
    done = sh.tacho("stat", "--events-dir", "events", "-M", "elsewhere", "true", status=2)
    assert "NO_SUCH.EVENT" in done.stderr


@pytest.mark.parametrize("words, message", [
    (["-M", "brnaches"], "Did you mean 'branches'?"),
    (["--metric", "cycles/2"], "NAME=FORMULA"),
    (["--metric", "x=(1+page-faults"], "')' is missing"),
    (["--metric", "x=page-fualts"], "page-faults"),
    (["--metric", "x=1", "--metric", "X=2"], "two metrics are named X"),
    (["--metric", "x=y", "--metric", "y=x"], "in terms of itself"),
    (["--td-level", "7"], "levels 1 to 6"),
])
def test_bad_metrics_are_refused_before_anything_runs(sh, words, message):
    assert message in sh.tacho("stat", *words, "touch", "ran", status=2).stderr
    assert not (sh.folder / "ran").exists()


def explained(reader, machine, *words):
    done = reader.tacho("explain", "--machine", machine, "--format", "json", *words, status=None)
    groups = json.loads(done.stdout)["groups"] if done.returncode == 0 else []
    return [event for group in groups for event in group["events"]]


@pytest.mark.parametrize("name, cpuid, at_least", [
    ("skylake", None, 17), ("sapphirerapids", None, 10), ("alderlake", None, 19),
    ("sapphirerapids", "GenuineIntel-6-6A-6", 19), ("zen4", None, 9), ("neoverse-n1", None, 3)])
def test_topdown_encodings_are_the_vendors(reader, data, name, cpuid, at_least):
    """Each event of the tables, against what sysfs, Intel's files or libpfm4 give for its name."""
    machine = data / "sysfs" / name
    catalog = ["--events-dir", data / "events" / "intel-perfmon"]
    if cpuid:
        (reader.folder / "cpuid").write_text(cpuid)
        for folder in "bus", "devices":
            (reader.folder / folder).symlink_to(machine / folder)
        machine = reader.folder
    if cpuid or name in ("zen4", "neoverse-n1"):
        catalog = []
    checked = 0
    for ours in explained(reader, machine, "--topdown", "--td-level", 2):
        label = re.search(r"name=(?:cpu_core\.|cpu_atom\.)?([^/]+)", ours["name"])[1]
        for theirs in explained(reader, machine, *catalog, "-e", f"{ours['pmu']}/{label}/")[-1:]:
            assert ours["config"] == theirs["config"], label
            checked += 1
    assert checked >= at_least


@pytest.mark.parametrize("cpuid, file, count", [
    ("GenuineIntel-6-8F-8", "SPR/metrics/perf/sapphirerapids_metrics_perf.json", 58),
    ("GenuineIntel-6-55-4", "SKX/metrics/perf/skylakex_metrics_perf.json", 39)])
def test_every_vendor_metric_is_planned_on_a_server_with_all_its_pmus(reader, data, cpuid, file,
                                                                      count):
    machine = reader.folder / "server"
    shutil.copytree(data / "sysfs/sapphirerapids", machine, copy_function=shutil.copyfile)
    reader.run("chmod", "-R", "u+w", machine)
    (machine / "cpuid").write_text(cpuid)
    for number, name in enumerate(["upi_0", "m2m_0", "iio_0", "pcu"]):
        pmu = machine / f"bus/event_source/devices/uncore_{name}"
        shutil.copytree(pmu.parent / "uncore_cha_0", pmu)
        (pmu / "type").write_text(str(200 + number))
        if name == "iio_0":
            for field, bits in ("umask", "8-15"), ("ch_mask", "36-47"), ("fc_mask", "48-50"):
                (pmu / "format" / field).write_text(f"config:{bits}")
    catalog = data / "events/intel-perfmon"
    names = [metric["MetricName"] for metric in json.loads((catalog / file).read_text())]
    assert len(names) == count
    reader.tacho("explain", "--machine", machine, "--events-dir", catalog, "-M", ",".join(names))
