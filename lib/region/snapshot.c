#include "region/snapshot.h"

#include <inttypes.h>
#include <string.h>

#include "region/company.h"
#include "region/memory.h"
#include "region/names.h"
#include "region/record.h"
#include "region/team.h"

enum { NAMED_NOTES_MAX = 20 };

/* A record whose seal was right. The program may still be changing the rest of it. */
struct snapshot_entry {
    const struct region_record *record;
    uint32_t region;
    pid_t pid, tid;
};

/* What went wrong with one region. */
struct mishaps {
    uint64_t unclosed, straddled;
    bool lost_wall_time;
};

struct snapshot_survey {
    struct region_snapshot *snapshot;
    const struct region_memory *memory;
    const struct counter_set *set;
    size_t event_count; /* the set's, which may be more than the memory holds */
    struct region_event *events;
    VEC(struct snapshot_entry) entries;
    bool damaged, multiplexed;
    size_t named_notes;
};

void region_snapshot_note(struct region_snapshot *snapshot, enum note_weight weight,
                          const char *key, const char *subject, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    struct note note = {weight, key, arena_format(&snapshot->arena, "%s", subject),
                        arena_vformat(&snapshot->arena, format, args)};
    va_end(args);
    if (!note.subject || !note.text || !VEC_TRY_PUSH(&snapshot->notes, note))
        snapshot->arena.exhausted = true;
}

void region_snapshot_free(struct region_snapshot *snapshot)
{
    VEC_FREE(&snapshot->regions);
    VEC_FREE(&snapshot->threads);
    VEC_FREE(&snapshot->wholes);
    VEC_FREE(&snapshot->notes);
    arena_free(&snapshot->arena);
}

static int compare_entries(const void *left, const void *right)
{
    const struct snapshot_entry *a = left, *b = right;
    if (a->region != b->region)
        return COMPARE(a->region, b->region);
    return a->tid != b->tid ? COMPARE(a->tid, b->tid) : COMPARE(a->record, b->record);
}

static struct region_result new_result(struct snapshot_survey *s, const char *name)
{
    return (struct region_result){
        .name = name,
        .cpu = -1,
        .counts =
            arena_allocate(&s->snapshot->arena, s->event_count * sizeof(struct region_count))};
}

static void add_whole(struct snapshot_survey *s, const struct snapshot_entry *entry)
{
    struct region_result whole = new_result(s, "");
    whole.tid = entry->tid;
    for (size_t i = 0; whole.counts && i < MIN(s->event_count, events_held(s->memory)); i++) {
        const struct counted_span *span = &entry->record->tallies[1 + i].inclusive;
        whole.counts[i].inclusive.raw = LOAD(span->raw);
        whole.counts[i].inclusive.running_ns = LOAD(span->running_ns);
    }
    if (!whole.counts || !VEC_TRY_PUSH(&s->snapshot->wholes, whole))
        s->snapshot->arena.exhausted = true;
}

void region_snapshot_make_up(const struct region_snapshot *snapshot, pid_t tid, size_t event,
                             struct tacho_reading *total)
{
    uint64_t raw = 0, running_ns = 0;
    VEC_EACH(whole, &snapshot->wholes)
        if (!tid || whole->tid == tid) {
            raw = saturating_add(raw, whole->counts[event].inclusive.raw);
            running_ns = saturating_add(running_ns, whole->counts[event].inclusive.running_ns);
        }
    reading_make_up(total, raw, running_ns);
}

static void find_records(struct snapshot_survey *s, uint32_t names_used)
{
    uint64_t used = LOAD(s->memory->header->records_used);
    for (size_t i = 0; i < MIN(used, record_capacity(s->memory)); i++) {
        const struct region_record *record = record_at(s->memory, i);
        uint64_t seal = ACQUIRE(record->seal);
        if (!seal)
            continue; /* its thread is only now making it, or died doing so */
        struct snapshot_entry entry = {record, LOAD(record->region), LOAD(record->pid),
                                       LOAD(record->tid)};
        if (entry.region > PROCESS_LEADERS || seal != record_seal(i, entry.region, entry.tid))
            s->damaged = true;
        else if (entry.region == WHOLE_THREAD)
            add_whole(s, &entry);
        else if (entry.region < names_used && !VEC_TRY_PUSH(&s->entries, entry))
            s->snapshot->arena.exhausted = true;
    }
    VEC_SORT(&s->entries, compare_entries);
}

static struct region_count event_count_of(struct snapshot_survey *s,
                                          const struct region_record *record, size_t event)
{
    struct region_count count = record_count(s->memory, record, event, s->events[event]);
    s->multiplexed |= counter_set_info(s->set, event)->kind == EVENT_HARDWARE &&
                      count.inclusive.running_ns < count.inclusive.enabled_ns;
    return count;
}

