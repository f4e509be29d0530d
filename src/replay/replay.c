#include "replay/replay.h"

#include "base/clock.h"
#include "base/text.h"
#include "perfdata/reader.h"
#include "replay/state.h"
#include "support/numbers.h"
#include "support/printable.h"

void note_emptiness(struct notes *notes, uint64_t samples_recorded, uint64_t samples_taken)
{
    if (!samples_recorded)
        notes_add(notes, NOTE_CAVEAT, "no-samples", "The recording has no samples.");
    else if (!samples_taken)
        notes_add(notes, NOTE_CAVEAT, "no-samples", "None of the %s samples passes the filters.",
                  format_count(samples_recorded).text);
}

void note_no_cpus(struct notes *notes)
{
    notes_add(notes, NOTE_CAVEAT, "no-cpus",
              "Samples do not say which CPU they are from; record with --sample-cpu.");
}

static void put_comment(struct bytes *out, const char *label, const char *value)
{
    if (!value)
        return;
    char *safe = printable(value, ""), *line = text_format("# %s%s\n", label, safe);
    put_bytes(out, line, strlen(line));
    free(line);
    free(safe);
}

char *replay_describe(const struct replay *replay)
{
    const struct header *header = &replay->source->header;
    struct bytes text = {0};
    put_comment(&text, "========", "");
    put_comment(&text, "hostname : ", header->host ?: replay->host);
    put_comment(&text, "os release : ", header->release);
    put_comment(&text, "arch : ", header->arch);
    put_comment(&text, "cpudesc : ", header->cpu);
    put_comment(&text, "cmdline : ", header->command ?: replay->command);
    VEC_EACH(event, &header->events)
        put_comment(&text, "event : name = ", event->name);
    struct cursor packing = header_feature(header, FEATURE_COMPRESSED);
    take_u32(&packing); /* its version */
    if (take_u32(&packing) == COMPRESSION_ZSTD)
        put_comment(&text, "compressed : Zstd, level = ", format_count(take_u32(&packing)).text);
    put_string(&text, "# ========\n#\n");
    return (char *)text.at;
}

const struct chain *replay_frames(struct replay *replay, enum walk_reach reach)
{
    const struct replayed_sample *current = &replay->current;
    if (likely(current->state <= THREAD_ON_CPU) || replay->options->waits == WAITS_AS_RECORDED)
        return walk_frames(replay->walker, &current->event->attr, &replay->sample, reach);
    return walk_user_frames(replay->walker, &current->event->attr, &replay->sample, reach);
}

uint64_t replay_next_part(const struct replay *replay, uint64_t *from)
{
    return selection_next_part(&replay->selection, from, replay->sample.origin.time);
}

uint64_t replay_passes_gate_closing(struct replay *replay, uint64_t time_ns)
{
    uint64_t closed_ns = 0;
    for (; replay->moves_passed < replay->gate_moves.len; replay->moves_passed++) {
        struct recorded_gate_move move = replay->gate_moves.at[replay->moves_passed];
        if (move.time_ns > time_ns)
            break;
        closed_ns = closed_ns || move.opens ? closed_ns : move.time_ns;
        replay->opened_ns = move.opens ? move.time_ns : 0;
    }
    return closed_ns;
}

uint64_t replay_watched_since(const struct replay *replay)
{
    return replay->opened_ns ? MAX(replay->opened_ns, replay->span.start) : 0;
}

const struct wait_reader *replay_waits(const struct replay *replay)
{
    return &replay->waits;
}

void replay_watch_calls(struct replay *replay,
                        void (*on_call)(void *context, const struct region_call *call),
                        void *context)
{
    replay->regions.on_call = on_call;
    replay->regions.context = context;
    replay->regions.tells_unclosed = true;
}

struct replay_summary replay_summary(const struct replay *replay)
{
    const struct header *header = &replay->source->header;
    uint64_t first = MIN(replay->first_sample, replay->last_sample);
    return (struct replay_summary){
        .name = replay->source->name,
        .host = replay->host ?: header->host,
        .command = replay->command ?: header->command,
        .cpu = header->cpu,
        .rank = replay->rank,
        .ranks = replay->ranks,
        .first_sample = first,
        .last_sample = replay->last_sample,
        .span = replay->span.start < replay->span.end
                    ? replay->span
                    : (struct extra_span){first, replay->last_sample},
        .samples = replay->samples_seen,
        .lost = losses_total(&replay->losses),
        .is_window = replay->is_window,
    };
}

const struct named_thread *replay_thread(const struct replay *replay, uint32_t number)
{
    return tasks_thread(&replay->tasks, number);
}

const struct interner *replay_threads(const struct replay *replay)
{
    return &replay->tasks.threads;
}

uint32_t replay_thread_number(struct replay *replay, uint32_t pid, uint32_t tid)
{
    return tasks_number(&replay->tasks, pid, tid);
}

