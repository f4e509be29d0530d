#include "output/syscall/lines.h"

#include "base/clock.h"
#include "output/profile/script_fields.h"
#include "output/term/padded.h"
#include "support/printable.h"
#include "syscall/tracepoints.h"

enum { BATCH_SIZE = 1 << 16, TIME_WIDTH = 6, DURATION_WIDTH = 4 };

/* Another ABI's arguments may be others, or in another order. */
static const struct argument_styles *styles_of(struct syscall_lines *lines,
                                               const struct syscall *call)
{
    uint64_t *known =
        map_at(&lines->styles, (uint64_t)call->kind.abi << 32 | call->kind.name_number);
    if (!*known) {
        struct trace_layout signature = {0};
        if (!call->layout && call->kind.abi == syscall_abi_of(ARCH_HOST, false))
            signature = syscall_signature(lines->machine, call->kind.name);
        struct argument_styles styles =
            argument_styles_of(call->kind.name, call->layout ?: &signature);
        *known = (uintptr_t)bytes_copy(&styles, sizeof styles);
        trace_layout_free(&signature);
    }
    return (const struct argument_styles *)*known;
}

static const char *label_of(struct syscall_lines *lines, uint32_t number)
{
    while (lines->labels.len <= number) {
        const struct named_thread *thread =
            replay_thread(lines->replay, (uint32_t)lines->labels.len);
        char *safe = printable(thread->comm, "");
        VEC_PUSH(&lines->labels, text_format("): %s/%d ", safe, (int)thread->tid));
        free(safe);
    }
    return lines->labels.at[number];
}

static void put_milliseconds(struct bytes *out, uint64_t ns, size_t width)
{
    uint64_t us = (ns + NS_PER_US / 2) / NS_PER_US;
    put_number(out, us / 1000, 10, ' ', width);
    put_u8(out, '.');
    put_number(out, us % 1000, 10, '0', 3);
}

static void put_duration(struct bytes *out, const struct syscall *call)
{
    if (!call->is_timed && call->end_ns == call->start_ns) {
        put_fill(out, ' ', 0, DURATION_WIDTH + strlen(".000 ms"));
        return;
    }
    put_text(out, call->is_timed ? "" : ">");
    put_milliseconds(out, call->end_ns - call->start_ns, DURATION_WIDTH - !call->is_timed);
    put_text(out, " ms");
}

static void put_stack(struct syscall_lines *lines, const struct syscall *call)
{
    enum { FIELDS = FIELD_IP | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO };
    const struct frame *frames = call->stack.at;
    size_t depth = MIN(call->stack.len, lines->max_stack ?: UINT64_MAX);
    lines->frames.locations = replay_locations(lines->replay);
    for (size_t i = 0; i < depth; i++) {
        if (i && frames[i].inferred && !frames[i - 1].inferred)
            put_stack_marker(&lines->out, INFERRED_NAME, FIELDS);
        put_stack_frame(&lines->out, &lines->frames, &frames[i], FIELDS);
    }
    if (call->stack_is_truncated && depth == call->stack.len)
        put_stack_marker(&lines->out, TRUNCATED_NAME, FIELDS);
}

void syscall_lines_add(struct syscall_lines *lines, const struct syscall *call, uint64_t origin_ns)
{
    struct bytes *out = &lines->out;
    const struct argument_styles *styles = styles_of(lines, call);
    put_milliseconds(out, MAX(call->start_ns, origin_ns) - origin_ns, TIME_WIDTH);
    put_text(out, " (");
    put_duration(out, call);
    put_text(out, label_of(lines, call->thread));
    put_text(out, call->kind.name);
    put_u8(out, '(');
    put_arguments(out, styles, call);
    put_text(out, ") = ");
    put_result(out, styles, call);
    put_u8(out, '\n');
    put_stack(lines, call);
    if (out->len >= BATCH_SIZE)
        syscall_lines_flush(lines);
}

void syscall_lines_flush(struct syscall_lines *lines)
{
    if (lines->out.len && !lines->failure &&
        (fwrite(lines->out.at, lines->out.len, 1, lines->stream) != 1 || fflush(lines->stream)))
        lines->failure = -errno;
    lines->out.len = 0;
}

void syscall_lines_free(struct syscall_lines *lines)
{
    MAP_EACH(struct argument_styles, styles, &lines->styles)
        free(styles);
    map_free(&lines->styles);
    VEC_EACH(label, &lines->labels)
        free(*label);
    VEC_FREE(&lines->labels);
    VEC_FREE(&lines->out);
    frame_texts_free(&lines->frames);
}