/* Calls that had no counter are in the mean, but not in the extremes. Their CPU time is a fair
 * guide to a hardware event. A software event has only their wall time to go by, so it yields. */
static void reconcile(struct region_count *count, uint64_t calls, bool trusts_the_mean)
{
    uint64_t value = count->inclusive.value;
    if (trusts_the_mean) {
        count->min = MIN(count->min, value / calls);
        count->max = MAX(count->max, value / calls + (value % calls != 0));
    } else if (value) {
        count->inclusive.value =
            MIN(MAX(value, scale_count(count->min, calls, 1)), scale_count(count->max, calls, 1));
        count->exclusive = scale_count(count->exclusive, count->inclusive.value, value);
    }
}

static void reconcile_estimates(const struct snapshot_survey *s, struct region_result *result)
{
    for (size_t i = 0; result->calls && i < s->event_count; i++)
        if (result->counts[i].inclusive.status == TACHO_SCALED)
            reconcile(&result->counts[i], result->calls,
                      counter_set_info(s->set, i)->kind == EVENT_HARDWARE);
}

static void add_record(struct snapshot_survey *s, const struct region_record *record,
                       uint64_t calls, struct region_result *thread, struct region_result *sum)
{
    uint64_t comm[2] = {LOAD(record->comm[0]), LOAD(record->comm[1])};
    memcpy(thread->comm, comm, sizeof thread->comm - 1);
    thread->calls = saturating_add(thread->calls, calls);
    sum->calls = saturating_add(sum->calls, calls);
    thread->moved |= LOAD(record->moved) || (thread->cpu >= 0 && thread->cpu != LOAD(record->cpu));
    thread->cpu = LOAD(record->cpu);
    thread->whole_process |= LOAD(record->whole_process) != 0;
    thread->others_ran |= company_matters(record);
    sum->process_wall_ns = saturating_add(sum->process_wall_ns, LOAD(record->process_wall_ns));
    double ends_ns;
    __atomic_load(&record->ends_ns, &ends_ns, __ATOMIC_RELAXED);
    sum->mean_end_ns += ends_ns; /* until sum_up() */
    struct region_count wall = record_wall_time(record);
    region_count_add(&thread->wall, &wall);
    region_count_add(&sum->wall, &wall);
    for (size_t event = 0; event < s->event_count; event++) {
        struct region_count count = event_count_of(s, record, event);
        region_count_add(&thread->counts[event], &count);
        region_count_add(&sum->counts[event], &count);
    }
}

/* A thread has several records of one region if it has called exec. */
static struct region_result *result_of_thread(struct snapshot_survey *s,
                                              const struct snapshot_entry *entry, const char *name)
{
    __auto_type threads = &s->snapshot->threads;
    struct region_result *last = threads->len ? &threads->at[threads->len - 1] : NULL;
    if (last && last->name == name && last->tid == entry->tid)
        return last;
    struct region_result result = new_result(s, name);
    result.pid = entry->pid;
    result.tid = entry->tid;
    return result.counts && VEC_TRY_PUSH(threads, result) ? &threads->at[threads->len - 1] : NULL;
}

/* The region's threads are the last of the snapshot's, from `first` on. */
static void sum_up(struct snapshot_survey *s, struct region_result *sum, size_t first)
{
    struct region_result *threads = s->snapshot->threads.at + first;
    size_t count = s->snapshot->threads.len - first;
    for (struct region_result *thread = threads; thread < threads + count; thread++) {
        reconcile_estimates(s, thread);
        thread->threads = 1;
        thread->thread_time = thread->wall;
        for (size_t i = 0; i < s->event_count; i++)
            thread->counts[i].summed = thread->counts[i].inclusive.value;
    }
    reconcile_estimates(s, sum);
    sum->mean_end_ns = clock_to_time_of_day(sum->mean_end_ns / (double)sum->calls);
    team_sum_up(sum, threads, count, s->events, s->event_count);
    for (size_t i = 0; i < count; i++)
        threads[i].others_ran &= sum->others_ran;
}

/* A process that dies inside a region never leaves it, so the gaps between the calls of others are
 * credited from then on. Gives how long that can have gone on, for the entries from first to end.
 */
static uint64_t doubtful_time(const struct snapshot_survey *s, size_t first, size_t end)
{
    const struct snapshot_entry *entries = s->entries.at;
    uint64_t mark = LOAD(run_presence(s->memory, entries[first].region)->marks[0]), since = mark;
    bool one_process = true;
    for (size_t i = first; i < end; i++) {
        since = MIN(since, LOAD(entries[i].record->present_since_ns) ?: mark);
        one_process &= entries[i].pid == entries[first].pid;
    }
    return one_process ? 0 : mark - since;
}

