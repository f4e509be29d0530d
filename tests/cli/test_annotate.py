"""tacho annotate, on code whose every sample is known, and beside objdump and perf."""

import json
import re
import struct
import subprocess
from bisect import bisect_left, bisect_right
from pathlib import Path

import pytest
from recordings import MMAP, MS, SAMPLE, Recording, record, report, text

BASE = 1 << 40
MISS = Path(__file__).parents[1] / "workloads" / "report" / "annotate_miss.c"
X86, ARM64 = "x86_64-linux-gnu-", "aarch64-linux-gnu-"

# Two nested loops. `rare` is outside their addresses but in both, and `late` jumps back without
# making a loop.
PROGRAMS = {X86: """
    work:   test %esi, %esi
            je late
    outer:  mov $100, %ecx
    load:   mov (%rdi), %rdi
    landed: add $1, %rax
            js rare
    back:   div %rdi
    slow:   sub $1, %ecx
            jne load
    calls:  call helper
            sub $1, %esi
            jne outer
    leave:  ret
    rare:   vaddps %zmm1, %zmm2, %zmm3{%k1}
            jmp back
    late:   xor %eax, %eax
            jmp leave
""", ARM64: """
    work:   cmp w1, 0
            b.eq late
    outer:  mov w2, 100
    load:   ldr x0, [x0]
    landed: add x3, x3, 1
            tbnz x3, 63, rare
    back:   udiv x3, x3, x0
    slow:   subs w2, w2, 1
            b.ne load
    calls:  bl helper
            sub w1, w1, 1
            cbnz w1, outer
    leave:  ret
    rare:   fadd v0.4s, v1.4s, v2.4s
            b back
    late:   mov x0, 0
            b leave
"""}


class CodeRecording(Recording):
    """Of one real file, mapped whole. Samples go by the addresses that it was linked for."""

    def __init__(self, path, events=("cpu-clock",)):
        super().__init__(events, stacks=False)
        self.thread(100, "app")
        self.sideband(MMAP, struct.pack("<IIQQQ", 100, 100, BASE, BASE, 0) + text(str(path)), 100)
        headers = subprocess.check_output(["readelf", "-lW", path], text=True)
        offset, address = re.search(r"LOAD +(\w+) (\w+) .* R E", headers).groups()
        self.bias = BASE + int(offset, 16) - int(address, 16)

    def sample_at(self, address, count=1, event=0):
        for _ in range(count):
            self.records.append(record(SAMPLE, struct.pack(
                "<QQIIQQQ", 1 + event, self.bias + address, 100, 100, self.time, 0, MS), 2))
            self.time += MS


def annotate(shell, *words):
    document = json.loads(shell.tacho("annotate", "--format", "json", *words).stdout)
    assert document["schema"] == 1
    return document["functions"]


def by_address(function):
    return {int(one["address"], 16): one for one in function["instructions"]}


def assemble(shell, tools, code):
    """Builds `app`, and gives the addresses of its labels."""
    shell.need(tools + "as")
    (shell.folder / "app.s").write_text(
        f".type work, %function\n{code}\n.size work, . - work\n"
        ".type helper, %function\nhelper: ret\n.size helper, . - helper\n")
    shell.run(tools + "as", "-o", "app.o", "app.s")
    shell.run(tools + "ld", "-e", "0", "-o", "app", "app.o")
    found = {name: int(address, 16) for address, name in
             re.findall(r"(\w+) t (\w+)", shell.run(tools + "nm", "app").stdout)}
    shell.run(tools + "strip", "-K", "work", "-K", "helper", "app")
    return found


@pytest.fixture(params=PROGRAMS, ids=["x86-64", "arm64"])
def labels(request, reader):
    """Of the program, once there is a recording of it."""
    found = assemble(reader, request.param, PROGRAMS[request.param])
    recording = CodeRecording(reader.folder / "app", ["cpu-clock", "page-faults"])
    for label, count in dict(landed=60, slow=20, rare=5, calls=10, late=5, helper=25).items():
        recording.sample_at(found[label], count)
    recording.sample_at(found["landed"], 7, event=1)
    recording.save(reader.folder / "perf.data")
    return found


