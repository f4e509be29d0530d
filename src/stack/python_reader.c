#include "stack/python_reader.h"

#include <errno.h>
#include <stdio.h>

#include "base/text.h"

enum {
    INTERPRETERS_MAX = 256,
    THREADS_MAX = 1 << 14,
    NEWEST_THREADS = 4,
    SEARCH_EVERY = 256,
    FIRST_C_STACK_OWNER = 3, /* of a frame; the lower ones are threads, generators and objects */
    REFERENCE_TAGS = 3,      /* the low bits of a _PyStackRef */
};

/* What is known of one thread in one interpreter. */
struct thread_state {
    uint64_t address; /* of the PyThreadState where it last had frames, or 0 */
    uint32_t own_tid, misses;
};

struct python_reader {
    const struct python_access *access;
    struct remote_memory memory;
    struct python_codes codes;
    struct map state_numbers;
    VEC(struct thread_state) states;
    VEC(struct python_frame) frames;
    struct bytes first_look;

    /* Of the thread being read. */
    const struct python_runtime *runtime;
    const struct python_layout *layout;
    uint32_t pid, tid;
};

struct python_reader *python_reader_new(const struct python_access *access)
{
    struct python_reader *reader = NEW(struct python_reader);
    reader->access = access;
    reader->memory.gather = access->gather;
    return reader;
}

void python_reader_free(struct python_reader *reader)
{
    if (!reader)
        return;
    remote_memory_free(&reader->memory);
    python_codes_free(&reader->codes);
    map_free(&reader->state_numbers);
    VEC_FREE(&reader->states);
    VEC_FREE(&reader->frames);
    VEC_FREE(&reader->first_look);
    free(reader);
}

static uint64_t word(struct python_reader *reader, uint64_t address)
{
    return remote_word(&reader->memory, address);
}

static uint8_t byte(struct python_reader *reader, uint64_t address)
{
    uint8_t value;
    remote_read(&reader->memory, address, &value, sizeof value);
    return value;
}

static bool is_before(const struct python_reader *reader, uint32_t version)
{
    return reader->runtime->build->version < version;
}

/* Threads. */

static uint64_t current_frame(struct python_reader *reader, uint64_t state)
{
    uint64_t current = word(reader, state + reader->layout->thread.current_frame);
    if (!current || !is_before(reader, PYTHON_VERSION(13, 0)))
        return current;
    return word(reader, current + reader->layout->cframe.current_frame);
}

static bool runs_in(struct python_reader *reader, uint64_t state, uint32_t own_tid)
{
    const struct python_layout *layout = reader->layout;
    /* The first releases left a forked child with its parent's id. Its state is the oldest. */
    bool is_own = reader->tid == reader->pid && is_before(reader, PYTHON_VERSION(11, 2))
                      ? !word(reader, state + layout->thread.next)
                      : word(reader, state + layout->thread.native_thread_id) == own_tid;
    return is_own && current_frame(reader, state);
}

static struct thread_state *known_state(struct python_reader *reader, uint64_t interpreter)
{
    if (reader->states.len == THREADS_MAX) {
        map_clear(&reader->state_numbers);
        reader->states.len = 0;
    }
    uint64_t key[] = {reader->runtime->serial, reader->tid, interpreter};
    uint64_t *number = map_at(&reader->state_numbers, hash_bytes(key, sizeof key));
    if (!*number) {
        VEC_PUSH(&reader->states, {.own_tid = reader->access->own_tid(reader->tid)});
        *number = reader->states.len;
    }
    return &reader->states.at[*number - 1];
}

/* The PyThreadState in which the thread has frames, or 0. A library's own threads have none for
 * long, so the whole list is searched ever more seldom. New states are at its head. */
