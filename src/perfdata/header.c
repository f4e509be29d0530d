#include "perfdata/header.h"

#include "perfdata/decode.h"
#include "perfdata/event_name.h"
#include "perfdata/extras.h"
#include "perfdata/features.h"
#include "perfdata/tracing.h"
#include "support/memory.h"

enum { ATTR_SIZE_MAX = 4096, EVENT_TYPE_NAME_SIZE = 64 };

static const char *const used_features[FEATURE_BITS] = {
    [FEATURE_TRACING_DATA] = "tracepoint formats",
    [FEATURE_BUILD_ID] = "build ids",
    [FEATURE_HOSTNAME] = "host name",
    [FEATURE_OSRELEASE] = "kernel release",
    [FEATURE_VERSION] = "tool version",
    [FEATURE_ARCH] = "architecture",
    [FEATURE_CPUDESC] = "CPU description",
    [FEATURE_CPUID] = "CPU id",
    [FEATURE_CMDLINE] = "command line",
    [FEATURE_EVENT_DESC] = "event names",
    [FEATURE_GROUP_DESC] = "groups",
    [FEATURE_COMPRESSED] = "compression",
    [FEATURE_CLOCK_DATA] = "time of day",
    [FEATURE_SIMPLEPERF_FILE] = "symbols",
    [FEATURE_SIMPLEPERF_META] = "event names",
    [FEATURE_SIMPLEPERF_FILE2] = "symbols",
    [FEATURE_TACHO] = "symbols and notes",
};

static void replace_text(char **text, char *with)
{
    free(*text);
    *text = with;
}

/* Text that fills its field may lack a NUL. */
static char *field_text(struct cursor field)
{
    return field.left
               ? text_copy_n((const char *)field.at, strnlen((const char *)field.at, field.left))
               : text_copy("");
}

static char *take_header_string(struct cursor *c)
{
    return field_text(take_cursor(c, take_u32(c)));
}

static void name_event(struct header *header, uint64_t event, char *name)
{
    if (event < header->events.len && *name)
        replace_text(&header->events.at[event].name, name);
    else
        free(name);
}

static void add_ids(struct header *header, uint32_t event, struct cursor ids)
{
    while (ids.left >= sizeof(uint64_t))
        *map_at(&header->event_of_id, take_u64(&ids)) = event;
}

static int add_event(struct header *header, struct cursor attr, struct cursor ids,
                     struct tacho_error *error)
{
    if (attr.left < PERF_ATTR_SIZE_VER0)
        return fail_with(error, -EBADMSG, "the description of an event is damaged");
    if (header->events.len == RECORDED_EVENTS_MAX)
        return fail_with(error, -E2BIG, "it has more than %d events", RECORDED_EVENTS_MAX);
    struct recorded_event event = {0};
    memcpy(&event.attr, attr.at, MIN(attr.left, sizeof event.attr));
    event.name = event_name_from_attr(&event.attr);
    add_ids(header, (uint32_t)header->events.len, ids);
    if (event.attr.type == PERF_TYPE_TRACEPOINT)
        *map_at(&header->event_of_tracepoint, event.attr.config) = header->events.len;
    VEC_PUSH(&header->events, event);
    return 0;
}

static void take_event_names(struct header *header, struct cursor *c)
{
    uint32_t count = take_u32(c), attr_size = take_u32(c);
    for (uint32_t i = 0; i < count && !c->overrun; i++) {
        take_bytes(c, attr_size);
        uint32_t id_count = take_u32(c);
        char *name = take_header_string(c);
        struct cursor ids = take_cursor(c, (uint64_t)id_count * sizeof(uint64_t));
        uint32_t event = id_count ? header_event_with_id(header, take_u64(&ids)) : NO_EVENT;
        name_event(header, event == NO_EVENT ? i : event, name);
    }
}

/* Pairs of strings, among them a line "NAME,TYPE,CONFIG" for each event. */
static void take_simpleperf_names(struct header *header, struct cursor c)
{
    while (c.left) {
        const char *key = take_string(&c), *line = take_string(&c);
        if (strcmp(key, "event_type_info") != 0)
            continue;
        for (uint32_t event = 0; *line; event++) {
            name_event(header, event, text_copy_n(line, strcspn(line, ",\n")));
            line += strcspn(line, "\n");
            line += *line != '\0';
        }
    }
}

static void name_tracepoint(struct header *header, uint64_t config, char *name)
{
    const uint64_t *event = map_find(&header->event_of_tracepoint, config);
    name_event(header, event ? *event : NO_EVENT, name);
}

