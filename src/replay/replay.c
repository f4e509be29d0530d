#include "replay/replay.h"

#include <sys/utsname.h>

#include "base/text.h"
#include "support/numbers.h"
#include "support/printable.h"
#include "symbol/follow.h"

enum { CARRIED_NOTES_MAX = 100 };

static void take_extra(void *context, struct extra *extra);

static bool is_same_kernel(const struct header *header)
{
    struct utsname here;
    return !header->release || (uname(&here) == 0 && text_equal(header->release, here.release));
}

static void look_ahead_for_names(struct replay *replay)
{
    struct stream stream;
    stream_start(&stream, &replay->reader.input, replay->reader.data.offset, UINT64_MAX);
    for (const void *record; (record = stream_next(&stream)); stream_release(&stream)) {
        struct extra extra;
        if (record_header(record).type == RECORD_TRACING_DATA) {
            struct cursor body = record_body(record);
            stream_payload(&stream, NULL, take_u32(&body));
        } else if (extra_decode(record, &extra, NULL) == 0 && extra.kind == EXTRA_FUNCTIONS) {
            carry_functions(replay->binaries, &extra.functions);
        }
    }
    stream_free(&stream);
}

/* Put off until the first record that needs them, by when a pipe has given its features too. */
static void make_binaries(struct replay *replay)
{
    if (replay->binaries)
        return;
    const struct header *header = &replay->reader.header;
    replay->binaries = binaries_new(&(struct binaries_options){
        .same_kernel = is_same_kernel(header),
        .symfs = replay->options->symfs,
        .kallsyms = replay->options->kallsyms,
    });
    replay->chains.spaces = spaces_new(replay->binaries);
    replay->chains.arch = header->arch ? arch_named(header->arch) : ARCH_HOST;
    carry_build_ids(replay->binaries, header_feature(header, FEATURE_BUILD_ID));
    if (!replay->reader.is_pipe) {
        listed_files_read(&replay->listed_files, header_feature(header, FEATURE_SIMPLEPERF_FILE),
                          false);
        listed_files_read(&replay->listed_files, header_feature(header, FEATURE_SIMPLEPERF_FILE2),
                          true);
    }
    if (replay->options->names_first && replay_names_come_last(replay) &&
        replay->reader.input.seekable)
        look_ahead_for_names(replay);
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
    replay->chains.has_marks = start->marks_chains;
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
    case EXTRA_FUNCTIONS:
        make_binaries(replay);
        carry_functions(replay->binaries, &extra->functions);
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
        replay->reader.stray_records++;
    return status == -EBADMSG ? 0 : status;
}

