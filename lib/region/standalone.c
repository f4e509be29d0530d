#include "region/standalone.h"

#include <string.h>
#include <unistd.h>

#include "region/family.h"
#include "region/guest.h"
#include "region/leaders.h"
#include "region/result_file.h"
#include "region/result_json.h"
#include "region/thread.h"

#define DEFAULT_EVENTS "task-clock,page-faults,cycles,instructions"
#define DEFAULT_OUTPUT "tacho.json"

static struct {
    struct family family;
    pid_t process;           /* not a forked child of it */
    char *path, *refuges[2]; /* for a result that cannot be written to `path` */
    struct standalone_result result;
    uint64_t job_start_ns, started_ns, gate_started_ns;
    struct counter_set *set;
    struct tacho_error failure; /* why there is no set */
    bool has_totals;
} run;

static const char *setting(const char *variable)
{
    const char *value = secure_getenv(variable);
    return value && *value ? value : NULL;
}

/* Absolute, since the program may change its folder. */
static char *output_path(const char *pattern)
{
    char *path = rank_expand_path(&run.result.rank, pattern), *absolute;
    char *folder = path && *path != '/' ? getcwd(NULL, 0) : NULL;
    if (folder && asprintf(&absolute, "%s/%s", folder, path) >= 0) {
        free(path);
        path = absolute;
    }
    free(folder);
    return path;
}

static char *refuge_in(const char *folder)
{
    char *absolute = realpath(folder, NULL), *path;
    if (!absolute || asprintf(&path, "%s/tacho-%d.json", absolute, run.process) < 0)
        path = NULL;
    free(absolute);
    return path;
}

/* At the start, since programs overwrite their arguments. */
static void remember_command(void)
{
    FILE *words = fopen("/proc/self/cmdline", "re");
    if (!words)
        return;
    char *command = NULL;
    size_t capacity;
    ssize_t size = getdelim(&command, &capacity, EOF, words);
    fclose(words);
    run.result.command = command;
    run.result.command_size = size > 0 ? (size_t)size : 0;
}

static void open_events(const char *events)
{
    struct event_site site = guest_site();
    site.inherit = true;
    struct counter_set_options options = {.sites = &site, .site_count = 1};
    counter_set_open_text(&run.set, events, &options, &run.failure);
}

static void note_events(struct region_snapshot *snapshot)
{
    if (!run.set) {
        region_snapshot_note(snapshot, NOTE_INCOMPLETE, "no-events", "",
                             "No events were counted. TACHO_EVENTS: %s%s%s", run.failure.message,
                             *run.failure.remedy ? "\n" : "", run.failure.remedy);
        return;
    }
    const struct note *note;
    for (size_t i = 0; (note = counter_set_note(run.set, i)); i++)
        region_snapshot_note(snapshot, note->weight, note->key, note->subject, "%s", note->text);
    for (size_t i = 0; i < counter_set_size(run.set); i++) {
        const struct counter_info *event = counter_set_info(run.set, i);
        if (event->failure)
            region_snapshot_note(snapshot, NOTE_INCOMPLETE, "cannot-count", event->name,
                                 "%s: %s. %s", event->name, event->failure->message,
                                 event->failure->remedy);
    }
    if (!run.has_totals)
        region_snapshot_note(
            snapshot, NOTE_INCOMPLETE, "no-totals", "",
            "There are no totals for the whole program: with more events than counters, "
            "they would take turns from the regions.");
}

static struct tacho_reading *read_totals(struct arena *arena, uint64_t measured_ns)
{
    size_t count = run.has_totals ? counter_set_size(run.set) : 0;
    struct tacho_reading *totals = count ? arena_allocate(arena, count * sizeof *totals) : NULL;
    if (!totals)
        return NULL;
    counter_set_read(run.set, totals);
    for (size_t i = 0; i < count; i++)
        if (counter_set_info(run.set, i)->tool == TOOL_DURATION_TIME) {
            totals[i].raw = totals[i].enabled_ns = totals[i].running_ns = measured_ns;
            reading_settle(&totals[i]);
        }
    return totals;
}

static int write_to(const char *path, struct standalone_result result,
                    struct region_snapshot *snapshot)
{
    struct result_file file;
    int code = path ? result_file_open(&file, path, run.job_start_ns) : -ENOMEM;
    if (code < 0)
        return code;
    if (file.displaces)
        region_snapshot_note(snapshot, NOTE_INCOMPLETE, "other-processes", "",
                             "Other processes wrote here first. Their results were moved to "
                             "%s.1 and so on. Put %%p in TACHO_OUTPUT to name each its own.",
                             basename(path));
    result.snapshot = snapshot;
    standalone_result_write(&result, file.stream);
    return result_file_close(&file);
}

