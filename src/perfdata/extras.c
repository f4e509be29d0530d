#include "perfdata/extras.h"

#include <zstd.h>

#include "perfdata/encode.h"
#include "perfdata/format.h"

#define MARK "tacho"

enum {
    MARK_SIZE = sizeof MARK - 1,
    START_MARKS_CHAINS = 1 << 0,
    START_IS_WINDOW = 1 << 1,
    EDGE_KIND_BITS = 2,
    /* A list goes on in another record from here, which leaves room for its longest entry. */
    LIST_RECORD_SIZE = RECORD_SIZE_MAX - 2 * EXTRA_TEXT_MAX,
    SECTION_LEVEL = 3,
    EVENT_TYPE_SIZE = 80, /* perf 7.2 warns of a shorter record of this type */
};

static size_t extra_begin(struct bytes *out, enum extra_kind kind)
{
    size_t start = record_begin(out, RECORD_EVENT_TYPE, 0);
    put_bytes(out, MARK, MARK_SIZE);
    put_u8(out, EXTRAS_VERSION);
    put_u16(out, (uint16_t)kind);
    return start;
}

static void extra_end(struct bytes *out, size_t start)
{
    if (out->len - start < EVENT_TYPE_SIZE)
        put_padding(out, start, EVENT_TYPE_SIZE);
    record_end(out, start);
}

static void put_text(struct bytes *out, const char *text)
{
    put_bytes(out, text, strnlen(text, EXTRA_TEXT_MAX));
    put_u8(out, 0);
}

/* A list is its size in bytes, then its entries. */
static size_t list_begin(struct bytes *out)
{
    put_u16(out, 0);
    return out->len;
}

static void list_end(struct bytes *out, size_t start)
{
    uint16_t size = (uint16_t)(out->len - start);
    memcpy(out->at + start - sizeof size, &size, sizeof size);
}

void extra_put_start(struct bytes *out, const struct extra_start *start)
{
    size_t record = extra_begin(out, EXTRA_START);
    put_u32(out, start->rank);
    put_u32(out, start->ranks);
    put_u32(out, (start->marks_chains ? START_MARKS_CHAINS : 0) |
                     (start->is_window ? START_IS_WINDOW : 0));
    put_text(out, start->host);
    put_text(out, start->command);
    extra_end(out, record);
}

void extra_put_end(struct bytes *out)
{
    extra_end(out, extra_begin(out, EXTRA_END));
}

void extra_put_names_anew(struct bytes *out)
{
    extra_end(out, extra_begin(out, EXTRA_NAMES_ANEW));
}

void extra_put_note(struct bytes *out, const struct note *note)
{
    size_t record = extra_begin(out, EXTRA_NOTE);
    put_text(out, note->text);
    put_u8(out, (uint8_t)note->weight);
    put_text(out, note->key);
    put_text(out, note->subject);
    extra_end(out, record);
}

void extra_put_region(struct bytes *out, const struct extra_region *region)
{
    size_t record = extra_begin(out, EXTRA_REGION);
    put_u32(out, region->id);
    put_text(out, region->name);
    extra_end(out, record);
}

void extra_put_interpreted(struct bytes *out, const struct extra_interpreted *function)
{
    size_t record = extra_begin(out, EXTRA_INTERPRETED);
    put_u32(out, function->number);
    put_text(out, function->file);
    put_text(out, function->name);
    extra_end(out, record);
}

static void put_binary(struct bytes *out, const struct extra_functions *binary)
{
    put_u64(out, binary->inode);
    put_u8(out, binary->kind);
    put_u8(out, binary->build_id_size);
    put_bytes(out, binary->build_id, binary->build_id_size);
    put_text(out, binary->path);
}

void extra_put_functions(struct bytes *out, const struct extra_functions *binary,
                         const struct carried_function *functions, size_t count)
{
    for (size_t i = 0; i < count;) {
        size_t record = extra_begin(out, EXTRA_FUNCTIONS);
        put_binary(out, binary);
        size_t list = list_begin(out);
        for (; i < count && out->len - record < LIST_RECORD_SIZE; i++) {
            put_varint(out, functions[i].start);
            put_varint(out, functions[i].end - functions[i].start);
            put_text(out, functions[i].name);
        }
        list_end(out, list);
        extra_end(out, record);
    }
}