def test_instructions_have_their_samples_targets_and_loops(reader, labels):
    work, helper = annotate(reader)
    assert (work["symbol"], work["dso"], work["self_percent"]) == ("work", "app", 80)
    assert helper["self_samples"] == 25
    at = by_address(work)
    assert len(at) == 17 and min(at) == labels["work"]
    assert at[labels["landed"]]["self_percent"] == 60
    assert at[labels["landed"]]["events"]["page-faults"]["self_samples"] == 7
    assert at[labels["calls"]]["text"].endswith(f" {labels['helper']:#x} <helper>")
    assert re.match(r"vaddps.*%zmm3.*k1|fadd v0.4s", at[labels["rare"]]["text"])
    assert [(int(loop["first"], 16), loop["parent"], loop["self_samples"])
            for loop in work["loops"]] == [(labels["outer"], None, 95), (labels["load"], 0, 85)]
    assert at[labels["rare"]]["loop"] == 1
    assert "loop" not in at[labels["leave"]] and "loop" not in at[labels["late"]]


def test_only_samples_that_skid_have_a_cause(reader, labels):
    at = by_address(annotate(reader, "work")[0])
    assert int(at[labels["landed"]]["likely_cause"], 16) == labels["load"]
    assert int(at[labels["slow"]]["likely_cause"], 16) == labels["back"]
    assert at[labels["load"]]["caused_percent"] == 60
    [faults] = annotate(reader, "work", "-e", "page-faults")
    assert faults["self_samples"] == 7
    assert not any("likely_cause" in one for one in faults["instructions"])


def test_the_table_starts_with_the_hot_loop_and_draws_jumps(reader, labels):
    done = reader.tacho("annotate", "work")
    assert not done.stderr
    assert re.search(rf"Hot loop: 85.00% of the function, from {labels['load']:x} ", done.stdout)
    assert re.search(r"^cpu-clock +page-faults +Cause +Address +Code", done.stdout, re.M)
    assert re.search(rf"^ +60.00% +{labels['load']:x} .*┌[─┼┬┴]*> .*likely cause: a load",
                     done.stdout, re.M)
    assert re.search(rf"^ +60.00% +100.00% +{labels['landed']:x} ", done.stdout, re.M)
    assert "inner loop of 8 instructions: 85.00%, 100.00%" in done.stdout


def test_a_report_by_address(reader, labels):
    rows = report(reader, "--sort", "addr", "-e", "cpu-clock")["rows"]
    assert [(row["addr"], row["symbol"], row["self_samples"]) for row in rows[:2]] == [
        (hex(labels["landed"]), "work", 60), (hex(labels["helper"]), "helper", 25)]
    assert f" {labels['slow']:#x}  work " in reader.tacho("report", "--sort", "addr").stdout


def test_recordings_add_up_and_limits_leave_functions_out(reader, labels):
    (reader.folder / "other.data").write_bytes((reader.folder / "perf.data").read_bytes())
    [work] = annotate(reader, "-i", "perf.data", "-i", "other.data", "--percent-limit", "50")
    assert by_address(work)[labels["landed"]]["self_samples"] == 120
    assert "Did you mean work?" in reader.tacho("annotate", "wrok", status=1).stderr


def test_without_its_file_a_function_has_its_sampled_offsets(reader):
    recording = Recording()
    recording.sample(["main", "\033[2Jsolve"], count=3)
    recording.save(reader.folder / "perf.data")
    [solve] = annotate(reader)
    assert [(one["text"], one["self_samples"]) for one in solve["instructions"]] == [(None, 3)]
    done = reader.tacho("annotate")
    assert "the file is gone" in done.stderr and "\033" not in done.stdout