/* The library never prints, so the result itself has to tell why it is not where it should be. */
static void write_somewhere(struct standalone_result result, struct region_snapshot *snapshot)
{
    int code = write_to(run.path, result, snapshot);
    if (code < 0)
        region_snapshot_note(snapshot, NOTE_CAVEAT, "output-elsewhere", "",
                             "This result was meant for %s, which could not be written: %s.",
                             run.path, strerror(-code));
    for (size_t i = 0; code < 0 && i < COUNT_OF(run.refuges); i++)
        code = write_to(run.refuges[i], result, snapshot);
}

static void write_result(int exit_status, void *context UNUSED)
{
    thread_before_exit();
    if (getpid() != run.process || !family_leave(&run.family))
        return;
    struct standalone_result result = run.result;
    uint64_t gate = LOAD(run.family.memory.header->gate);
    result.exit_status = exit_status & 0xff;
    result.gated = gate != 0;
    result.measured_ns = gate_clock(gate) - run.gate_started_ns;
    result.elapsed_ns = result.gated ? clock_now_ns() - run.started_ns : result.measured_ns;
    result.set = run.set;
    struct arena arena = {0};
    struct tacho_reading *totals = read_totals(&arena, result.measured_ns);
    result.totals = totals;

    struct region_snapshot snapshot;
    if (region_snapshot_take(&snapshot, &run.family.memory, run.set) == 0) {
        for (size_t i = 0; totals && i < counter_set_size(run.set); i++)
            region_snapshot_make_up(&snapshot, 0, i, &totals[i]);
        note_events(&snapshot);
        write_somewhere(result, &snapshot);
    }
    region_snapshot_free(&snapshot);
    arena_free(&arena);
}

const struct region_memory *standalone_start(void)
{
    const char *events = setting("TACHO_EVENTS"), *output = setting("TACHO_OUTPUT");
    if (!events && !output)
        return NULL;
    run.result.rank = rank_from_environment();
    run.path = output_path(output ? output : DEFAULT_OUTPUT);
    if (!run.path)
        return NULL;
    run.process = getpid();
    run.refuges[0] = refuge_in(".");
    run.refuges[1] = refuge_in(setting("TMPDIR") ?: "/tmp");
    run.job_start_ns = result_file_job_start(output ? "TACHO_OUTPUT" : "TACHO_EVENTS");
    remember_command();
    events = events ?: DEFAULT_EVENTS;
    open_events(events);
    if (family_join(&run.family, run.path, events, run.set) < 0)
        return NULL;
    run.has_totals =
        run.set && (counter_set_fits_at_once(run.set) || run.family.memory.regions_come_first);
    if (run.has_totals)
        counter_set_switch(run.set, true);
    on_exit(write_result, NULL);
    run.started_ns = clock_now_ns();
    uint64_t gate = LOAD(run.family.memory.header->gate);
    run.gate_started_ns = gate ? gate_clock(gate) : run.started_ns;
    return &run.family.memory;
}

int standalone_start_unsaved(const struct region_memory **memory, const char *events,
                             struct tacho_error *error)
{
    open_events(events);
    if (!run.set)
        return error ? (*error = run.failure).code : run.failure.code;
    int result =
        counter_set_size(run.set) > REGION_EVENTS_MAX
            ? fail_with(error, -E2BIG, "regions count at most %d events", REGION_EVENTS_MAX)
            : 0;
    if (result == 0 && (result = memory_map(&run.family.memory, -1, REGION_MEMORY_SIZE)) < 0)
        result = fail_system(error, result, "cannot map the memory for regions");
    if (result < 0) {
        counter_set_close(run.set);
        run.set = NULL;
        return result;
    }
    memory_prepare(&run.family.memory, MODE_COUNT, run.set, false);
    *memory = &run.family.memory;
    return 0;
}

const struct tacho_error *standalone_failure(size_t event)
{
    return run.set && event < counter_set_size(run.set) ? counter_set_info(run.set, event)->failure
                                                        : NULL;
}

int standalone_switch(bool open)
{
    leaders_move_gate(&run.family.memory, open, gettid());
    return run.has_totals ? counter_set_switch(run.set, open) : 0;
}
