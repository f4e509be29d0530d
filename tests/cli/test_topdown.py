"""Deep top-down and the machine's metrics, on saved machines and made-up counts."""

import json
import random
import re
import shutil
from types import SimpleNamespace

import pytest

TSC_HERTZ = 2_000_000_000
FILES = {
    "sapphirerapids": ("SPR/metrics/sapphirerapids_metrics", "SPR/events/sapphirerapids_core", 114),
    "alderlake": ("ADL/metrics/alderlake_metrics_goldencove_core",
                  "ADL/events/alderlake_goldencove_core", 109),
    "skylake": ("SKL/metrics/skylake_metrics", "SKL/events/skylake_core", 98)}
PERF_METRICS = ["RETIRING", "BAD_SPECULATION", "FRONTEND_BOUND", "BACKEND_BOUND",
                "HEAVY_OPERATIONS", "BRANCH_MISPREDICTS", "FETCH_LATENCY", "MEMORY_BOUND"]


def plain(name):
    return name.removeprefix("cpu_core/").lower().replace("_", " ")


@pytest.fixture
def work_out(reader, data):
    def run(name, counts, *words, folder=data / "events/intel-perfmon", smt=0, cpuid=None, **more):
        machine = reader.folder / name
        if not machine.exists():
            shutil.copytree(data / "sysfs" / name, machine, copy_function=shutil.copyfile)
            reader.run("chmod", "-R", "u+w", machine)
        (machine / "tsc_hertz").write_text(str(TSC_HERTZ))
        (machine / "devices/system/cpu/smt/active").write_text(str(smt))
        if cpuid:
            (machine / "cpuid").write_text(cpuid)
        (reader.folder / "counts.json").write_text(json.dumps(counts))
        done = reader.run(reader.workload("metrics_on_counts"), machine, folder, "counts.json",
                          *words, **more)
        result = json.loads(done.stdout or '{"metrics": []}')
        metrics = {plain(metric["name"]): metric for metric in result["metrics"]}
        return SimpleNamespace(table=done.stderr, metrics=metrics, events=result.get("events"),
                               values={name: metric["value"] for name, metric in metrics.items()})
    return run


class IntelFile:
    """Intel's files, read and evaluated by Python alone. Counts go by encoding."""

    def __init__(self, data, name):
        def read(path, key):
            return json.loads((data / f"events/intel-perfmon/{path}.json").read_text())[key]
        metrics, events, self.size = FILES[name]
        self.events = {event["EventName"]: event for event in read(events, "Events")}
        self.nodes = [node for node in read(metrics, "Metrics")
                      if "ParentCategory" in node or "TmaL1" in node["MetricGroup"].split(";")
                      and not node["MetricName"].startswith("Info")]

    def encoding(self, written):
        name, *suffixes = written.split(":")
        if name.startswith("PERF_METRICS."):
            return f"{0x8000 + 0x100 * PERF_METRICS.index(name.split('.')[1]):x}/0"
        field = {key: int(self.events[name].get(key, "0").split(",")[0], 0) for key in
                 ["EventCode", "UMask", "EdgeDetect", "AnyThread", "Invert", "CounterMask",
                  "MSRValue"]}
        for suffix in set(suffixes) - {"perf_metrics"}:
            key, value = re.fullmatch(r"(c|e|ocr_msr_val=)(\w+)", suffix).groups()
            field[{"c": "CounterMask", "e": "EdgeDetect"}.get(key, "MSRValue")] = int(value, 0)
        code = field["EventCode"] | field["UMask"] << 8
        config = ({0x100: 0xc0, 0x200: 0x3c}.get(code, code) | field["EdgeDetect"] << 18 |
                  field["AnyThread"] << 21 | field["Invert"] << 23 | field["CounterMask"] << 24)
        return f"{config:x}/{field['MSRValue']:x}"

    def random_counts(self, seed):
        generator = random.Random(seed)
        keys = {self.encoding(event["Name"]) for node in self.nodes for event in node["Events"]}
        return {key: generator.randrange(10**6, 10**7) for key in sorted(keys)}

    def tree(self, counts, smt):
        """The files' SYSTEM_TSC_FREQ stands for the ticks of the run, here of two seconds."""
        constants = {"HYPERTHREADING_ON": smt, "THREADS_PER_CORE": 1 + smt, "20": 20,
                     "SYSTEM_TSC_FREQ": 2 * TSC_HERTZ, "DURATIONTIMEINMILLISECONDS": 2000}
        values = {node["LegacyName"]: eval(node["Formula"], {
            **{event["Alias"]: counts[self.encoding(event["Name"])] for event in node["Events"]},
            **{item["Alias"]: constants[item["Name"]] for item in node["Constants"]}})
            for node in self.nodes}

        def passes(threshold):
            return eval(threshold["Formula"].replace("&", "and").replace("|", "or"), {
                item["Alias"]: values[item["Value"]] for item in threshold["ThresholdMetrics"]})
        return {plain(node["MetricName"]): (
            plain(node.get("ParentCategory", "")), pytest.approx(values[node["LegacyName"]]),
            passes(node["Threshold"])) for node in self.nodes}


