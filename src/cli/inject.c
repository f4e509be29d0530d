#include "inject/inject.h"

#include <unistd.h>

#include "cli/complain.h"
#include "cli/reading_options.h"

struct inject_settings {
    const char *input, *output;
    struct inject_options inject;
    enum verbosity verbosity;
};

static int run_inject(void *data, char **words)
{
    struct inject_settings *s = data;
    if (words[0] && (words[1] || s->input))
        return complain_usage("inject reads one recording at a time");
    const char *input = words[0] ?: s->input ?: isatty(STDIN_FILENO) ? DEFAULT_RECORDING : "-";
    struct destination destination;
    struct notes notes = {0};
    struct tacho_error error;
    int status = destination_find(&destination, s->output ?: "-", &error)
                     ?: inject(input, &destination, &s->inject, &notes, &error);
    if (status == 0 && destination.is_elsewhere)
        notes_add(&notes, NOTE_INCOMPLETE, "elsewhere", "The copy is %s.", destination.name);
    struct terminal errors = terminal_of(stderr);
    if (status == 0)
        terminal_notes(&errors, "", &notes, s->verbosity);
    notes_free(&notes);
    destination_close(&destination);
    return status < 0 ? complain_of_output(&error, EXIT_BAD_INPUT) : 0;
}

#define AT(member) offsetof(struct inject_settings, member)

static const struct cli_option options[] = {
    {'i', "input", "FILE", parse_only_text, AT(input),
     "the recording (default: the standard input, or at a terminal perf.data)"},
    {'o', "output", "FILE", parse_text, AT(output),
     "the copy (default: the standard output); an earlier file is kept as FILE.old"},
    {'j', "jit", NULL, parse_switch, AT(inject.jit),
     "make a jitted-PID-N.so beside each jitdump file for each piece of its code, and map them"},
    {'b', "build-ids", NULL, parse_switch, AT(inject.build_ids),
     "add the build ids of the binaries that samples reach"},
    {0, "buildid-all", NULL, parse_switch, AT(inject.all_build_ids),
     "add those of all the binaries that were mapped"},
    {'f', "force", NULL, parse_switch, AT(inject.force),
     "pass over damage in a recording's header"},
    {'v', "verbose", NULL, parse_verbose, AT(verbosity), NULL},
    {0},
};

#define NO_TRACES "tacho does not decode processor traces."
#define NO_GUESTS "Record inside the guest."
#define NO_KERNEL "A copy needs no kernel symbols; give --kallsyms to tacho report."

static const struct refused_option refused[] = {
    {'s', "sched-stat", "tacho record --off-cpu records where threads wait, and for how long."},
    {'B', "mmap2-buildids", "Use -b."},
    {0, "mmap2-buildid-all", "Use --buildid-all."},
    {0, "known-build-ids", "Use -b where the binaries are."},
    {'k', "vmlinux", NO_KERNEL},
    {0, "ignore-vmlinux", NO_KERNEL},
    {0, "kallsyms", NO_KERNEL},
    {0, "itrace", NO_TRACES},
    {0, "strip", NO_TRACES},
    {0, "vm-time-correlation", NO_TRACES},
    {0, "guest-data", NO_GUESTS},
    {0, "guestmount", NO_GUESTS},
    {0},
};

const struct command inject_command = {
    .name = "inject",
    .summary = "copy a recording, adding what other tools need to name its code",
    .usage = "[OPTION...] [FILE]",
    .description =
        "Writes an uncompressed copy of a recording, as a file or as a pipe. tacho's reports need "
        "no such step. Other viewers need --jit for the names of generated code, and annotate for "
        "its instructions.",
    .examples = "tacho inject --jit -i perf.data -o jit.data\n"
                "Make generated code readable by perf and its viewers.",
    .groups = (const struct option_group[]){{"Options", options, 0, refused}, {0}},
    .settings_size = sizeof(struct inject_settings),
    .run = run_inject,
};
