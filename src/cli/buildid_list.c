#include <sys/stat.h>

#include "cli/complain.h"
#include "cli/reading_options.h"
#include "replay/build_ids.h"
#include "support/printable.h"
#include "symbol/elf_file.h"

struct buildid_list_settings {
    const char *input;
    bool with_hits, of_kernel;
    struct replay_options replay;
};

static int print_alone(struct build_id id, const char *whose)
{
    if (id.size) {
        puts(build_id_format(&id).text);
        return 0;
    }
    struct tacho_error error;
    error_describe(&error, -ENODATA, "%s has no build id", whose);
    return complain(&error, EXIT_BAD_INPUT);
}

static int list_recording(const struct buildid_list_settings *s, const char *path)
{
    struct replay *replay;
    struct build_ids ids = {0};
    struct tacho_error error;
    int status = replay_open(&replay, path, &s->replay, &error);
    if (status == 0 && !s->with_hits)
        build_ids_of_table(&ids, replay_header(replay));
    if (status == 0 && !ids.list.len) /* a pipe has no table */
        status = build_ids_of_samples(&ids, replay, WALK_SAMPLED_FRAME, &error);
    VEC_EACH(binary, &ids.list) {
        char *safe = printable(binary->path, "");
        printf("%-*s %s\n", 2 * BUILD_ID_MAX, build_id_format(&binary->id).text, safe);
        free(safe);
    }
    build_ids_free(&ids);
    replay_close(replay);
    return status < 0 ? complain(&error, EXIT_BAD_INPUT) : 0;
}

static int run_buildid_list(void *data, char **words)
{
    struct buildid_list_settings *s = data;
    if (words[0] && (words[1] || s->input))
        return complain_usage("buildid-list reads one file at a time");
    if (s->of_kernel)
        return print_alone(build_id_of_kernel(NULL), "the running kernel");
    const char *path = words[0] ?: s->input ?: default_input();
    struct stat status;
    struct elf_file *file;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) || elf_file_open(&file, path) < 0)
        return list_recording(s, path);
    struct build_id id = file->build_id;
    elf_file_close(file);
    return print_alone(id, path);
}

#define AT(member) offsetof(struct buildid_list_settings, member)

static const struct cli_option options[] = {
    {'i', "input", "FILE", parse_only_text, AT(input),
     "a recording, - for the standard input, or a binary (default: perf.data)"},
    {'H', "with-hits", NULL, parse_switch, AT(with_hits), "only the binaries that samples fell in"},
    {'k', "kernel", NULL, parse_switch, AT(of_kernel), "only the id of the running kernel"},
    {'f', "force", NULL, parse_switch, AT(replay.force),
     "pass over damage in a recording's header"},
    {'v', "verbose", NULL, parse_nothing, 0, NULL},
    {0},
};

static const struct refused_option refused[] = {
    {'m', "kernel-maps", "-k gives the kernel's id, and a recording lists its sampled modules."},
    {0},
};

const struct command buildid_list_command = {
    .name = "buildid-list",
    .summary = "list the build ids of a recording's binaries",
    .usage = "[OPTION...] [FILE]",
    .description = "Prints a build id and a path on each line, in the layout of perf buildid-list. "
                   "Of a binary, it prints the id alone.",
    .examples = "tacho buildid-list\nSee which builds perf.data was recorded with.",
    .groups = (const struct option_group[]){{"Options", options, 0, refused}, {0}},
    .settings_size = sizeof(struct buildid_list_settings),
    .run = run_buildid_list,
};