/* Takes the entries of one region, from *next on. */
static struct mishaps add_region(struct snapshot_survey *s, uint32_t region, const char *name,
                                 size_t *next)
{
    struct mishaps mishaps = {0};
    struct region_result sum = new_result(s, name);
    bool room = sum.counts;
    size_t first_entry = *next, first_thread = s->snapshot->threads.len;
    for (; room && *next < s->entries.len && s->entries.at[*next].region == region; ++*next) {
        const struct snapshot_entry *entry = &s->entries.at[*next];
        uint64_t calls = ACQUIRE(entry->record->calls);
        mishaps.unclosed += LOAD(entry->record->open);
        if (LOAD(s->memory->header->losses[LOSS_SWITCHES]))
            mishaps.straddled += LOAD(entry->record->straddled);
        struct region_result *thread = calls ? result_of_thread(s, entry, name) : NULL;
        if (thread)
            add_record(s, entry->record, calls, thread, &sum);
        room = thread || !calls;
    }
    if (room && sum.calls) {
        sum.doubtful_ns = doubtful_time(s, first_entry, *next);
        sum_up(s, &sum, first_thread);
        mishaps.lost_wall_time = !reading_has_value(&sum.wall.inclusive);
    }
    if (!room || (sum.calls && !VEC_TRY_PUSH(&s->snapshot->regions, sum)))
        s->snapshot->arena.exhausted = true;
    return mishaps;
}

static void note_by_name(struct snapshot_survey *s, const char *key, const char *name,
                         uint64_t times, const char *what, const char *outcome)
{
    if (times && s->named_notes++ < NAMED_NOTES_MAX)
        region_snapshot_note(s->snapshot, NOTE_INCOMPLETE, key, name,
                             "Region \"%s\" %s %" PRIu64 " time%s; %s.", name, what, times,
                             times == 1 ? "" : "s", outcome);
}

static void note_mishaps(struct snapshot_survey *s, uint32_t region, const char *name,
                         struct mishaps mishaps)
{
    const struct shared_name *shared = &s->memory->header->names[region];
    note_by_name(s, "unclosed-region", name, mishaps.unclosed, "was left unclosed",
                 mishaps.lost_wall_time
                     ? "such calls are not counted. Other processes went on entering it, so its "
                       "wall time is unknown"
                     : "such calls are not counted");
    note_by_name(s, "abandoned-region", name, LOAD(shared->abandoned),
                 "was still open when an outer region ended,",
                 s->memory->mode == MODE_TRACE ? "it was ended too" : "such calls are not counted");
    note_by_name(s, "stray-end", name, LOAD(shared->stray_ends),
                 "was ended without being open on that thread", "such ends are ignored");
    note_by_name(s, "straddled-gate", name, mishaps.straddled,
                 "was open when the gate was moved from elsewhere,",
                 "its counters may have followed only at the thread's next region edge");
}

static void note_loss(struct snapshot_survey *s, enum loss loss, const char *key, const char *what,
                      int limit, const char *rest)
{
    uint64_t count = LOAD(s->memory->header->losses[loss]);
    if (count)
        region_snapshot_note(s->snapshot, NOTE_INCOMPLETE, key, "", "%s %d%s (%" PRIu64 " time%s).",
                             what, limit, rest, count, count == 1 ? "" : "s");
}

static void note_threads(struct snapshot_survey *s, enum loss loss, const char *key,
                         const char *what)
{
    uint64_t count = LOAD(s->memory->header->losses[loss]);
    if (count)
        region_snapshot_note(s->snapshot, NOTE_INCOMPLETE, key, "", "On %" PRIu64 " thread%s, %s.",
                             count, count == 1 ? "" : "s", what);
}