/* Better names may come later, but a pipe need not have any. */
static void take_tracepoint_names(struct header *header, struct cursor c)
{
    struct trace_formats formats = trace_formats_start(c);
    for (struct trace_format format; trace_formats_next(&formats, &format);)
        name_tracepoint(header, format.id, text_format("%.128s:%s", format.system, format.name));
}

static char *take_command(struct cursor *c)
{
    char *command = allocate(c->left + 1, 1), *end = command;
    for (uint32_t left = take_u32(c); left && !c->overrun; left--) {
        char *word = take_header_string(c);
        end = stpcpy(stpcpy(end, end == command || c->overrun ? "" : " "), word);
        free(word);
    }
    return command;
}

/* False if it claims more than it holds. */
static bool parse_feature(struct header *header, unsigned feature, struct cursor c)
{
    char **const texts[] = {
        [FEATURE_HOSTNAME] = &header->host, [FEATURE_OSRELEASE] = &header->release,
        [FEATURE_VERSION] = &header->tool,  [FEATURE_ARCH] = &header->arch,
        [FEATURE_CPUDESC] = &header->cpu,
    };
    if (feature < COUNT_OF(texts) && texts[feature])
        replace_text(texts[feature], take_header_string(&c));
    else if (feature == FEATURE_CPUID)
        free(take_header_string(&c));
    else if (feature == FEATURE_CMDLINE)
        replace_text(&header->command, take_command(&c));
    else if (feature == FEATURE_EVENT_DESC)
        take_event_names(header, &c);
    else if (feature == FEATURE_TRACING_DATA)
        take_tracepoint_names(header, c);
    else if (feature == FEATURE_SIMPLEPERF_META)
        take_simpleperf_names(header, c);
    return !c.overrun;
}

static int damaged_feature(const struct header *header, unsigned feature, struct tacho_error *error)
{
    if (header->force)
        return 0;
    error_describe(error, -EBADMSG,
                   "its header is damaged: the section for the %s claims more bytes than it has",
                   used_features[feature]);
    error_remedy(error, "Use --force to read the samples without it.");
    return -EBADMSG;
}

int header_take_feature(struct header *header, unsigned feature, void *bytes, size_t size,
                        struct tacho_error *error)
{
    free(header->features[feature].bytes);
    header->features[feature] = (struct feature_bytes){bytes, size};
    if (size && !parse_feature(header, feature, header_feature(header, feature)))
        return damaged_feature(header, feature, error);
    return 0;
}

int header_describe(struct header *header, const struct described_events *events,
                    const struct features *features, struct tacho_error *error)
{
    int status = 0;
    for (size_t i = 0; !status && i < events->list.len; i++) {
        const struct described_event *event = &events->list.at[i];
        status =
            add_event(header, cursor_over(&event->attr, sizeof event->attr),
                      cursor_over(event->ids.at, event->ids.len * sizeof *event->ids.at), error);
    }
    for (unsigned feature = 0; !status && feature < FEATURE_BITS; feature++) {
        const struct bytes *section = &features->section[feature];
        if (section->len && used_features[feature])
            status = header_take_feature(header, feature, bytes_copy(section->at, section->len),
                                         section->len, error);
    }
    return status;
}

/* Before 2013, tracepoints were named by their config. */
static void take_event_type(struct header *header, struct cursor c)
{
    uint64_t config = take_u64(&c);
    name_tracepoint(header, config, field_text(c));
}

static void take_simpleperf_ids(struct header *header, struct cursor c)
{
    for (take_u64(&c); c.left;) {
        uint64_t event = take_u64(&c);
        struct cursor id = take_cursor(&c, sizeof(uint64_t));
        if (event < header->events.len)
            add_ids(header, (uint32_t)event, id);
    }
}

int header_take_record(struct header *header, const void *record, struct tacho_error *error)
{
    struct cursor c = record_body(record), ahead = c;
    switch (record_header(record).type) {
    case RECORD_ATTR: {
        take_u32(&ahead); /* type */
        struct cursor attr = take_cursor(&c, take_u32(&ahead) ?: PERF_ATTR_SIZE_VER0);
        return add_event(header, attr, c, error);
    }
    case RECORD_FEATURE: {
        uint64_t feature = take_u64(&c);
        if (feature >= FEATURE_BITS ||
            !(header->all_features || (used_features[feature] && c.left)))
            return 0;
        return header_take_feature(header, (unsigned)feature, bytes_copy(c.at, c.left), c.left,
                                   error);
    }
    case RECORD_EVENT_UPDATE:
        if (take_u64(&c) == EVENT_UPDATE_NAME) {
            uint32_t event = header_event_with_id(header, take_u64(&c));
            name_event(header, event, field_text(c));
        }
        return 0;
    case RECORD_EVENT_TYPE:
        take_event_type(header, c);
        return 0;
    case RECORD_SIMPLEPERF_EVENT_ID:
        take_simpleperf_ids(header, c);
        return 0;
    default:
        return 0;
    }
}

