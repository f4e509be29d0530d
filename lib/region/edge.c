/* The edges of regions: the calls that a program makes, and each thread's stack of open regions.
 *
 * An edge that a thread has passed before takes no lock, allocates nothing and touches no new page.
 * Whatever else there is to do is done by prepare_edge(), and excused from the regions around it.
 */
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>
#include <tacho/regions.h>

#include "region/link.h"
#include "region/names.h"
#include "region/tally.h"
#include "region/trace_writer.h"

/* A slow path makes system calls, which the program must not notice. */
struct interlude {
    int error_number, cancel_state;
};

static struct interlude interlude_begin(void)
{
    struct interlude interlude = {.error_number = errno};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &interlude.cancel_state);
    return interlude;
}

static void interlude_end(struct interlude interlude)
{
    pthread_setcancelstate(interlude.cancel_state, NULL);
    errno = interlude.error_number;
}

static inline bool is_counting(const struct region_thread *thread)
{
    return thread->memory.mode == MODE_COUNT;
}

static __attribute__((noinline)) void follow_gate(struct region_thread *thread, bool late)
{
    thread->gate = LOAD(thread->memory.header->gate);
    thread->late_moves += late;
    if (is_counting(thread))
        tally_follow_gate(thread);
}

static inline void push(struct region_thread *thread, uint32_t region, struct region_record *record)
{
    struct region_frame *frame = frame_at(thread, thread->depth++);
    *frame = (struct region_frame){
        .region = region, .late_moves = thread->late_moves, .gate = thread->gate, .record = record};
    if (record)
        tally_begin(thread, frame);
    else
        trace_begin(thread, frame);
}

static inline void pop(struct region_thread *thread)
{
    struct region_frame *frame = frame_at(thread, thread->depth - 1);
    if (frame->record)
        tally_end(thread, frame);
    else
        trace_end(thread, frame);
    thread->depth--;
}

static inline struct region_record *record_of(const struct region_thread *thread, uint32_t region)
{
    return record_at(&thread->memory, thread->known[region] - 1);
}

static inline void begin(struct region_thread *thread, uint32_t region)
{
    if (unlikely(thread->depth == REGION_DEPTH_MAX)) {
        memory_count_loss(&thread->memory, LOSS_DEPTH);
        thread->too_deep++;
    } else if (is_counting(thread)) {
        push(thread, region, record_of(thread, region));
    } else {
        push(thread, region, NULL);
    }
}

static void abandon_innermost(struct region_thread *thread)
{
    struct region_frame *frame = frame_at(thread, thread->depth - 1);
    TAKE_NEXT(thread->memory.header->names[frame->region].abandoned);
    if (frame->record)
        tally_abandon(thread, frame);
    else
        trace_end(thread, frame);
    thread->depth--;
}

/* For an end that does not match the innermost region. True once it does. */
static __attribute__((cold)) bool unwind_to(struct region_thread *thread, uint32_t region)
{
    uint32_t depth = thread->depth;
    while (depth && frame_at(thread, depth - 1)->region != region)
        depth--;
    if (!depth && thread->inherited)
        thread->inherited--;
    else if (!depth)
        TAKE_NEXT(thread->memory.header->names[region].stray_ends);
    while (depth && thread->depth > depth)
        abandon_innermost(thread);
    return depth;
}

static __attribute__((noinline)) void end(struct region_thread *thread, uint32_t region)
{
    if (unlikely(thread->too_deep))
        thread->too_deep--;
    else if (likely(thread->depth && frame_at(thread, thread->depth - 1)->region == region) ||
             unwind_to(thread, region))
        pop(thread);
}

/* Takes the faults of the code and the data that every later edge will use. */
static void rehearse(struct region_thread *thread)
{
    const struct shared_header *header = thread->memory.header;
    for (size_t i = 0; i < NAME_BUCKETS; i += 1024)
        LOAD(header->buckets[i]);
    LOAD(header->buckets[NAME_BUCKETS - 1]);
    name_find(&thread->memory, "", thread->known, 0);
    if (!is_counting(thread))
        return;
    struct rusage usage; /* for when there are other threads: see company_usage() */
    getrusage(RUSAGE_THREAD, &usage);
    uint64_t gate = thread->gate;
    thread->gate = 0; /* behind a closed gate, edges skip some of their code */
    push(thread, NO_REGION, thread->scratch);
    tally_excuse_from(thread);
    tally_excuse_to(thread);
    end(thread, NO_REGION);
    thread->gate = gate;
}

static __attribute__((cold)) struct region_thread *start_thread(struct tacho_site *site, int how)
{
    bool idle = LOAD(nobody_measures);
    struct interlude interlude = interlude_begin();
    struct region_thread *thread = idle ? NULL : thread_start(&idle);
    if (thread && is_counting(thread) && !(how & TACHO_PROCESS_))
        tally_count_thread(thread);
    if (thread)
        rehearse(thread);
    interlude_end(interlude);
    if (idle && site)
        STORE(site->state, TACHO_SITE_IDLE_);
    return thread;
}

static inline bool is_known(const struct region_thread *thread, uint32_t region)
{
    return region < thread->known_count && thread->known[region];
}

