#include "replay/replay.h"

#include <sys/utsname.h>

#include "base/clock.h"
#include "base/text.h"
#include "perfdata/reader.h"
#include "replay/carried.h"
#include "replay/losses.h"
#include "replay/selection.h"
#include "support/numbers.h"
#include "support/printable.h"
#include "symbol/follow.h"

enum { CARRIED_NOTES_MAX = 100 };

struct replay {
    const struct replay_options *options;
    struct record_source *source;
    struct selection selection;
    struct wait_reader waits;
    struct tasks tasks;
    struct regions regions;
    struct listed_files listed_files;

    /* These three come together. */
    struct binaries *binaries;
    struct spaces *spaces;
    struct walker *walker;

    char *host, *command; /* from tacho's own start record, or NULL */
    uint32_t rank, ranks;
    bool marks_chains, is_unfinished;
    struct notes notes;
    struct losses losses;
    struct extra_unsampled unsampled;
    struct extra_span span;
    VEC(uint64_t) gate_closings;
    size_t closings_passed;

    uint64_t now, first_sample, last_sample, samples_seen;

    struct sample sample;
    struct replayed_sample current;
    bool is_taken;
    uint64_t next_counter;
    struct map last_counts;
};

static void take_extra(void *context, struct extra *extra);

static bool is_same_kernel(const struct header *header)
{
    struct utsname here;
    return !header->release || (uname(&here) == 0 && text_equal(header->release, here.release));
}

static void carry_names_of(void *binaries, const void *record)
{
    struct extra extra;
    if (extra_decode(record, &extra, NULL) < 0)
        return;
    if (extra.kind == EXTRA_FUNCTIONS)
        carry_functions(binaries, &extra.functions);
    else if (extra.kind == EXTRA_SOURCE)
        carry_source(binaries, &extra.functions);
    else if (extra.kind == EXTRA_JIT_CODE)
        carry_jit_code(binaries, &extra.functions);
}

/* Put off until the first record that needs them, by when a pipe has given its features too. */
static void make_binaries(struct replay *replay)
{
    if (replay->binaries)
        return;
    const struct header *header = &replay->source->header;
    replay->binaries = binaries_new(&(struct binaries_options){
        .same_kernel = is_same_kernel(header),
        .names_as_perf = replay->options->names_as_perf,
        .symfs = replay->options->symfs,
        .kallsyms = replay->options->kallsyms,
    });
    replay->spaces = spaces_new(replay->binaries);
    replay->walker =
        walker_new(replay->spaces, header->arch ? arch_named(header->arch) : ARCH_HOST);
    walker_expect_marks(replay->walker, replay->marks_chains);
    walker_fold_interpreters(replay->walker, !replay->options->shows_interpreter);
    carry_build_ids(replay->binaries, header_feature(header, FEATURE_BUILD_ID));
    if (!replay->source->is_pipe) {
        listed_files_read(&replay->listed_files, header_feature(header, FEATURE_SIMPLEPERF_FILE),
                          false);
        listed_files_read(&replay->listed_files, header_feature(header, FEATURE_SIMPLEPERF_FILE2),
                          true);
    }
    if (replay->options->names_first && replay_names_come_last(replay) &&
        replay->source->look_ahead)
        replay->source->look_ahead(replay->source, carry_names_of, replay->binaries);
    struct cursor extras = header_feature(header, FEATURE_TACHO);
    struct tacho_error error;
    if (extras.left && extras_section_visit(extras, take_extra, replay, &error) < 0)
        notes_add_error(&replay->notes, NOTE_INCOMPLETE, "lost-extras",
                        "Some of the recording's symbols and notes are lost", &error);
}

static void take_start(struct replay *replay, const struct extra_start *start)
{
    free(replay->host);
    free(replay->command);
    replay->host = text_copy(start->host);
    replay->command = text_copy(start->command);
    replay->rank = start->rank;
    replay->ranks = start->ranks;
    replay->marks_chains = start->marks_chains;
    if (replay->walker)
        walker_expect_marks(replay->walker, replay->marks_chains);
    replay->is_unfinished = true;
}