static uint64_t find_state(struct python_reader *reader, uint64_t interpreter)
{
    struct thread_state *known = known_state(reader, interpreter);
    if (known->address && runs_in(reader, known->address, known->own_tid)) {
        known->misses = 0;
        return known->address;
    }
    reader->memory.failure = 0; /* it may have been freed */
    uint32_t misses = known->misses++;
    unsigned left = powerof2(misses) || misses % SEARCH_EVERY == 0 ? THREADS_MAX : NEWEST_THREADS;
    uint64_t state = word(reader, interpreter + reader->layout->interpreter.threads_head);
    for (; state && left--; state = word(reader, state + reader->layout->thread.next))
        if (runs_in(reader, state, known->own_tid))
            return known->address = state;
    return 0;
}

/* Frames. */

static uint64_t bytecode_of(struct python_reader *reader, uint64_t frame, uint64_t code)
{
    const struct python_layout *layout = reader->layout;
    uint32_t copy = 0;
    if (layout->frame.tlbc_index)
        remote_read(&reader->memory, frame + layout->frame.tlbc_index, &copy, sizeof copy);
    if (!copy)
        return code + layout->code.co_code_adaptive;
    uint64_t copies = word(reader, code + layout->code.co_tlbc); /* a count, and the pointers */
    return word(reader, copies + (copy + UINT64_C(1)) * sizeof(uint64_t));
}

/* From 3.13, a class is called through a frame that only checks what __init__ returns. */
static bool is_shim(const struct python_code *code)
{
    return text_equal(python_code_file(code), "__init__");
}

static bool push_frame(struct python_reader *reader, uint64_t address)
{
    const struct python_layout *layout = reader->layout;
    uint64_t object = word(reader, address + layout->frame.executable) & ~(uint64_t)REFERENCE_TAGS;
    const struct python_code *code =
        python_code_at(&reader->codes, &reader->memory, reader->runtime, reader->pid, object);
    if (!code)
        return false;
    if (is_shim(code))
        return true;
    uint64_t bytecode = bytecode_of(reader, address, object);
    uint64_t offset = word(reader, address + layout->frame.instr_ptr) - bytecode;
    /* A frame that has not started points before its code, or nowhere yet. */
    VEC_PUSH(&reader->frames,
             {code, address, bytecode, .offset = offset < code->bytecode_size ? offset : 0});
    return true;
}

static void end_run(struct python_reader *reader, uint64_t anchor)
{
    struct python_frame *last =
        reader->frames.len ? &reader->frames.at[reader->frames.len - 1] : NULL;
    if (last && !last->anchor)
        last->anchor = anchor;
}

/* In 3.11 a run ends with a marked frame, and its anchor is a _PyCFrame. Later it ends above an
 * entry frame, which is on the C stack itself. */
static bool push_frames(struct python_reader *reader, uint64_t state)
{
    const struct python_layout *layout = reader->layout;
    uint64_t cframe = word(reader, state + layout->thread.current_frame);
    uint64_t frame = current_frame(reader, state);
    for (unsigned steps = 0; frame; frame = word(reader, frame + layout->frame.previous)) {
        if (reader->frames.len == PYTHON_FRAMES_MAX) {
            end_run(reader, ANCHOR_NOT_REACHED);
            break;
        }
        if (++steps > 3 * PYTHON_FRAMES_MAX)
            return false;
        if (byte(reader, frame + layout->frame.owner) >= FIRST_C_STACK_OWNER)
            end_run(reader, frame);
        else if (!push_frame(reader, frame))
            return false;
        if (layout->frame.is_entry && byte(reader, frame + layout->frame.is_entry)) {
            end_run(reader, cframe);
            cframe = word(reader, cframe + layout->cframe.previous);
        }
    }
    return !reader->memory.failure &&
           (!reader->frames.len || reader->frames.at[reader->frames.len - 1].anchor);
}