@pytest.mark.parametrize("smt", [0, 1])
@pytest.mark.parametrize("name", FILES)
def test_a_separate_evaluation_gives_the_same_tree(work_out, data, name, smt):
    file = IntelFile(data, name)
    counts = file.random_counts(smt)
    ours = work_out(name, counts, 6, "-a", smt=smt).metrics
    assert len(file.nodes) == file.size
    assert {name: (plain(node["parent"]), node["value"], node["above_threshold"])
            for name, node in ours.items() if "cpu atom" not in name} == file.tree(counts, smt)


@pytest.mark.parametrize("name", FILES)
def test_every_node_can_be_planned_as_it_stands(reader, data, name):
    done = reader.tacho("explain", "--machine", data / "sysfs" / name, "--format", "json",
                        "--events-dir", data / "events/intel-perfmon", "--td-level", 6)
    plan = json.loads(done.stdout)
    assert sum(len(group["events"]) for group in plan["groups"]) > 100
    assert all("slots is added" in change for change in plan["changes"])


def test_a_task_on_skylake_does_not_count_its_sibling(work_out, data):
    counts = {**IntelFile(data, "skylake").random_counts(0), "20003c/0": 0, "23c/0": 1, "13c/0": 4}
    deep, built_in = (work_out("skylake", counts, level, smt=1) for level in (3, 1))
    assert deep.values["retiring"] == pytest.approx(built_in.values["retiring"])
    assert not any(event["name"].endswith("_any") and "cpu_clk" in event["name"]
                   for event in deep.events)


@pytest.fixture
def waits_for_dram(data):
    """Sapphire Rapids: half of all cycles stall on loads that miss L3, and few overlap."""
    file = IntelFile(data, "sapphirerapids")
    counts = dict.fromkeys(file.random_counts(0), 1)
    counts.update({file.encoding(name): count for name, count in {
        "TOPDOWN.SLOTS": 6000, "CPU_CLK_UNHALTED.THREAD": 1000, "CPU_CLK_UNHALTED.REF_TSC": 1000,
        "CPU_CLK_UNHALTED.DISTRIBUTED": 1000, "UOPS_EXECUTED.THREAD": 1000,
        "MEM_LOAD_RETIRED.FB_HIT": 0, "ASSISTS.SSE_AVX_MIX": 0,
        "UOPS_ISSUED.ANY": 1000, "INT_MISC.UOP_DROPPING": 0, "PERF_METRICS.RETIRING": 1200,
        "PERF_METRICS.BAD_SPECULATION": 300, "PERF_METRICS.FRONTEND_BOUND": 300,
        "PERF_METRICS.BACKEND_BOUND": 4200, "PERF_METRICS.MEMORY_BOUND": 3900,
        "EXE_ACTIVITY.BOUND_ON_LOADS": 500, "MEMORY_ACTIVITY.STALLS_L1D_MISS": 500,
        "MEMORY_ACTIVITY.STALLS_L2_MISS": 500, "MEMORY_ACTIVITY.STALLS_L3_MISS": 500,
        "OFFCORE_REQUESTS_OUTSTANDING.CYCLES_WITH_DATA_RD": 601,
        "MEM_LOAD_L3_MISS_RETIRED.LOCAL_DRAM": 0, "MEM_LOAD_L3_MISS_RETIRED.REMOTE_HITM": 0,
        "MEM_LOAD_L3_MISS_RETIRED.REMOTE_FWD": 0}.items()})
    return counts


