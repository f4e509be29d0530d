/* A recording, from its bytes to each kind of report. */
#include "fuzz.h"
#include "output/profile/firefox.h"
#include "output/profile/folded.h"
#include "output/profile/html.h"
#include "output/profile/pprof.h"
#include "output/profile/ranking_table.h"
#include "output/profile/report_data.h"
#include "output/profile/script.h"
#include "output/profile/svg.h"
#include "output/profile/tree_table.h"
#include "profile/load.h"

/* No path in an input is to lead to a file of this machine. */
static const struct replay_options replaying = {
    .symfs = "/nonexistent",
    .kallsyms = "/dev/null",
    .force = true,
};

static void write_reports(const struct profile *profile, FILE *sink)
{
    struct terminal terminal = {.stream = sink, .columns = 80};
    struct view_options view = {0};
    uint32_t event = profile_main_event(profile);
    struct ranking ranking;
    struct sort_keys keys = {{SORT_COMM, SORT_REGION, SORT_SYMBOL}, .len = 3};
    ranking_start(&ranking, profile, &keys);
    VEC_EACH(tally, &profile->tallies)
        ranking_add(&ranking, tally, profile->stacks.at[tally->stack]);
    ranking_finish(&ranking, false);
    ranking_print(&ranking, PROFILE_NONE, &view, &terminal);
    ranking_write_json(sink, &ranking, PROFILE_NONE, &view);
    ranking_free(&ranking);
    tree_print(profile, &(struct tree_options){.event = event}, &view, &terminal);
    folded_write(sink, profile, event, &view);
}

static void write_exports(const struct profile *profile, FILE *sink)
{
    uint32_t event = profile_main_event(profile);
    html_write(sink, profile, event);
    svg_write(sink, profile, event);
    pprof_write(sink, profile, event);
    firefox_write(sink, profile, event);
}

static void write_script(const char *path, FILE *sink)
{
    /* Tracepoint formats are for libtraceevent to parse, in a child process. */
    struct script_options options = {.header = true};
    script_fields_parse(&options.fields, "-trace", NULL);
    struct replay *replay;
    if (replay_open(&replay, path, &replaying, NULL) == 0)
        script_write(sink, replay, &options, NULL);
    replay_close(replay);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static FILE *sink;
    sink = sink ?: fopen("/dev/null", "w");
    const char *path = fuzz_file(data, size);
    struct load_options options = {.replay = replaying,
                                   .profile = {.cpus = true, .timeline = true}};
    options.profile.waits = (enum wait_reading)(size / 8 % 3);
    options.profile.follows_wakers = size % 7 == 0;
    options.replay.filter.slowest = size % 3 ? 0 : 50;
    struct profile profile;
    struct tacho_error error;
    /* A window that is named twice is joined with itself. */
    if (profile_load(&profile, (const char *[]){path, path}, size % 4 == 2 ? 2 : 1, &options,
                     &error) == 0)
        (size % 5 ? write_reports : write_exports)(&profile, sink);
    profile_free(&profile);
    if (size % 3 == 1)
        write_script(path, sink);
    return 0;
}