/* NULL if the file does not hold it. */
static void *read_section(const struct input *input, struct file_section section)
{
    if (section.size > FEATURE_SIZE_MAX || !input_holds(input, section.offset, section.size))
        return NULL;
    void *bytes = allocate(section.size + 1, 1);
    input_read(input, bytes, section.size, section.offset);
    return bytes;
}

static int read_events(struct header *header, const struct input *input,
                       const struct file_header *file, struct tacho_error *error)
{
    uint64_t attr_size = file->attr_entry_size - sizeof(struct file_section);
    if (attr_size > ATTR_SIZE_MAX || file->attrs.size < file->attr_entry_size)
        return fail_with(error, -EBADMSG, "its header is damaged: it describes no event");
    void *entries = read_section(input, file->attrs);
    if (!entries)
        return fail_with(error, -EBADMSG, "it ends before the description of its events");

    int status = 0;
    uint64_t id_bytes_left = input->size; /* lists that overlap could take for ever */
    for (struct cursor c = cursor_over(entries, file->attrs.size);
         !status && c.left >= file->attr_entry_size;) {
        struct cursor attr = take_cursor(&c, attr_size);
        struct file_section list;
        take_into(&c, &list, sizeof list);
        void *ids = list.size <= id_bytes_left ? read_section(input, list) : NULL;
        id_bytes_left -= ids ? list.size : 0;
        status = add_event(header, attr, cursor_over(ids, ids ? list.size : 0), error);
        free(ids);
    }
    free(entries);
    return status;
}

static void read_event_types(struct header *header, const struct input *input,
                             struct file_section section)
{
    size_t entry_size = sizeof(uint64_t) + EVENT_TYPE_NAME_SIZE;
    section.size = MIN(section.size, header->events.len * entry_size);
    void *entries = read_section(input, section);
    for (struct cursor c = cursor_over(entries, section.size); entries && c.left;)
        take_event_type(header, take_cursor(&c, entry_size));
    free(entries);
}

static int read_features(struct header *header, const struct input *input,
                         const struct file_header *file, struct tacho_error *error)
{
    uint64_t entry = file->data.offset + file->data.size;
    int status = 0;
    for (unsigned feature = 0; !status && feature < FEATURE_BITS; feature++) {
        if (!(file->features[feature / 64] >> feature % 64 & 1))
            continue;
        struct file_section section;
        bool listed = input_read(input, &section, sizeof section, entry) == sizeof section;
        entry += sizeof section;
        if (!listed || !input_holds(input, section.offset, section.size)) {
            header->is_cut = true;
        } else if (used_features[feature] ||
                   (header->all_features && section.size <= FEATURE_SIZE_MAX)) {
            void *bytes = read_section(input, section);
            status = bytes ? header_take_feature(header, feature, bytes, section.size, error)
                           : fail_with(error, -E2BIG, "its section for the %s is above %d MiB",
                                       used_features[feature], FEATURE_SIZE_MAX >> 20);
        }
    }
    return status;
}

int header_read(struct header *header, const struct input *input, const struct file_header *file,
                struct tacho_error *error)
{
    int status = read_events(header, input, file, error);
    if (status < 0)
        return status;
    read_event_types(header, input, file->event_types);
    bool finished = file->data.size && input_holds(input, file->data.offset, file->data.size);
    return finished ? read_features(header, input, file, error) : 0;
}

uint32_t header_event_of(const struct header *header, const void *record)
{
    if (header->events.len <= 1)
        return header->events.len ? 0 : NO_EVENT;
    uint64_t id = decode_id(&header->events.at[0].attr, record);
    return id ? header_event_with_id(header, id) : 0;
}

void header_free(struct header *header)
{
    VEC_EACH(event, &header->events)
        free(event->name);
    VEC_FREE(&header->events);
    map_free(&header->event_of_id);
    map_free(&header->event_of_tracepoint);
    for (unsigned feature = 0; feature < FEATURE_BITS; feature++)
        free(header->features[feature].bytes);
    free(header->tool);
    free(header->host);
    free(header->release);
    free(header->arch);
    free(header->cpu);
    free(header->command);
    *header = (struct header){0};
}