BRANCH = ("bottleneck: backend bound (70.0%) > memory bound (65.0%) > L3 miss bound (50.0%) > "
          "MEM latency (60.0%) > remote MEM (30.6%)")


def test_the_table_shows_the_branches_that_pass_and_v_all(work_out, waits_for_dram):
    table = work_out("sapphirerapids", waits_for_dram, 6).table
    assert re.findall(r"^  (.*?) +[\d.]+%(?!\))", table.split("bottleneck")[0], re.M) == [
        "frontend bound", "bad speculation", "backend bound", "└ memory bound",
        "  └ L3 miss bound", "    └ MEM latency", "      └ remote MEM", "retiring"]
    assert BRANCH in table and "note" not in table
    table = work_out("sapphirerapids", waits_for_dram, 6, "-v").table
    assert len(re.findall("[├└] ", table)) == 110


def test_a_drill_counts_only_its_branch(work_out, waits_for_dram):
    drilled = work_out("sapphirerapids", waits_for_dram, "drill")
    assert BRANCH in drilled.table
    assert "l1 bound" in drilled.metrics and "dtlb load" not in drilled.metrics
    assert len(drilled.events) < 35
    assert drilled.metrics["remote mem"]["locate"] == (
        "tacho record -e mem_load_l3_miss_retired.remote_dram:P")


def test_deep_levels_say_how_to_get_the_files(work_out):
    assert "git clone" in work_out("skylake", {}, 3, folder="", status=1).table
    assert "only Intel's" in work_out("zen4", {}, 3, folder="", status=1).table


def test_a_core_type_that_never_ran_is_left_out_quietly(work_out, data):
    counts = IntelFile(data, "alderlake").random_counts(0)
    counts["cpu_atom.cpu_clk_unhalted.core"] = counts.pop("3c/0")
    table = work_out("alderlake", counts, 2).table
    assert "cpu_core" in table and "cpu_atom" not in table and "note" not in table


def test_flops_by_precision_and_width(work_out):
    counts = {f"{1 << bit:x}c7/0": 2 * 10**9 * (bit + 1) for bit in range(8)}
    assert work_out("sapphirerapids", counts, "FLOPS").values == pytest.approx({
        "total flops": 277, "double flops": 83, "single flops": 194,
        "double scalar flops": 1, "double 128-bit flops": 6, "double 256-bit flops": 20,
        "double 512-bit flops": 56, "single scalar flops": 2, "single 128-bit flops": 16,
        "single 256-bit flops": 48, "single 512-bit flops": 128})
    assert work_out("skylake", counts, "FLOPS").values["total flops"] == pytest.approx(93)


def test_what_a_cpu_lacks_is_unknown_with_one_reason(work_out):
    zen = work_out("zen4", {"f03/0": 6 * 10**9}, "FLOPS", folder="")
    assert zen.values == {"total flops": 3, "double flops": None, "single flops": None}
    assert zen.table.count("note") == 1 and "by precision" in zen.table
    arm = work_out("neoverse-n1", {}, "FLOPS,memory,energy", folder="")
    assert set(arm.values.values()) == {None} and arm.table.count("note") == 3


@pytest.mark.parametrize("name, reads, writes", [
    ("sapphirerapids", "cas_count_read", "cas_count_write"),
    ("skylake", "data_reads", "data_writes")])