void extra_put_source(struct bytes *out, const struct extra_functions *binary,
                      const struct carried_frame *frames, size_t count)
{
    enum { BESIDE_TEXTS = 64 };
    size_t i = 0;
    do {
        size_t record = extra_begin(out, EXTRA_SOURCE);
        put_binary(out, binary);
        size_t list = list_begin(out);
        for (; i < count && out->len - record < LIST_RECORD_SIZE - BESIDE_TEXTS; i++) {
            put_varint(out, frames[i].offset);
            put_varint(out, frames[i].line);
            put_text(out, frames[i].function);
            put_text(out, frames[i].file);
        }
        list_end(out, list);
        extra_end(out, record);
    } while (i < count);
}

void extra_put_unsampled(struct bytes *out, const struct extra_unsampled *unsampled)
{
    size_t record = extra_begin(out, EXTRA_UNSAMPLED);
    put_u32(out, unsampled->event);
    put_u64(out, unsampled->samples);
    put_u64(out, unsampled->period);
    put_u64(out, unsampled->so_far_ns);
    extra_end(out, record);
}

void extra_put_span(struct bytes *out, const struct extra_span *span)
{
    size_t record = extra_begin(out, EXTRA_SPAN);
    put_u64(out, span->start);
    put_u64(out, span->end);
    extra_end(out, record);
}

void extra_put_wait_began(struct bytes *out, const struct extra_wait_began *wait)
{
    size_t record = extra_begin(out, EXTRA_WAIT_BEGAN);
    put_u32(out, wait->tid);
    put_u64(out, wait->time);
    put_u64(out, wait->began);
    extra_end(out, record);
}

void extra_put_gate_move(struct bytes *out, bool opens, uint64_t time_ns)
{
    size_t record = extra_begin(out, opens ? EXTRA_GATE_OPENED : EXTRA_GATE_CLOSED);
    put_u64(out, time_ns);
    extra_end(out, record);
}

void extra_put_result(struct bytes *out, const char *json)
{
    for (; *json; json += strnlen(json, EXTRA_TEXT_MAX)) {
        size_t record = extra_begin(out, EXTRA_RESULT);
        put_text(out, json);
        extra_end(out, record);
    }
}

void extra_put_jit_code(struct bytes *out, uint64_t inode, const char *path,
                        const struct carried_jit_item *items, size_t count)
{
    for (size_t i = 0; i < count;) {
        size_t record = extra_begin(out, EXTRA_JIT_CODE);
        put_u64(out, inode);
        put_text(out, path);
        size_t list = list_begin(out);
        for (; i < count && out->len - record < LIST_RECORD_SIZE; i++) {
            put_u8(out, (uint8_t)items[i].kind);
            put_varint(out, items[i].time);
            put_varint(out, items[i].start);
            put_varint(out, items[i].size);
            put_text(out, items[i].text);
        }
        list_end(out, list);
        extra_end(out, record);
    }
}

/* Puts edges until the thread changes or the record is full, and returns how many. */
static size_t put_edge_record(struct bytes *out, const struct recorded_edge *edges, size_t count)
{
    size_t record = extra_begin(out, EXTRA_EDGES);
    uint64_t time = edges->time_ns;
    put_u32(out, edges->pid);
    put_u32(out, edges->tid);
    put_u64(out, time);
    size_t list = list_begin(out), i = 0;
    for (; i < count && out->len - record < LIST_RECORD_SIZE; i++) {
        if (edges[i].tid != edges->tid || edges[i].pid != edges->pid)
            break;
        put_varint(out, edges[i].time_ns - time);
        put_varint(out, (uint64_t)edges[i].region << EDGE_KIND_BITS | edges[i].kind);
        time = edges[i].time_ns;
    }
    list_end(out, list);
    extra_end(out, record);
    return i;
}

void extra_put_edges(struct bytes *out, const struct recorded_edge *edges, size_t count)
{
    for (size_t done = 0; done < count;)
        done += put_edge_record(out, edges + done, count - done);
}

void extras_section_put(struct bytes *out, const struct bytes *records)
{
    size_t room = ZSTD_compressBound(records->len);
    size_t size =
        ZSTD_compress(put_room(out, room), room, records->at, records->len, SECTION_LEVEL);
    if (ZSTD_isError(size))
        out_of_memory();
    out->len -= room - size;
}