static void take_extra(void *context, struct extra *extra)
{
    struct replay *replay = context;
    switch (extra->kind) {
    case EXTRA_START:
        take_start(replay, &extra->start);
        break;
    case EXTRA_END:
        replay->is_unfinished = false;
        break;
    case EXTRA_NOTE:
        if (replay->notes.list.len < CARRIED_NOTES_MAX)
            notes_add_copy(&replay->notes, &extra->note);
        break;
    case EXTRA_UNSAMPLED:
        replay->unsampled = extra->unsampled;
        break;
    case EXTRA_SPAN:
        replay->span = extra->span;
        break;
    case EXTRA_GATE_CLOSED:
        VEC_PUSH(&replay->gate_closings, extra->gate_closed_ns);
        break;
    case EXTRA_SOURCE:
        make_binaries(replay);
        carry_source(replay->binaries, &extra->functions);
        break;
    case EXTRA_FUNCTIONS:
        make_binaries(replay);
        carry_functions(replay->binaries, &extra->functions);
        break;
    case EXTRA_JIT_CODE:
        make_binaries(replay);
        carry_jit_code(replay->binaries, &extra->functions);
        break;
    case EXTRA_INTERPRETED:
        make_binaries(replay);
        walker_define(replay->walker, replay->binaries, &extra->interpreted);
        break;
    default:
        regions_take(&replay->regions, extra, replay->now);
    }
}

static int take_tool_record(struct replay *replay, const void *record, struct tacho_error *error)
{
    if (record_header(record).type == RECORD_BUILD_ID) {
        make_binaries(replay);
        carry_build_ids(replay->binaries, cursor_over(record, record_header(record).size));
        return 0;
    }
    struct extra extra;
    int status = extra_decode(record, &extra, error);
    if (status == 0)
        take_extra(replay, &extra);
    if (status == -EBADMSG)
        replay->source->stray_records++;
    return status == -EBADMSG ? 0 : status;
}

static struct binary *binary_mapped_at(struct replay *replay, uint32_t pid, uint64_t address)
{
    return space_locate(spaces_of(replay->spaces, pid), address).binary;
}

static void carry_listed_functions(struct replay *replay, const void *record)
{
    struct mmap_record mmap;
    if (!replay->listed_files.files.len || !decode_mmap(record, &mmap) || mmap.is_data)
        return;
    struct binary *binary = binary_mapped_at(replay, mmap.pid, mmap.start);
    if (binary)
        listed_files_carry(&replay->listed_files, mmap.path, binary);
}

static void take_comm(struct replay *replay, const struct timed_record *record)
{
    struct comm_record comm;
    decode_comm(record->bytes, &comm);
    if (comm.is_exec)
        regions_end_thread(&replay->regions, comm.tid, record->time);
    tasks_rename(&replay->tasks, comm.tid, comm.name);
}

static void take_task(struct replay *replay, const struct timed_record *record)
{
    struct task_record task;
    decode_task(record->bytes, &task);
    if (record_header(record->bytes).type == PERF_RECORD_FORK)
        tasks_fork(&replay->tasks, &task);
    else
        regions_end_thread(&replay->regions, task.tid, record->time);
}

/* False if the record is damaged. */
static bool take_sideband(struct replay *replay, const struct timed_record *record)
{
    if (!spaces_follow(replay->spaces, record->bytes))
        return false;
    switch (record_header(record->bytes).type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        carry_listed_functions(replay, record->bytes);
        return true;
    case PERF_RECORD_COMM:
        take_comm(replay, record);
        return true;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        take_task(replay, record);
        return true;
    default:
        return losses_take(&replay->losses, record);
    }
}

static void set_event(struct replay *replay, uint32_t event, uint64_t period)
{
    replay->current.event_number = event;
    replay->current.event = &replay->source->header.events.at[event];
    replay->current.period = period;
}