bool replay_unsampled(struct replay *replay, struct extra_unsampled *unsampled, uint32_t *thread,
                      uint32_t *region)
{
    const struct filter *filter = &replay->options->filter;
    *unsampled = replay->unsampled;
    VEC_EACH(role, &replay->waits.roles) /* it has come by thread */
        if (role->state == THREAD_ON_CPU && role->is_stretch &&
            replay->options->waits != WAITS_AS_RECORDED)
            return false;
    if (!unsampled->samples || unsampled->event >= replay->source->header.events.len ||
        filter_looks_at_code(filter) || filter_looks_at_origin(filter))
        return false;
    const struct perf_event_attr *attr = &replay->source->header.events.at[unsampled->event].attr;
    if (replay->options->waits == WAITS_IN_WALL_TIME && attr->type == PERF_TYPE_HARDWARE &&
        replay->waits.roles.at[unsampled->event].state)
        unsampled->period = unsampled->samples * (NS_PER_S / attr->sample_freq);
    tasks_rename(&replay->tasks, NO_ID, UNSAMPLED_NAME);
    *thread = tasks_number(&replay->tasks, NO_ID, NO_ID);
    *region = replay->regions.paths.items.len ? regions_unsampled_path(&replay->regions, NO_REGION)
                                              : NO_REGION;
    return true;
}

const struct header *replay_header(const struct replay *replay)
{
    return &replay->source->header;
}

const struct filter *replay_filter(const struct replay *replay)
{
    return &replay->options->filter;
}

const struct regions *replay_regions(const struct replay *replay)
{
    return &replay->regions;
}

struct binaries *replay_binaries(const struct replay *replay)
{
    return replay->binaries;
}

struct spaces *replay_spaces(const struct replay *replay)
{
    return replay->spaces;
}

const struct interner *replay_locations(const struct replay *replay)
{
    return walker_locations(replay->walker);
}

struct notes *replay_notes(struct replay *replay)
{
    return &replay->notes;
}

double replay_progress(const struct replay *replay)
{
    return replay->source->progress ? replay->source->progress(replay->source) : -1;
}

bool replay_names_come_last(const struct replay *replay)
{
    return replay->source->is_pipe && replay->command;
}

static struct replay *replay_new(struct record_source *source, const struct replay_options *options)
{
    struct replay *replay = NEW(struct replay);
    replay->options = options;
    replay->source = source;
    replay->rank = replay->ranks = NO_RANK;
    replay->first_sample = UINT64_MAX;
    replay->current.sample = &replay->sample;
    return replay;
}

int replay_open_source(struct replay **opened, struct record_source *source,
                       const struct replay_options *options, struct tacho_error *error)
{
    struct replay *replay = *opened = replay_new(source, options);
    return selection_start(&replay->selection, &options->filter, source, &replay->notes, error);
}

static struct reader_options reading_for(const struct replay_options *options)
{
    return (struct reader_options){.force = options->force,
                                   .rewindable = survey_is_needed(&options->filter)};
}

static int open_on_reader(struct replay **opened, struct record_source *source, int status,
                          const struct replay_options *options, struct tacho_error *error)
{
    if (status == 0)
        return replay_open_source(opened, source, options, error);
    *opened = replay_new(source, options);
    return status;
}

int replay_open(struct replay **opened, const char *path, const struct replay_options *options,
                struct tacho_error *error)
{
    struct record_source *source;
    struct reader_options reading = reading_for(options);
    int status = reader_open(&source, path, &reading, error);
    return open_on_reader(opened, source, status, options, error);
}

int replay_open_input(struct replay **opened, struct input input,
                      const struct replay_options *options, struct tacho_error *error)
{
    struct record_source *source;
    struct reader_options reading = reading_for(options);
    int status = reader_start(&source, input, &reading, error);
    return open_on_reader(opened, source, status, options, error);
}

int replay_open_windows(struct replay **opened, const struct run_files *run,
                        const struct replay_options *options, struct tacho_error *error)
{
    struct record_source *source;
    struct reader_options reading = reading_for(options);
    int status = joined_open(&source, run, &reading, error);
    return open_on_reader(opened, source, status, options, error);
}

struct binaries *replay_close_keeping_binaries(struct replay *replay)
{
    struct binaries *binaries = replay->binaries;
    walker_free(replay->walker);
    spaces_free(replay->spaces);
    listed_files_free(&replay->listed_files);
    regions_free(&replay->regions);
    tasks_free(&replay->tasks);
    selection_free(&replay->selection);
    wait_reader_free(&replay->waits);
    replay->source->close(replay->source);
    notes_free(&replay->notes);
    map_free(&replay->last_counts);
    VEC_FREE(&replay->gate_moves);
    free(replay->host);
    free(replay->command);
    free(replay);
    return binaries;
}

void replay_close(struct replay *replay)
{
    binaries_free(replay_close_keeping_binaries(replay));
}