static void take_start(struct cursor *c, struct extra_start *start)
{
    start->rank = take_u32(c);
    start->ranks = take_u32(c);
    uint32_t flags = take_u32(c);
    start->marks_chains = flags & START_MARKS_CHAINS;
    start->is_window = flags & START_IS_WINDOW;
    start->host = take_string(c);
    start->command = take_string(c);
}

static void take_functions(struct cursor *c, struct extra_functions *functions)
{
    functions->inode = take_u64(c);
    functions->kind = take_u8(c);
    functions->build_id_size = take_u8(c);
    functions->build_id = take_bytes(c, functions->build_id_size);
    functions->path = take_string(c);
    functions->list = take_cursor(c, take_u16(c));
}

static void take_jit_code(struct cursor *c, struct extra_functions *code)
{
    *code = (struct extra_functions){.inode = take_u64(c)};
    code->path = take_string(c);
    code->list = take_cursor(c, take_u16(c));
}

/* Only zeros follow the text of a note that has no identity. */
static void take_note(struct cursor *c, struct note *note)
{
    *note = note_of_text(take_string(c));
    uint8_t weight = c->left ? take_u8(c) : 0;
    if (!weight)
        return;
    note->weight = MIN(weight, NOTE_INCOMPLETE);
    note->key = take_string(c);
    note->subject = take_string(c);
}

static void take_region(struct cursor *c, struct extra_region *region)
{
    region->id = take_u32(c);
    region->name = take_string(c);
    c->overrun |= region->id >= RECORDED_REGIONS_MAX;
}

static void take_edges(struct cursor *c, struct extra_edges *edges)
{
    edges->pid = take_u32(c);
    edges->tid = take_u32(c);
    edges->time = take_u64(c);
    edges->list = take_cursor(c, take_u16(c));
}

static void take_interpreted(struct cursor *c, struct extra_interpreted *function)
{
    function->number = take_u32(c);
    function->file = take_string(c);
    function->name = take_string(c);
}

static enum extra_kind take_extra(struct cursor *c, struct extra *extra)
{
    switch (take_u16(c)) {
    case EXTRA_START:
        take_start(c, &extra->start);
        return EXTRA_START;
    case EXTRA_END:
        return EXTRA_END;
    case EXTRA_NAMES_ANEW:
        return EXTRA_NAMES_ANEW;
    case EXTRA_NOTE:
        take_note(c, &extra->note);
        return EXTRA_NOTE;
    case EXTRA_FUNCTIONS:
        take_functions(c, &extra->functions);
        return EXTRA_FUNCTIONS;
    case EXTRA_SOURCE:
        take_functions(c, &extra->functions);
        return EXTRA_SOURCE;
    case EXTRA_UNSAMPLED:
        extra->unsampled.event = take_u32(c);
        extra->unsampled.samples = take_u64(c);
        extra->unsampled.period = take_u64(c);
        extra->unsampled.so_far_ns = c->left < sizeof(uint64_t) ? 0 : take_u64(c);
        return EXTRA_UNSAMPLED;
    case EXTRA_SPAN:
        extra->span.start = take_u64(c);
        extra->span.end = take_u64(c);
        return EXTRA_SPAN;
    case EXTRA_WAIT_BEGAN:
        extra->wait_began.tid = take_u32(c);
        extra->wait_began.time = take_u64(c);
        extra->wait_began.began = take_u64(c);
        return EXTRA_WAIT_BEGAN;
    case EXTRA_GATE_CLOSED:
        extra->gate_moved_ns = take_u64(c);
        return EXTRA_GATE_CLOSED;
    case EXTRA_GATE_OPENED:
        extra->gate_moved_ns = take_u64(c);
        return EXTRA_GATE_OPENED;
    case EXTRA_RESULT:
        extra->result = take_string(c);
        return EXTRA_RESULT;
    case EXTRA_JIT_CODE:
        take_jit_code(c, &extra->functions);
        return EXTRA_JIT_CODE;
    case EXTRA_REGION:
        take_region(c, &extra->region);
        return EXTRA_REGION;
    case EXTRA_EDGES:
        take_edges(c, &extra->edges);
        return EXTRA_EDGES;
    case EXTRA_INTERPRETED:
        take_interpreted(c, &extra->interpreted);
        return EXTRA_INTERPRETED;
    default:
        return EXTRA_NONE;
    }
}