static void take_wakeup(struct replay *replay)
{
    if (replay->options->wakers)
        wait_reader_take_wakeup(&replay->waits, &replay->sample,
                                walk_frames(replay->walker, &replay->current.event->attr,
                                            &replay->sample, WALK_ALL_FRAMES),
                                replay_locations(replay),
                                replay_thread(replay, replay->current.thread));
}

/* For a recording with waits. False if the sample is not wanted. */
static bool take_wait(struct replay *replay, struct event_role role)
{
    const struct replay_options *options = replay->options;
    struct replayed_sample *current = &replay->current;
    const struct perf_event_attr *attr = &current->event->attr;
    bool is_running = role.state == THREAD_ON_CPU;
    current->state = role.state;
    current->is_unsampled = options->waits != WAITS_AS_RECORDED && is_running && role.is_stretch &&
                            replay->waits.clock != NO_EVENT;
    if (current->is_unsampled)
        set_event(replay, replay->waits.clock, current->period);
    if (options->waits == WAITS_IN_WALL_TIME && is_running && attr->type == PERF_TYPE_HARDWARE)
        current->period = NS_PER_S / attr->sample_freq;
    current->waker = options->wakers && role.state == THREAD_BLOCKED
                         ? wait_reader_waker(&replay->waits, &replay->sample)
                         : (struct waker){.tid = NO_ID};
    return is_running || !role.is_stretch || current->period >= options->filter.min_wait_ns;
}

static bool is_selected(struct replay *replay, const struct replayed_thread *regions)
{
    struct replayed_sample *current = &replay->current;
    const struct origin *origin = &replay->sample.origin;
    return selection_takes(&replay->selection, origin, replay_thread(replay, current->thread)->comm,
                           &replay->regions, regions) &&
           selection_clips(&replay->selection, current->start, origin->time, &current->period);
}

/* Whether `current` is ready to hand out. */
static bool take_sample(struct replay *replay, const struct timed_record *record)
{
    struct sample *sample = &replay->sample;
    if (!decode_sample(&replay->source->header.events.at[record->event].attr, record->bytes,
                       sample)) {
        replay->source->stray_records++;
        sample->counters.count = 0;
        return false;
    }
    if (unlikely(replay->waits.roles.len != replay->source->header.events.len))
        wait_reader_update(&replay->waits, &replay->source->header);
    struct replayed_sample *current = &replay->current;
    struct event_role role = replay->waits.roles.at[record->event];
    current->start = sample_start(role, sample);
    replay->first_sample = MIN(replay->first_sample, current->start);
    replay->last_sample = MAX(replay->last_sample, sample->origin.time);
    current->thread = tasks_number(&replay->tasks, sample->origin.pid, sample->origin.tid);
    set_event(replay, record->event, sample->period);
    if (unlikely(role.is_wakeup) && replay->options->waits != WAITS_AS_RECORDED) {
        take_wakeup(replay);
        sample->counters.count = 0;
        return false;
    }
    replay->samples_seen++;

    const struct replayed_thread *regions =
        regions_at(&replay->regions, sample->origin.tid, sample->origin.time);
    current->region =
        regions && regions->open.len ? regions->open.at[regions->open.len - 1].path : NO_REGION;
    replay->is_taken = (likely(!replay->waits.has_waits) || take_wait(replay, role)) &&
                       (replay->selection.takes_all || is_selected(replay, regions));
    if (!sample->counters.id_at)
        sample->counters.count = 0;
    replay->next_counter = 0;
    replay->current.starts_record = true;
    return replay->is_taken && !sample->counters.count;
}

