/* Arbitrary memory, read as that of a CPython process.
 *
 * The input is a version, then words of two bytes, each of which stands for a small number, a
 * pointer into the memory, or that to the type of code objects: plain random bytes would never get
 * past the first pointer. */
#include <errno.h>

#include "fuzz.h"
#include "stack/python_history.h"

#define MEMORY_START UINT64_C(0x10000)
#define CODE_TYPE UINT64_C(0xc0de0000)

enum { PID = 1, WORDS_MAX = 1 << 14, VERSIONS = 4 };

static uint64_t memory[WORDS_MAX];

static ssize_t gather(uint32_t tid UNUSED, struct iovec to, const struct iovec *from, size_t count)
{
    size_t done = 0;
    for (size_t i = 0; i < count; done += from[i++].iov_len) {
        uint64_t at = (uintptr_t)from[i].iov_base - MEMORY_START;
        if (at > sizeof memory || from[i].iov_len > sizeof memory - at)
            return done ? (ssize_t)done : -EFAULT;
        if (done + from[i].iov_len > to.iov_len)
            abort();
        memcpy((char *)to.iov_base + done, (char *)memory + at, from[i].iov_len);
    }
    return (ssize_t)done;
}

static uint32_t own_tid(uint32_t tid)
{
    return tid;
}

static uint64_t expand(uint16_t word)
{
    uint64_t value = word >> 2;
    switch (word & 3) {
    case 0:
        return value;
    case 1:
        return MEMORY_START + value * sizeof *memory;
    case 2:
        return CODE_TYPE;
    default:
        return value * UINT64_C(0x9e3779b97f4a7c15);
    }
}

static void check(struct python_frames frames, struct python_history *history)
{
    if (!frames.len)
        return;
    if (frames.len > PYTHON_FRAMES_MAX || !frames.at[frames.len - 1].anchor)
        abort();
    python_history_add(history, 0, frames, 0);
    python_history_steady(history, 0, frames);
    const struct python_code *code = frames.at->code;
    python_code_line(code, (uint32_t)frames.at->offset);
    if (strlen(python_code_name(code)) + 1 != code->name_size ||
        strlen(python_code_file(code)) > UINT16_MAX)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_over(data, size);
    struct python_build build = {.version = PYTHON_VERSION(11U + take_u8(&input) % VERSIONS, 2),
                                 .runtime = MEMORY_START,
                                 .code_type = CODE_TYPE};
    memset(memory, 0, sizeof memory);
    for (size_t i = 0; i < WORDS_MAX && input.left; i++)
        memory[i] = expand(take_u16(&input));
    memcpy(memory, "xdebugpy", sizeof *memory);
    if (!python_layout_of(build.version, memory, sizeof memory, &build.layout))
        return 0;

    static const struct python_access access = {gather, own_tid};
    struct python_runtime runtime = {.build = &build};
    struct python_reader *reader = python_reader_new(&access);
    struct python_history history = {0};
    check(python_read(reader, &runtime, PID, PID), &history);
    check(python_read_twice(reader, &runtime, PID, PID), &history);
    python_find_code(reader, &runtime, PID, PID, &(struct code_search){memory + 1, 4, 256},
                     &(struct python_frame){0});
    python_history_free(&history);
    python_reader_free(reader);
    return 0;
}