struct python_frames python_read(struct python_reader *reader, const struct python_runtime *runtime,
                                 uint32_t pid, uint32_t tid)
{
    const struct python_layout *layout = &runtime->build->layout;
    reader->runtime = runtime;
    reader->layout = layout;
    reader->pid = pid;
    reader->tid = tid;
    reader->frames.len = 0;
    remote_visit(&reader->memory, tid);
    /* The newest comes first, and is called from the older ones. */
    uint64_t interpreter =
        word(reader, runtime->bias + runtime->build->runtime + layout->runtime.interpreters_head);
    for (unsigned left = INTERPRETERS_MAX; interpreter && left--;) {
        uint64_t state = find_state(reader, interpreter);
        if (state && !push_frames(reader, state))
            return (struct python_frames){0};
        interpreter = word(reader, interpreter + layout->interpreter.next);
    }
    return (struct python_frames){reader->frames.at, reader->frames.len};
}

static bool are_same_calls(struct python_frames one, struct python_frames other)
{
    for (size_t i = 0; i < MIN(one.len, other.len); i++)
        if (one.at[i].code != other.at[i].code || one.at[i].address != other.at[i].address ||
            (i && one.at[i].offset != other.at[i].offset))
            return false;
    return one.len == other.len;
}

struct python_frames python_read_twice(struct python_reader *reader,
                                       const struct python_runtime *runtime, uint32_t pid,
                                       uint32_t tid)
{
    struct python_frames first = python_read(reader, runtime, pid, tid);
    if (!first.len)
        return first;
    reader->first_look.len = 0;
    put_bytes(&reader->first_look, first.at, first.len * sizeof *first.at);
    first.at = (const void *)reader->first_look.at;
    return are_same_calls(first, python_read(reader, runtime, pid, tid))
               ? first
               : (struct python_frames){0};
}

bool python_find_code(struct python_reader *reader, const struct python_runtime *runtime,
                      uint32_t pid, uint32_t tid, const struct code_search *search,
                      struct python_frame *frame)
{
    uint32_t header_size = runtime->build->layout.code.co_code_adaptive;
    remote_visit(&reader->memory, tid);
    for (size_t i = 0; i < search->count; i++) {
        uint64_t pointer = search->words[i];
        reader->memory.failure = 0;
        for (uint64_t offset = pointer % sizeof pointer;
             offset <= search->reach && !reader->memory.failure; offset += sizeof pointer) {
            const struct python_code *code = python_code_at(
                &reader->codes, &reader->memory, runtime, pid, pointer - offset - header_size);
            if (!code)
                continue;
            *frame = (struct python_frame){code, .bytecode = pointer - offset,
                                           .offset = offset ? offset - 1 : 0};
            if (offset <= code->bytecode_size)
                return true;
            break;
        }
    }
    return false;
}

int python_reader_check(struct python_reader *reader, const struct python_runtime *runtime,
                        uint32_t tid)
{
    uint32_t version = 0;
    struct iovec from = {(void *)(runtime->bias + runtime->build->version_word), sizeof version};
    ssize_t count = reader->access->gather(tid, (struct iovec){&version, sizeof version}, &from, 1);
    return count < 0 ? (int)count : version == runtime->build->version ? 0 : -ENOEXEC;
}

/* Running processes. */

static ssize_t gather_live(uint32_t tid, struct iovec to, const struct iovec *from, size_t count)
{
    ssize_t size = process_vm_readv((pid_t)tid, &to, 1, from, count, 0);
    return size < 0 ? -errno : size;
}

static uint32_t own_tid_live(uint32_t tid)
{
    char *path = text_format("/proc/%u/status", tid), *line = NULL;
    FILE *status = fopen(path, "re");
    for (size_t room = 0; status && getline(&line, &room, status) > 0;)
        if (text_starts_with(line, "NSpid:\t"))
            tid = (uint32_t)strtoul(strrchr(line, '\t'), NULL, 10);
    if (status)
        fclose(status);
    free(line);
    free(path);
    return tid;
}

const struct python_access python_live_access = {gather_live, own_tid_live};