static struct binary *binary_mapped_at(struct replay *replay, uint32_t pid, uint64_t address)
{
    return space_locate(spaces_of(replay->chains.spaces, pid), address).binary;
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

/* Code that the kernel made as it ran, such as a BPF program. */
static bool take_ksymbol(struct replay *replay, const void *record)
{
    struct ksymbol_record symbol;
    if (!decode_ksymbol(record, &symbol))
        return false;
    if (symbol.is_removal || !symbol.size)
        return true;
    spaces_map(replay->chains.spaces,
               &(struct new_mapping){KERNEL_PID, symbol.address, symbol.size, .path = "[bpf]"});
    struct function function = {symbol.address, symbol.address + symbol.size, symbol.name};
    struct binary *binary = binary_mapped_at(replay, KERNEL_PID, symbol.address);
    if (binary)
        binary_carry(binary, &function, 1);
    return true;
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

static bool take_lost(const void *record, uint64_t *sum)
{
    struct lost_record lost;
    bool whole = decode_lost(record, &lost);
    *sum += lost.count;
    return whole;
}

/* False if the record is damaged. */
static bool take_sideband(struct replay *replay, const struct timed_record *record)
{
    if (!spaces_follow(replay->chains.spaces, record->bytes))
        return false;
    struct losses *losses = &replay->losses;
    switch (record_header(record->bytes).type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        carry_listed_functions(replay, record->bytes);
        return true;
    case PERF_RECORD_KSYMBOL:
        return take_ksymbol(replay, record->bytes);
    case PERF_RECORD_COMM:
        take_comm(replay, record);
        return true;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        take_task(replay, record);
        return true;
    case PERF_RECORD_LOST:
        return take_lost(record->bytes, &losses->records);
    case PERF_RECORD_LOST_SAMPLES:
        return take_lost(record->bytes,
                         record->time ? &losses->by_hardware : &losses->records_at_end);
    case PERF_RECORD_THROTTLE:
        losses->throttles++;
        return true;
    default:
        return true;
    }
}

static bool in_wanted_region(const struct replay *replay, const struct replayed_thread *thread)
{
    const struct filter *filter = &replay->options->filter;
    for (size_t i = 0; thread && i < thread->open.len; i++) {
        const struct region_call *call = &thread->open.at[i];
        if (filter->slowest > 0 ? survey_finds_slow(&replay->survey, call)
                                : name_list_has(&filter->regions,
                                                interned_text(&replay->regions.names, call->name)))
            return true;
    }
    return !filter->regions.texts.len && !(filter->slowest > 0);
}

static bool is_wanted(const struct replay *replay, const struct replayed_thread *regions)
{
    const struct filter *filter = &replay->options->filter;
    const struct origin *origin = &replay->sample.origin;
    return (!filter->pids.len || map_find(&filter->pids, origin->pid)) &&
           (!filter->tids.len || map_find(&filter->tids, origin->tid)) &&
           (!filter->cpus || cpus_has(filter->cpus, (int)origin->cpu)) &&
           (!filter->comms.texts.len ||
            name_list_has(&filter->comms,
                          tasks_thread(&replay->tasks, replay->current.thread)->comm)) &&
           in_wanted_region(replay, regions);
}

/* Cuts a wait down to the times that the filter asks for. False if nothing of a sample is in them.
 */
static bool clip_to_times(struct replay *replay)
{
    const struct time_ranges *times = &replay->options->filter.times;
    if (!times->ranges.len)
        return true;
    uint64_t start = sample_start(replay->current.event, &replay->sample);
    uint64_t end = replay->sample.origin.time;
    uint64_t first = replay->survey.first_sample, last = replay->survey.last_sample;
    if (start == end)
        return time_ranges_hold(times, end, first, last);
    replay->current.period = time_ranges_overlap(times, start, end, first, last);
    return replay->current.period;
}

static void set_event(struct replay *replay, uint32_t event, uint64_t period)
{
    replay->current.event_number = event;
    replay->current.event = &replay->reader.header.events.at[event];
    replay->current.period = period;
}

/* Whether `current` is ready to hand out. */
static bool take_sample(struct replay *replay, const struct timed_record *record)
{
    struct sample *sample = &replay->sample;
    if (!decode_sample(&replay->reader.header.events.at[record->event].attr, record->bytes,
                       sample)) {
        replay->reader.stray_records++;
        sample->counters.count = 0;
        return false;
    }
    if (!replay->samples_seen++)
        replay->first_sample = sample->origin.time;
    replay->last_sample = MAX(replay->last_sample, sample->origin.time);

    const struct replayed_thread *regions =
        regions_at(&replay->regions, sample->origin.tid, sample->origin.time);
    replay->current.region =
        regions && regions->open.len ? regions->open.at[regions->open.len - 1].path : NO_REGION;
    replay->current.thread = tasks_number(&replay->tasks, sample->origin.pid, sample->origin.tid);
    set_event(replay, record->event, sample->period);
    replay->is_taken = is_wanted(replay, regions) && clip_to_times(replay);
    replay->samples_taken += replay->is_taken;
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
    uint32_t event = header_event_with_id(&replay->reader.header, id);
    if (event == NO_EVENT)
        return false;
    bool per_thread = replay->reader.header.events.at[event].attr.inherit;
    uint64_t *last =
        map_at(&replay->last_counts, per_thread ? hash_u64(id) ^ sample->origin.tid : id);
    uint64_t count = counter_value(&sample->counters, index);
    set_event(replay, event, count >= *last ? count - *last : count);
    *last = count;
    return replay->is_taken && replay->current.period;
}

static void add_closing_notes(struct replay *replay)
{
    struct notes *notes = &replay->notes;
    notes_add_all(notes, &replay->reader.notes);
    if (replay->is_unfinished && replay->reader.stream.end == STREAM_COMPLETE)
        notes_add(notes, NOTE_INCOMPLETE, "unfinished",
                  "%s is unfinished: its recorder was killed, or is still running.",
                  replay->reader.input.name);
    chain_maker_add_notes(&replay->chains, notes);

    /* tacho's own recordings come with notes on these. */
    if (replay->command && !replay->is_unfinished)
        return;
    uint64_t lost = losses_total(&replay->losses);
    if (lost)
        notes_add(notes, NOTE_INCOMPLETE, "lost-samples",
                  "The kernel lost about %s of %s samples. Record at a lower rate, or with larger "
                  "buffers (-m).",
                  format_count(lost).text, format_count(lost + replay->samples_seen).text);
    if (replay->losses.throttles)
        notes_add(notes, NOTE_INCOMPLETE, "throttled",
                  "The kernel paused sampling %s time%s, as samples came too fast. Record at a "
                  "lower rate.",
                  format_count(replay->losses.throttles).text,
                  replay->losses.throttles == 1 ? "" : "s");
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
        int status = reader_next(&replay->reader, &record, error);
        if (status == 0) {
            make_binaries(replay);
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
        if (record_header(record.bytes).type != PERF_RECORD_SAMPLE)
            replay->reader.stray_records += !take_sideband(replay, &record);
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
    const struct header *header = &replay->reader.header;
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

int replay_open(struct replay **opened, const char *path, const struct replay_options *options,
                struct tacho_error *error)
{
    struct replay *replay = *opened = NEW(struct replay);
    replay->options = options;
    replay->rank = replay->ranks = NO_RANK;
    replay->current.sample = &replay->sample;
    struct reader_options reading = {options->force, survey_is_needed(&options->filter)};
    int status = reader_open(&replay->reader, path, &reading, error);
    if (status < 0 || !reading.rewindable)
        return status;
    return survey_take(&replay->survey, &replay->reader, &options->filter, &replay->notes, error);
}

void replay_close(struct replay *replay)
{
    chain_maker_free(&replay->chains);
    if (replay->chains.spaces)
        spaces_free(replay->chains.spaces);
    if (replay->binaries)
        binaries_free(replay->binaries);
    listed_files_free(&replay->listed_files);
    regions_free(&replay->regions);
    tasks_free(&replay->tasks);
    survey_free(&replay->survey);
    reader_close(&replay->reader);
    notes_free(&replay->notes);
    map_free(&replay->last_counts);
    free(replay->host);
    free(replay->command);
    free(replay);
}