static void note_losses(struct snapshot_survey *s)
{
    note_loss(s, LOSS_LONG_NAME, "regions-long-name",
              "Regions were left out for a name of more than", REGION_NAME_MAX, " bytes");
    note_loss(s, LOSS_MANY_NAMES, "regions-many-names",
              "Regions were left out because a run can have only", REGIONS_MAX, " names");
    note_loss(s, LOSS_DEPTH, "regions-depth", "Calls of regions were left out for lying more than",
              REGION_DEPTH_MAX, " deep");
    note_loss(s, LOSS_RECORDS, "regions-records",
              "Regions were left out because there is room for only",
              (int)record_capacity(s->memory), " pairs of a thread and a region");
    note_threads(s, LOSS_THREAD_MEMORY, "regions-thread-memory",
                 "regions were not measured, for want of memory");
    note_threads(s, LOSS_DESCRIPTORS, "regions-descriptors",
                 "regions got no counters, for want of descriptors: raise ulimit -n. Calls and "
                 "times are exact, and counts are estimated from the other threads");
    note_threads(s, LOSS_COUNTERS, "regions-counters",
                 "regions got no counters or lost them: there may be no breakpoint left, or the "
                 "program gave up privilege or closed descriptors that are not its own. Calls and "
                 "times are exact");
    if (LOAD(s->memory->header->losses[LOSS_PROCESS]))
        region_snapshot_note(s->snapshot, NOTE_INCOMPLETE, "process-counters", "",
                             "Regions of a whole process got no counters or lost them. They need "
                             "/proc, and a descriptor for each event on each thread: raise ulimit "
                             "-n. Calls and times are exact.");
    if (LOAD(s->memory->header->losses[LOSS_PACKAGE]))
        region_snapshot_note(s->snapshot, NOTE_INCOMPLETE, "package-counters", "",
                             "A program could not count the package's events in its regions. It "
                             "needs the right to count CPUs itself, and a descriptor for each box: "
                             "check perf_event_paranoid and ulimit -n.");
    if (s->event_count > events_held(s->memory))
        region_snapshot_note(s->snapshot, NOTE_INCOMPLETE, "region-events", "",
                             "Regions count only the first %d events.", REGION_EVENTS_MAX);
    if (s->named_notes > NAMED_NOTES_MAX)
        region_snapshot_note(s->snapshot, NOTE_CAVEAT, "more-region-notes", "",
                             "There are %zu more such notes on regions.",
                             s->named_notes - NAMED_NOTES_MAX);
}

static void note_company(struct snapshot_survey *s)
{
    const char *first = NULL;
    size_t more = 0;
    VEC_EACH(sum, &s->snapshot->regions)
        if (sum->others_ran) {
            more += first != NULL;
            first = first ?: sum->name;
        }
    if (first)
        region_snapshot_note(
            s->snapshot, NOTE_CAVEAT, "own-thread-only", first,
            "Region \"%s\" holds only the work of the thread that opened it, while other threads "
            "ran%s. To count them too, mark it with TACHO_PROCESS_REGION or "
            "tacho_process_region_begin().",
            first,
            more ? arena_format(&s->snapshot->arena, ", and so do %zu more", more) ?: "" : "");
}

static void note_doubts(struct snapshot_survey *s)
{
    if (s->multiplexed)
        region_snapshot_note(
            s->snapshot, NOTE_CAVEAT, "regions-multiplexed", "",
            "Some counts of regions are estimated or missing, as they took turns on the counters. "
            "Ask for fewer hardware events to make them exact.");
    if (s->damaged)
        region_snapshot_note(s->snapshot, NOTE_INCOMPLETE, "regions-overwritten", "",
                             "The program has overwritten the memory of its regions. "
                             "Some are missing, and the rest may be wrong.");
}

static void survey_regions(struct snapshot_survey *s)
{
    uint32_t names_used = LOAD(s->memory->header->names_used);
    names_used = MIN(names_used, REGIONS_MAX);
    s->events = arena_allocate(&s->snapshot->arena, s->event_count * sizeof *s->events);
    for (size_t i = 0; s->events && i < s->event_count; i++)
        s->events[i] = region_event_of(s->set, i);
    if (s->memory->mode == MODE_COUNT)
        find_records(s, names_used);
    size_t next = 0;
    for (uint32_t region = 0; region < names_used && !s->snapshot->arena.exhausted; region++) {
        char text[REGION_NAME_MAX + 1];
        name_copy(s->memory, region, text);
        const char *name = arena_text(&s->snapshot->arena, text, strlen(text));
        if (name)
            note_mishaps(s, region, name, add_region(s, region, name, &next));
    }
    note_company(s);
    note_losses(s);
}

int region_snapshot_take(struct region_snapshot *snapshot, const struct region_memory *memory,
                         const struct counter_set *set)
{
    *snapshot = (struct region_snapshot){0};
    struct snapshot_survey survey = {.snapshot = snapshot,
                                     .memory = memory,
                                     .set = set,
                                     .event_count = set ? counter_set_size(set) : 0,
                                     .damaged = memory_is_overwritten(memory)};
    if (!survey.damaged)
        survey_regions(&survey);
    note_doubts(&survey);
    VEC_FREE(&survey.entries);
    if (!snapshot->arena.exhausted)
        return 0;
    region_snapshot_free(snapshot);
    return -ENOMEM;
}