def test_an_empty_recording_has_no_functions(reader):
    Recording().save(reader.folder / "perf.data")
    assert annotate(reader) == []
    reader.tacho("annotate")


def test_a_cache_miss_beside_a_division_leads_to_the_load(anyone):
    anyone.tacho("record", "-e", "cpu-clock:u", anyone.workload("annotate_miss"))
    load = 1 + MISS.read_text().partition("/* the load */")[0].count("\n")
    [chase] = annotate(anyone, "chase")
    cause = max(chase["instructions"], key=lambda one: one.get("caused_samples", 0))
    assert (cause["file"], cause["line"]) == (str(MISS), load) and cause["caused_percent"] > 50
    assert [one["symbol"] for one in annotate(anyone, "share")] == ["chase"]
    table = anyone.tacho("annotate", "chase").stdout
    assert f"share, inlined at annotate_miss.c:{load + 1}" in table
    assert "/* the division */" in table
    assert re.search(rf"the load \*/\n +↑ a load here is the likely cause of .* on line {load + 1}",
                     anyone.tacho("report", "--source", "chase").stdout)


def test_an_inlined_function_is_found_in_compressed_debug_information(sh):
    sh.run("objcopy", "--compress-debug-sections", sh.workload("annotate_miss"), "app")
    starts = sh.run("nm", "-S", "app").stdout
    start, size = (int(word, 16) for word in re.search(r"(\w+) (\w+) . chase", starts).groups())
    listing = sh.run("objdump", "-d", f"--start-address={start}",
                     f"--stop-address={start + size}", "app").stdout
    recording = CodeRecording(sh.folder / "app")
    recording.sample_at(int(re.search(r"(\w+):\t.*\tu?div", listing).group(1), 16))
    recording.save(sh.folder / "perf.data")
    assert [one["symbol"] for one in annotate(sh, "share")] == ["chase"]
    assert "no sample has" in sh.tacho("annotate", "nowhere", status=1).stderr


def test_instructions_add_up_and_agree_with_perf(sh):
    sh.need("perf", "objdump")
    sh.run("perf", "record", "-q", "-N", "--no-bpf-event", "-e", "cpu-clock:u", "-c", "250000",
           "-o", "perf.data",
           sh.workload("annotate_miss"))
    functions = annotate(sh)
    selves = {}
    for function in functions:
        key = function["symbol"], function["dso"]
        selves[key] = selves.get(key, 0) + sum(i["self_samples"] for i in function["instructions"])
    assert selves == {(row["symbol"], row["dso"]): row["self_samples"]
                      for row in report(sh, "--no-inline")["rows"]}
    theirs = sh.run("perf", "annotate", "--stdio", "-n", "-i", "perf.data", "--no-source",
                    "chase").stdout
    [chase] = (function for function in functions if function["symbol"] == "chase")
    assert {address: one["self_samples"] for address, one in by_address(chase).items()} == {
        int(address, 16): int(count)
        for count, address in re.findall(r"^ +(\d+) +: +([0-9a-f]+): ", theirs, re.M)}


def check_against_objdump(shell, tools, path, starts):
    """Samples each start, and returns how many instructions those functions have."""
    recording = CodeRecording(path)
    for start in starts:
        recording.sample_at(start)
    recording.save(shell.folder / "perf.data")
    functions = [list(by_address(function)) for function in annotate(shell, "--no-inline")]
    assert set(starts) <= set().union(*functions)
    listing = shell.run(tools + "objdump", "-dz", "--no-show-raw-insn", path,
                        f"--start-address={min(ours[0] for ours in functions)}",
                        f"--stop-address={max(ours[-1] for ours in functions) + 16}").stdout
    theirs = [int(address, 16) for address in re.findall(r"^ *([0-9a-f]+):\t", listing, re.M)]
    for ours in functions:
        assert ours == theirs[bisect_left(theirs, ours[0]):bisect_right(theirs, ours[-1])]
    return sum(map(len, functions))


