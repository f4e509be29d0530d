#include "cli/persona.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>

#include "base/macros.h"
#include "base/text.h"
#include "support/exit_status.h"

enum { PERF_NO_COMMAND = 1, PERF_USAGE = 129, PERF_FAILED = 255 };

static const struct preset perf_presets[] = {
    {"stat", "perf-text", NULL},
    {"stat", "keep-going", NULL},
    {"stat", "otherwise-all-cpus", NULL},
    {"stat", "prctl", "off"},
    {"stat report", "perf-text", NULL},

    {"record", "perf-text", NULL},
    {"record", "stacks-on-request", NULL},
    {"record", "otherwise-freq", "4000"},
    {"record", "compression-level", "0"},
    {"record", "otherwise-all-cpus", NULL},
    {"record", "prctl", "off"},

    {"report", "perf-text", NULL},
    {"report", "no-inline", NULL},
    {"script", "cpu-on-request", NULL},
    {"list", "perf-text", NULL},
    {0},
};

static int tacho_failure_status(int status)
{
    return status;
}

static int perf_failure_status(int status)
{
    return status == EXIT_USAGE ? PERF_USAGE : status == EXIT_BUDGET_BROKEN ? status : PERF_FAILED;
}

static void print_tacho_version(char **words UNUSED)
{
    puts("tacho " TACHO_VERSION_TEXT);
}

/* The number is that of the perf whose text is followed. Clients choose their options by the rest,
 * so a feature is on only if what they would then ask for works. */
static void print_perf_version(char **words)
{
    static const struct {
        const char *name, *macro;
        bool is_on;
    } features[] = {
        {"dwarf", "DWARF_SUPPORT", true},
        {"dwarf_getlocations", "DWARF_GETLOCATIONS_SUPPORT", false},
        {"syscall_table", "SYSCALL_TABLE_SUPPORT", true},
        {"libbfd", "LIBBFD_SUPPORT", false},
        {"debuginfod", "DEBUGINFOD_SUPPORT", true},
        {"libelf", "LIBELF_SUPPORT", true},
        {"libnuma", "LIBNUMA_SUPPORT", false},
        {"libperl", "LIBPERL_SUPPORT", false},
        {"libpython", "LIBPYTHON_SUPPORT", false},
        {"libslang", "SLANG_SUPPORT", false},
        {"libcrypto", "LIBCRYPTO_SUPPORT", false},
        {"libunwind", "LIBUNWIND_SUPPORT", false},
        {"libdw-dwarf-unwind", "DWARF_SUPPORT", true},
        {"libcapstone", "LIBCAPSTONE_SUPPORT", true},
        {"zlib", "ZLIB_SUPPORT", true},
        {"lzma", "LZMA_SUPPORT", true},
        {"get_cpuid", "AUXTRACE_SUPPORT", false},
        {"bpf", "LIBBPF_SUPPORT", false},
        {"aio", "AIO_SUPPORT", true},
        {"zstd", "ZSTD_SUPPORT", true},
        {"libpfm4", "LIBPFM", true},
        {"libtraceevent", "LIBTRACEEVENT", true},
        {"bpf_skeletons", "BPF_SKEL", false},
    };
    puts("perf version 6.1.0-tacho-" TACHO_VERSION_TEXT);
    bool is_long =
        text_equal(words[0], "-vv") || (words[1] && text_equal(words[1], "--build-options"));
    for (size_t i = 0; is_long && i < COUNT_OF(features); i++)
        printf("%22s: [ %s ]  # HAVE_%s\n", features[i].name, features[i].is_on ? "on " : "OFF",
               features[i].macro);
}

/* A shell shows the same status either way, but other parents tell Ctrl-C from failure by it. */
static void die_of_interruption(int status)
{
    int number = status - EXIT_SIGNAL_BASE;
    if (number != SIGINT && number != SIGTERM)
        return;
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    raise(number);
}

const struct persona *persona(void)
{
    static const struct preset none[] = {{0}};
    static const struct persona tacho = {
        .presets = none,
        .no_command_status = EXIT_USAGE,
        .failure_status = tacho_failure_status,
        .print_version = print_tacho_version,
    };
    static const struct persona perf = {
        .presets = perf_presets,
        .no_command_status = PERF_NO_COMMAND,
        .failure_status = perf_failure_status,
        .prefers_pipe = true,
        .print_version = print_perf_version,
        .end = die_of_interruption,
    };
    return text_equal(program_invocation_short_name, "perf") ? &perf : &tacho;
}
