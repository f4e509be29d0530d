/* Follows the records that are not samples: mappings, tasks, and the extras of tacho's own. */
#include <sys/utsname.h>

#include "base/text.h"
#include "replay/state.h"
#include "symbol/follow.h"

enum { CARRIED_NOTES_MAX = 100 };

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

void replay_make_binaries(struct replay *replay)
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
    replay->is_window = start->is_window;
    if (replay->walker)
        walker_expect_marks(replay->walker, replay->marks_chains);
    replay->is_unfinished = true;
    if (!replay->source->seam.earlier_end)
        return;
    regions_end_window(&replay->regions, replay->source->seam);
    map_clear(&replay->last_counts);
    replay->now = 0;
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
        span_extend(&replay->span, extra->span);
        break;
    case EXTRA_WAIT_BEGAN:
        wait_reader_take_beginning(&replay->waits, &extra->wait_began);
        break;
    case EXTRA_GATE_CLOSED:
    case EXTRA_GATE_OPENED:
        VEC_PUSH(&replay->gate_moves, {extra->gate_moved_ns, extra->kind == EXTRA_GATE_OPENED});
        break;
    case EXTRA_SOURCE:
        replay_make_binaries(replay);
        carry_source(replay->binaries, &extra->functions);
        break;
    case EXTRA_FUNCTIONS:
        replay_make_binaries(replay);
        carry_functions(replay->binaries, &extra->functions);
        break;
    case EXTRA_JIT_CODE:
        replay_make_binaries(replay);
        carry_jit_code(replay->binaries, &extra->functions);
        break;
    case EXTRA_INTERPRETED:
        replay_make_binaries(replay);
        walker_define(replay->walker, replay->binaries, &extra->interpreted);
        break;
    default:
        regions_take(&replay->regions, extra, replay->now);
    }
}

int replay_take_tool_record(struct replay *replay, const void *record, struct tacho_error *error)
{
    if (record_header(record).type == RECORD_STAT_CONFIG) {
        error_describe(error, -EINVAL, "%s holds the counts of stat record, and no samples",
                       replay->source->name);
        error_remedy(error, "Read it with tacho stat report.");
        return -EINVAL;
    }
    if (record_header(record).type == RECORD_BUILD_ID) {
        replay_make_binaries(replay);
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

static bool take_cgroup(const struct replay_options *options, const void *record)
{
    struct cgroup_record cgroup;
    if (!decode_cgroup(record, &cgroup))
        return false;
    if (options->on_cgroup)
        options->on_cgroup(options->cgroup_context, &cgroup);
    return true;
}

static bool follow_record(struct replay *replay, const struct timed_record *record)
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
    case PERF_RECORD_CGROUP:
        return take_cgroup(replay->options, record->bytes);
    default:
        return replay_has_had(replay, record->time) || losses_take(&replay->losses, record);
    }
}

bool replay_take_sideband(struct replay *replay, const struct timed_record *record)
{
    bool is_whole = follow_record(replay, record);
    if (is_whole && replay->watcher)
        replay->watcher(replay->watcher_context, record);
    return is_whole;
}

void replay_watch_sideband(struct replay *replay, sideband_watcher *watcher, void *context)
{
    replay->watcher = watcher;
    replay->watcher_context = context;
}