def function_starts(shell, path):
    frames = shell.run("readelf", "--debug-dump=frames,no-follow-links", path).stdout
    return sorted(int(start, 16) for start, end in re.findall(r" pc=(\w+)\.\.(\w+)", frames)
                  if start != end)


@pytest.mark.parametrize("tools, path", [(X86, "/usr/lib/x86_64-linux-gnu/libc.so.6"),
                                         (ARM64, "/usr/aarch64-linux-gnu/lib/libc.so.6")],
                         ids=["x86-64", "arm64"])
def test_instructions_start_where_objdump_says(reader, tools, path):
    """The end of libc, where x86's has its string functions for AVX-512."""
    reader.need(tools + "objdump")
    if not Path(path).exists():
        pytest.skip(f"{path} is not installed")
    assert check_against_objdump(reader, tools, path, function_starts(reader, path)[-400:]) > 10000


def test_x86_is_spelled_as_assemblers_do(reader):
    lines = ["movzbl (%rdi), %eax", "movslq %eax, %rax", "movswq 0x2(%rdi), %rcx", "cltq",
             "seta %al", "cmovge %ecx, %eax", "movsd %xmm0, (%rdi)", "lock incl (%rdi)",
             "fldt (%rdi)", "call *0x18(%rax)", "nop", "ret"]
    start = assemble(reader, X86, "work: " + "\n".join(lines))["work"]
    recording = CodeRecording(reader.folder / "app")
    recording.sample_at(start)
    recording.save(reader.folder / "perf.data")
    assert [one["text"] for one in annotate(reader)[0]["instructions"]] == lines
    [work] = annotate(reader, "-M", "intel")
    assert work["instructions"][0]["text"] == "movzx eax, byte ptr [rdi]"


def test_the_atomics_of_arm64_are_spelled_as_assemblers_do(reader):
    lines = ["ldaddal w0, w1, [x2]", "ldclrb w3, wzr, [sp]", "ldsetlh w4, w5, [x6]",
             "ldumina x7, x8, [x30]", "swpl x0, x0, [x1]", "casa w0, w1, [x2]",
             "caslb w0, w1, [x2]", "casal xzr, x29, [x2]"]
    start = assemble(reader, ARM64, ".arch armv8.1-a\nwork: " + "\n".join(lines))["work"]
    recording = CodeRecording(reader.folder / "app")
    recording.sample_at(start)
    recording.save(reader.folder / "perf.data")
    texts = [one["text"] for one in annotate(reader)[0]["instructions"]]
    assert texts[1] in (lines[1], "stclrb w3, [sp]")  # the second from Capstone 5 on
    assert texts[:1] + texts[2:] == lines[:1] + lines[2:]


def test_the_padding_that_a_signal_trampoline_claims_is_no_instruction(reader):
    found = assemble(reader, X86, "work: .byte 0\nmov $15, %rax\nlast: syscall")
    recording = CodeRecording(reader.folder / "app")
    recording.sample_at(found["last"])
    recording.save(reader.folder / "perf.data")
    assert [one["text"] for one in annotate(reader)[0]["instructions"]] == [
        ".byte 0x00", "mov $0xf, %rax", "syscall"]


def test_a_sample_shows_where_code_goes_on_after_data(reader):
    found = assemble(reader, X86, "work: jmp on\n.byte 0xb8\non: xor %eax, %eax\nnop\nnop\nret")
    recording = CodeRecording(reader.folder / "app")
    recording.sample_at(found["on"])
    recording.save(reader.folder / "perf.data")
    assert [one["text"] for one in annotate(reader)[0]["instructions"]][1:3] == [
        ".byte 0xb8", "xor %eax, %eax"]


def test_no_disassembler_is_loaded_until_it_is_needed(sh):
    for words in (["stat", "true"], ["record", "true"], ["report"]):
        loaded = sh.tacho(*words, env={"LD_DEBUG": "files"}).stderr
        assert "libelf" in loaded and not re.search("Zydis|capstone", loaded)