int extra_decode(const void *record, struct extra *extra, struct tacho_error *error)
{
    extra->kind = EXTRA_NONE;
    struct cursor c = record_body(record);
    const void *mark = take_bytes(&c, MARK_SIZE);
    if (record_header(record).type != RECORD_EVENT_TYPE || !mark ||
        memcmp(mark, MARK, MARK_SIZE) != 0)
        return 0;

    unsigned version = take_u8(&c);
    if (version > EXTRAS_VERSION) {
        error_describe(error, -ENOTSUP, "the recording is of version %u, and this tacho reads %d",
                       version, EXTRAS_VERSION);
        error_remedy(error, "Read it with the release of tacho that made it, or with perf.");
        return -ENOTSUP;
    }
    enum extra_kind kind = take_extra(&c, extra);
    if (c.overrun)
        return fail_with(error, -EBADMSG, "one of tacho's own records is damaged");
    extra->kind = kind;
    return 0;
}

int extras_section_unpack(struct cursor section, struct bytes *out, struct tacho_error *error)
{
    unsigned long long size = ZSTD_getFrameContentSize(section.at, section.left);
    if (size > EXTRAS_SECTION_MAX)
        return fail_with(error, -EBADMSG, "tacho's section is damaged, or holds more than %d MiB",
                         EXTRAS_SECTION_MAX >> 20);
    VEC_RESERVE(out, out->len + size + 1);
    struct cursor records = cursor_over(out->at + out->len, size);
    if (ZSTD_decompress(out->at + out->len, size, section.at, section.left) != size)
        return fail_with(error, -EBADMSG, "tacho's section is damaged");
    while (records.left >= sizeof(struct perf_event_header)) {
        uint16_t length = record_header(records.at).size;
        if (!take_bytes(&records, length) || length < sizeof(struct perf_event_header))
            return fail_with(error, -EBADMSG, "tacho's section has a damaged record");
        out->len += length;
    }
    return 0;
}

int extras_section_visit(struct cursor section, void (*visit)(void *context, struct extra *extra),
                         void *context, struct tacho_error *error)
{
    struct bytes records = {0};
    int unpacked = extras_section_unpack(section, &records, error), status = 0;
    for (size_t at = 0; !status && at < records.len; at += record_header(records.at + at).size) {
        struct extra extra;
        status = extra_decode(records.at + at, &extra, error);
        if (extra.kind != EXTRA_NONE)
            visit(context, &extra);
    }
    VEC_FREE(&records);
    return status ?: unpacked;
}

bool extra_next_function(struct extra_functions *functions, struct carried_function *function)
{
    struct cursor *c = &functions->list;
    function->start = take_varint(c);
    function->end = function->start + take_varint(c);
    function->name = take_string(c);
    return !c->overrun && function->end >= function->start;
}

bool extra_next_frame(struct extra_functions *source, struct carried_frame *frame)
{
    struct cursor *c = &source->list;
    frame->offset = take_varint(c);
    frame->line = take_varint(c);
    frame->function = take_string(c);
    frame->file = take_string(c);
    return !c->overrun;
}

bool extra_next_jit_item(struct extra_functions *code, struct carried_jit_item *item)
{
    struct cursor *c = &code->list;
    item->kind = take_u8(c);
    item->time = take_varint(c);
    item->start = take_varint(c);
    item->size = take_varint(c);
    item->text = take_string(c);
    return !c->overrun;
}

bool extra_next_edge(struct extra_edges *edges, struct recorded_edge *edge)
{
    edges->time += take_varint(&edges->list);
    uint64_t word = take_varint(&edges->list);
    uint64_t region = word >> EDGE_KIND_BITS, kind = word & ((1 << EDGE_KIND_BITS) - 1);
    if (edges->list.overrun || region >= RECORDED_REGIONS_MAX || kind > RECORDED_GAP)
        return false;
    *edge = (struct recorded_edge){.time_ns = edges->time,
                                   .pid = edges->pid,
                                   .tid = edges->tid,
                                   .region = (uint32_t)region,
                                   .kind = (enum recorded_edge_kind)kind};
    return true;
}