def test_memory_and_energy_are_in_their_units(work_out, name, reads, writes):
    counts = {f"uncore_imc/{reads}/": 10**8, f"uncore_imc/{writes}/": 10**7,
              "power/energy-pkg/": 30 << 32}
    values = work_out(name, counts, "memory,energy", "-a").values
    assert values["memory read bandwidth"] == pytest.approx(3200)
    assert values["memory bandwidth"] == pytest.approx(3520)
    assert (values["package energy"], values["package power"]) == pytest.approx((30, 15))


def node(name, level, formula, *events, **more):
    return {"MetricName": name, "LegacyName": f"metric_TMA_{'..' * (level - 1)}{name}(%)",
            "Level": level, "Category": "TMA", "UnitOfMeasure": "percent", "Formula": formula,
            "Events": [{"Name": event, "Alias": alias} for event, alias in zip(events, "abc")],
            **more}


def test_the_forms_of_intels_other_files(work_out, reader):
    """Thresholds as shares, a parent that is not named or is misnamed, and retire latencies."""
    folder = reader.folder / "events"
    folder.mkdir()
    (folder / "mapfile.csv").write_text(
        ".*,V1,/core.json,core\n.*,V1,/tma.json,metrics\n.*,V1,/means.json,retire latency\n")
    (folder / "core.json").write_text(json.dumps({"Events": [
        {"EventName": "A.A", "EventCode": "0x11"}, {"EventName": "B.B", "EventCode": "0x12"}]}))
    (folder / "means.json").write_text(json.dumps({"Data": {"A.A": {"MEAN": 2.5}}}))
    (folder / "tma.json").write_text(json.dumps({"Metrics": [
        node("Backend_Bound", 1, "100", Threshold={"Formula": "metric_TMA_Backend_Bound(%) >0.10"}),
        node("Small", 2, "a", "A.A:c2:i1", Threshold={"Formula": "metric_TMA_..Small(%) >0.05"}),
        node("Mean", 2, "a * b", "A.A", "A.A:retire_latency", ParentCategory="Absent"),
        node("Fixed", 2, "a * b if ( b > = 0 ) else a * 7", "B.B", "B.B:retire_latency"),
        node("Sampled", 2, "a * b", "B.B", "B.B:retire_latency"),
        node("Absent", 2, "a", "NO.SUCH")]}))
    got = work_out("skylake", {"11/0": 4, "12/0": 3, "2800011/0": 4}, 3, folder=folder)
    assert got.values == {"backend bound": 100, "small": 4, "mean": 10, "fixed": 21,
                          "sampled": None, "absent": None}
    assert (got.metrics["small"]["parent"], got.metrics["small"]["above_threshold"]) == (
        "backend bound", False)
    assert got.metrics["mean"]["parent"] == "backend bound"
    assert "retire latencies" in got.table and "no.such" in got.table

    orphan = node("Orphan", 2, "1", ParentCategory="Gone")
    (folder / "tma.json").write_text(json.dumps({"Metrics": [orphan]}))
    assert "Orphan names a parent" in work_out("skylake", {}, 3, folder=folder, status=1).table


@pytest.mark.parametrize("variable, below", [
    ("HOME", ".local/share"), ("XDG_DATA_HOME", ""), ("XDG_DATA_DIRS", "")])
def test_an_events_folder_is_found_in_a_data_folder(reader, variable, below):
    def check(**env):
        done = reader.tacho("doctor", "--format", "json", env={
            "XDG_DATA_HOME": "", "XDG_DATA_DIRS": "/none", variable: str(reader.folder), **env})
        return str(*[check for check in json.loads(done.stdout)["checks"]
                     if check["name"] == "events-folder"])
    assert "git clone" in check() and "/tacho/events" in check()
    folder = reader.folder / below / "tacho/events"
    folder.mkdir(parents=True)
    assert f"'finding': '{folder}'" in check()
    assert "git clone" in check(TACHO_EVENTS_DIR="")


@pytest.mark.parametrize("words, message", [
    (["--drill", "-a"], "needs a command"), (["--drill", "-r", 2, "true"], "cannot go with")])
def test_a_drill_needs_to_run_the_command_itself(reader, words, message):
    assert message in reader.tacho("stat", *words, status=2).stderr