/* A counter's period is what it has gained since it was last read, even by a sample left out. */
static bool take_counter(struct replay *replay, uint64_t index)
{
    const struct sample *sample = &replay->sample;
    uint64_t id = counter_id(&sample->counters, index);
    uint32_t event = header_event_with_id(&replay->source->header, id);
    if (event == NO_EVENT)
        return false;
    bool per_thread = replay->source->header.events.at[event].attr.inherit;
    uint64_t *last =
        map_at(&replay->last_counts, per_thread ? hash_u64(id) ^ sample->origin.tid : id);
    uint64_t count = counter_value(&sample->counters, index);
    set_event(replay, event, count >= *last ? count - *last : count);
    *last = count;
    if (unlikely(replay->waits.has_waits))
        take_wait(replay, replay->waits.roles.at[event]);
    return replay->is_taken && replay->current.period;
}

static void add_closing_notes(struct replay *replay)
{
    struct notes *notes = &replay->notes;
    notes_add_all(notes, &replay->source->notes);
    if (replay->is_unfinished && !replay->source->ended_early)
        notes_add(notes, NOTE_INCOMPLETE, "unfinished",
                  "%s is unfinished: its recorder was killed, or is still running.",
                  replay->source->name);
    walker_add_notes(replay->walker, notes);

    /* tacho's own recordings come with notes on these. */
    if (!replay->command || replay->is_unfinished)
        losses_add_notes(&replay->losses, replay->samples_seen, notes);
}

int replay_next(struct replay *replay, const struct replayed_sample **sample,
                struct tacho_error *error)
{
    *sample = &replay->current;
    replay->current.starts_record = false;
    for (;;) {
        while (replay->next_counter < replay->sample.counters.count)
            if (take_counter(replay, replay->next_counter++))
                return 1;

        struct timed_record record;
        int status = replay->source->next(replay->source, &record, error);
        if (status == 0) {
            make_binaries(replay);
            wait_reader_update(&replay->waits, &replay->source->header);
            regions_end_all(&replay->regions, replay->now);
            add_closing_notes(replay);
        }
        if (status <= 0)
            return status;
        if (record.event == NO_EVENT) {
            if ((status = take_tool_record(replay, record.bytes, error)) < 0)
                return status;
            continue;
        }
        make_binaries(replay);
        replay->now = MAX(replay->now, record.time);
        spaces_set_time(replay->spaces, record.time);
        if (record_header(record.bytes).type != PERF_RECORD_SAMPLE)
            replay->source->stray_records += !take_sideband(replay, &record);
        else if (take_sample(replay, &record))
            return 1;
    }
}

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

bool replay_passes_gate_closing(struct replay *replay, uint64_t time_ns)
{
    size_t before = replay->closings_passed;
    while (replay->closings_passed < replay->gate_closings.len &&
           replay->gate_closings.at[replay->closings_passed] <= time_ns)
        replay->closings_passed++;
    return replay->closings_passed > before;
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
    };
}

const struct named_thread *replay_thread(const struct replay *replay, uint32_t number)
{
    return tasks_thread(&replay->tasks, number);
}

uint32_t replay_thread_number(struct replay *replay, uint32_t pid, uint32_t tid)
{
    return tasks_number(&replay->tasks, pid, tid);
}

bool replay_unsampled(struct replay *replay, const char *name, struct extra_unsampled *unsampled,
                      uint32_t *thread)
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
    tasks_rename(&replay->tasks, 0, name);
    *thread = tasks_number(&replay->tasks, 0, 0);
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

int replay_open(struct replay **opened, const char *path, const struct replay_options *options,
                struct tacho_error *error)
{
    struct record_source *source;
    struct reader_options reading = {options->force, survey_is_needed(&options->filter)};
    int status = reader_open(&source, path, &reading, error);
    if (status == 0)
        return replay_open_source(opened, source, options, error);
    *opened = replay_new(source, options);
    return status;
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
    VEC_FREE(&replay->gate_closings);
    free(replay->host);
    free(replay->command);
    free(replay);
    return binaries;
}

void replay_close(struct replay *replay)
{
    binaries_free(replay_close_keeping_binaries(replay));
}