static inline bool needs_new_frame(const struct region_thread *thread)
{
    return thread->depth == thread->touched_depth && thread->depth < REGION_DEPTH_MAX;
}

static bool get_to_know(struct region_thread *thread, uint32_t region)
{
    while (thread->known_count <= region)
        STORE(thread->known[thread->known_count++], 0);
    if (!thread->known[region])
        thread->known[region] = is_counting(thread) ? tally_new_record(thread, region) : 1;
    return thread->known[region];
}

/* Once a thread has begun a region for the whole process, all its calls of it are so. */
static inline bool turns_to_process(const struct region_thread *thread, uint32_t region, int how)
{
    return how & TACHO_PROCESS_ && is_counting(thread) && !record_of(thread, region)->whole_process;
}

static void prepare_counting(struct region_thread *thread, uint32_t region, int how)
{
    struct interlude interlude = interlude_begin();
    struct region_record *record = record_of(thread, region);
    if (turns_to_process(thread, region, how))
        tally_count_process(thread, record);
    else if (!record->whole_process && !thread->counts_itself)
        tally_count_thread(thread);
    tally_touch(thread, record);
    interlude_end(interlude);
}

/* Returns the region, which the thread now knows and has a frame for, or NO_REGION. */
static __attribute__((noinline)) uint32_t
prepare_edge(struct region_thread *thread, struct tacho_site *site, const char *name, int how)
{
    if (is_counting(thread))
        tally_excuse_from(thread);
    uint32_t region = name_register(&thread->memory, name);
    if (site)
        STORE(site->state, region == NO_REGION ? TACHO_SITE_IDLE_ : region + 1);
    if (region != NO_REGION && !get_to_know(thread, region))
        region = NO_REGION;
    if (region != NO_REGION && is_counting(thread))
        prepare_counting(thread, region, how);
    if (needs_new_frame(thread))
        memset(frame_at(thread, thread->touched_depth++), 0, thread->frame_size);
    if (is_counting(thread))
        tally_excuse_to(thread);
    return region;
}

/* `site` is NULL for a name made at run time. Returns the region, or NO_REGION. */
static inline __attribute__((always_inline)) uint32_t pass_edge(struct tacho_site *site,
                                                                const char *name, int how)
{
    struct region_thread *thread = region_thread;
    if (unlikely(!thread || !thread->ready) && !(thread = start_thread(site, how)))
        return NO_REGION;
    thread_enter(thread);
    if (unlikely(LOAD(thread->memory.header->gate) != thread->gate))
        follow_gate(thread, true);
    uint32_t region = site ? LOAD(site->state) - 1
                           : name_find(&thread->memory, name, thread->known, thread->known_count);
    if (unlikely(!is_known(thread, region) ||
                 (how && (needs_new_frame(thread) || turns_to_process(thread, region, how)))))
        region = prepare_edge(thread, site, name, how);
    if (likely(region != NO_REGION) && how)
        begin(thread, region);
    else if (likely(region != NO_REGION))
        end(thread, region);
    thread_leave(thread);
    return region;
}

static __attribute__((noinline)) uint32_t pass_named_edge(const char *name, int how)
{
    return pass_edge(NULL, name, how);
}

static __attribute__((noinline)) void begin_fleeting(struct tacho_site *site, int how)
{
    struct tacho_site *use = ((struct tacho_fleeting_site_ *)site)->use;
    bool may_pass = site->name && !LOAD(nobody_measures);
    uint32_t region = may_pass ? pass_edge(use, site->name, how) : NO_REGION;
    if (region != NO_REGION)
        *site = (struct tacho_site){region_thread->memory.header->names[region].text, region + 1};
    else if (LOAD(nobody_measures))
        site->state = TACHO_SITE_IDLE_;
}

void tacho_site_edge(struct tacho_site *site, int how)
{
    if (unlikely(how & TACHO_FLEETING_ && !site->state))
        begin_fleeting(site, how);
    else
        pass_edge(site, site->name, how);
}

void tacho_region_begin(const char *name)
{
    if (name && !LOAD(nobody_measures))
        pass_named_edge(name, TACHO_BEGINS_);
}

void tacho_process_region_begin(const char *name)
{
    if (name && !LOAD(nobody_measures))
        pass_named_edge(name, TACHO_BEGINS_ | TACHO_PROCESS_);
}

void tacho_region_end(const char *name)
{
    if (name && !LOAD(nobody_measures))
        pass_named_edge(name, 0);
}

static int switch_gate(bool open)
{
    struct interlude interlude = interlude_begin();
    struct region_thread *thread = region_thread;
    bool follows = thread && thread->ready;
    bool late = follows && LOAD(thread->memory.header->gate) != thread->gate;
    int result = link_switch(open);
    if (follows) {
        thread_enter(thread);
        follow_gate(thread, late);
        thread_leave(thread);
    }
    interlude_end(interlude);
    return result;
}

int tacho_enable(void)
{
    return switch_gate(true);
}

int tacho_disable(void)
{
    return switch_gate(false);
}

int tacho_snapshot(void)
{
    struct interlude interlude = interlude_begin();
    int result = link_snapshot();
    interlude_end(interlude);
    return result;
}
