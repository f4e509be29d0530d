/* Says why code has no name, and what would give it one. */
#include "symbol/binary_state.h"
#include "symbol/jit_state.h"

struct excuse {
    const char *cause, *remedy;
};

#define GIVE_SYMFS "Give --symfs a folder that holds the recorded file under its full path."
#define GIVE_KALLSYMS "Give --kallsyms a copy of the recorded machine's /proc/kallsyms."

static const struct excuse lacks[] = {
    [LACK_NOTHING] = {NULL, ""},
    [LACK_NO_SYMBOL] = {"no symbol covers some of its code", ""},
    [LACK_STRIPPED] = {"it is stripped", "Install the debug symbols, or set DEBUGINFOD_URLS."},
    [LACK_JIT_MAP] = {"it is generated code with no /tmp/perf-PID.map",
                      "Have the runtime write one, or a jitdump file."},
    [LACK_UNTRUSTED_JIT_FILE] = {"its /tmp/perf-PID.map or jitdump file is a link or belongs to "
                                 "another user",
                                 "If you trust it, replace it with a copy of your own."},
    [LACK_HUGE_JIT_MAP] = {"its /tmp/perf-PID.map is over the limit of 1 GiB", ""},
    [LACK_OTHER_KERNEL] = {"it is not the kernel that runs here", GIVE_KALLSYMS},
    [LACK_HIDDEN_KERNEL] = {"kallsyms hides its addresses from this user",
                            "Run as root, or lower the sysctl kernel.kptr_restrict."},
    [LACK_KALLSYMS] = {"no function could be read from kallsyms", GIVE_KALLSYMS},
};

static const struct excuse file_failures[] = {
    [IMAGE_MISSING] = {"the file is not on this machine", GIVE_SYMFS},
    [IMAGE_DENIED] = {"this user may not read the file", GIVE_SYMFS},
    [IMAGE_NOT_ELF] = {"it is not an ELF file", ""},
    [IMAGE_OTHER_BUILD] = {"the file here is not the build that was recorded", GIVE_SYMFS},
    [IMAGE_OVERWRITTEN] = {"the file was overwritten during the recording", GIVE_SYMFS},
};

/* A JVM's map is a snapshot, so a new one also names what was compiled since. */
static const char *jvm_remedy(struct binary *binary)
{
    char *text =
        text_format("If the JVM is still running, run `jcmd %u Compiler.perfmap` and report "
                    "again. Otherwise start it with `-XX:+UnlockDiagnosticVMOptions "
                    "-XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer`.",
                    binary->jit->pid);
    const char *kept = binary_keep_text(binary, text);
    free(text);
    return kept;
}

static struct excuse excuse_of(struct binary *binary)
{
    enum jit_runtime runtime = binary->jit ? binary->jit->runtime : RUNTIME_UNKNOWN;
    if (runtime == RUNTIME_JVM && (binary->lack == LACK_JIT_MAP || binary->lack == LACK_NO_SYMBOL))
        return (struct excuse){lacks[binary->lack].cause, jvm_remedy(binary)};
    if (runtime == RUNTIME_NODE && binary->lack == LACK_JIT_MAP)
        return (struct excuse){lacks[binary->lack].cause,
                               "Give node `--perf-basic-prof "
                               "--interpreted-frames-native-stack`, directly or in NODE_OPTIONS."};
    if (binary->image.is_vdso && binary->lack == LACK_FILE)
        return (struct excuse){"it belongs to another kernel", ""};
    if (binary->image.is_vdso && binary->lack == LACK_STRIPPED)
        return (struct excuse){"the kernel keeps no names for its inner functions", ""};
    return binary->lack == LACK_FILE ? file_failures[binary->image.failure] : lacks[binary->lack];
}

const char *binary_lack(struct binary *binary, const char **remedy)
{
    binary_lock(binary);
    struct excuse excuse = excuse_of(binary);
    binary_unlock(binary);
    if (remedy)
        *remedy = excuse.remedy;
    return excuse.cause;
}
