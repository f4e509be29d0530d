#include "output/profile/evlist.h"

#include <inttypes.h>

#include "perfdata/fields.h"
#include "support/memory.h"
#include "support/printable.h"

struct bit_name {
    uint64_t bit;
    const char *name;
};

/* clang-format off */
#define SAMPLE(name) {PERF_SAMPLE_##name, #name}
#define FORMAT(name) {PERF_FORMAT_##name, #name}
#define BRANCH(name) {PERF_SAMPLE_BRANCH_##name, #name}

static const struct bit_name sample_bits[] = {
    SAMPLE(IP), SAMPLE(TID), SAMPLE(TIME), SAMPLE(ADDR), SAMPLE(READ), SAMPLE(CALLCHAIN),
    SAMPLE(ID), SAMPLE(CPU), SAMPLE(PERIOD), SAMPLE(STREAM_ID), SAMPLE(RAW), SAMPLE(BRANCH_STACK),
    SAMPLE(REGS_USER), SAMPLE(STACK_USER), SAMPLE(IDENTIFIER), SAMPLE(REGS_INTR), SAMPLE(DATA_SRC),
    SAMPLE(WEIGHT), SAMPLE(PHYS_ADDR), SAMPLE(AUX), SAMPLE(CGROUP), SAMPLE(DATA_PAGE_SIZE),
    SAMPLE(CODE_PAGE_SIZE), SAMPLE(WEIGHT_STRUCT), SAMPLE(TRANSACTION), {0},
};

static const struct bit_name format_bits[] = {
    FORMAT(TOTAL_TIME_ENABLED), FORMAT(TOTAL_TIME_RUNNING), FORMAT(ID), FORMAT(GROUP),
    FORMAT(LOST), {0},
};

static const struct bit_name branch_bits[] = {
    BRANCH(USER), BRANCH(KERNEL), BRANCH(HV), BRANCH(ANY), BRANCH(ANY_CALL), BRANCH(ANY_RETURN),
    BRANCH(IND_CALL), BRANCH(ABORT_TX), BRANCH(IN_TX), BRANCH(NO_TX), BRANCH(COND),
    BRANCH(CALL_STACK), BRANCH(IND_JUMP), BRANCH(CALL), BRANCH(NO_FLAGS), BRANCH(NO_CYCLES),
    BRANCH(TYPE_SAVE), BRANCH(HW_INDEX), BRANCH(PRIV_SAVE), {0},
};
/* clang-format on */

/* Bits that have no name here follow as a number. */
static void add_bits(char **line, uint64_t value, const struct bit_name *bits)
{
    char *names = text_copy("");
    for (; bits->bit; value &= ~bits++->bit)
        if (value & bits->bit)
            text_append(&names, "|", "%s", bits->name);
    if (value)
        text_append(&names, "|", "%#" PRIx64, value);
    text_append(line, " ", "%s", names);
    free(names);
}

/* Those of its members that are not 0. */
static void add_attr(char **line, const struct perf_event_attr *attr)
{
    /* clang-format off */
#define PLAIN(member) {#member, .value = attr->member}
#define IN_HEX(member) {#member, attr->member, .in_hex = true}
#define BITS(member, names) {#member, attr->member, .bits = (names)}
    const struct {
        const char *name;
        uint64_t value;
        bool in_hex;
        const struct bit_name *bits;
    } members[] = {
        PLAIN(type), PLAIN(size), IN_HEX(config),
        {"{ sample_period, sample_freq }", .value = attr->sample_period},
        BITS(sample_type, sample_bits), BITS(read_format, format_bits),
        PLAIN(disabled), PLAIN(inherit), PLAIN(pinned), PLAIN(exclusive), PLAIN(exclude_user),
        PLAIN(exclude_kernel), PLAIN(exclude_hv), PLAIN(exclude_idle), PLAIN(mmap), PLAIN(comm),
        PLAIN(freq), PLAIN(inherit_stat), PLAIN(enable_on_exec), PLAIN(task), PLAIN(watermark),
        PLAIN(precise_ip), PLAIN(mmap_data), PLAIN(sample_id_all), PLAIN(exclude_host),
        PLAIN(exclude_guest), PLAIN(exclude_callchain_kernel), PLAIN(exclude_callchain_user),
        PLAIN(mmap2), PLAIN(comm_exec), PLAIN(use_clockid), PLAIN(context_switch),
        PLAIN(write_backward), PLAIN(namespaces), PLAIN(ksymbol), PLAIN(bpf_event),
        PLAIN(aux_output), PLAIN(cgroup), PLAIN(text_poke), PLAIN(build_id), PLAIN(inherit_thread),
        PLAIN(remove_on_exec), PLAIN(sigtrap),
        {"{ wakeup_events, wakeup_watermark }", .value = attr->wakeup_events},
        PLAIN(bp_type),
        {"{ bp_addr, config1 }", attr->config1, .in_hex = true},
        {"{ bp_len, config2 }", attr->config2, .in_hex = true},
        BITS(branch_sample_type, branch_bits), IN_HEX(sample_regs_user), PLAIN(sample_stack_user),
        PLAIN(clockid), IN_HEX(sample_regs_intr), PLAIN(aux_watermark), PLAIN(sample_max_stack),
        PLAIN(aux_sample_size), PLAIN(sig_data),
    };
    /* clang-format on */
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        if (!members[i].value)
            continue;
        text_append(line, ", ", "%s:", members[i].name);
        if (members[i].bits)
            add_bits(line, members[i].value, members[i].bits);
        else
            text_append(line, " ", members[i].in_hex ? "%#" PRIx64 : "%" PRIu64, members[i].value);
    }
}

static void add_trace_fields(char **line, const struct header *header,
                             const struct recorded_event *event)
{
    struct trace_layout layout = trace_layout_of(header, event);
    char *names = text_copy("");
    VEC_EACH(field, &layout.fields)
        if (strncmp(field->name, "common_", strlen("common_")) != 0)
            text_append(&names, ",", "%s", field->name);
    if (event->attr.type != PERF_TYPE_TRACEPOINT)
        text_append(line, ", ", "(not a tracepoint)");
    else if (*names)
        text_append(line, ", ", "trace_fields: %s", names);
    else
        text_append(line, ", ", "(no trace field)");
    free(names);
    trace_layout_free(&layout);
}

static char *describe_event(const struct header *header, const struct recorded_event *event,
                            const struct evlist_options *options)
{
    char *details = text_copy(""), *line = text_copy(event->name);
    if (options->attrs)
        add_attr(&details, &event->attr);
    else if (options->rates)
        text_append(&details, "", "sample_%s=%llu", event->attr.freq ? "freq" : "period",
                    event->attr.sample_period);
    if (options->trace_fields)
        add_trace_fields(&details, header, event);
    if (*details)
        text_append(&line, ": ", "%s", details);
    free(details);
    return line;
}

/* The group that this event leads, if it does. `count` is set to its number of events. */
static char *describe_group(const struct header *header, size_t leader, size_t *count)
{
    struct cursor c = header_feature(header, FEATURE_GROUP_DESC);
    for (uint32_t left = take_u32(&c); left && !c.overrun; left--) {
        struct cursor field = take_cursor(&c, take_u32(&c));
        uint32_t first = take_u32(&c), members = take_u32(&c);
        if (first != leader || members < 2 || members > header->events.len - leader)
            continue;
        const char *name = take_string(&field);
        char *names = text_copy("");
        for (size_t i = 0; i < members; i++)
            text_append(&names, ",", "%s", header->events.at[leader + i].name);
        char *line = text_format("%s{%s}", strcmp(name, UNNAMED_GROUP) ? name : "", names);
        free(names);
        *count = members;
        return line;
    }
    return NULL;
}

void evlist_write(FILE *stream, const struct header *header, const struct evlist_options *options)
{
    for (size_t i = 0, count; i < header->events.len; i += count) {
        count = 1;
        char *line = options->groups ? describe_group(header, i, &count) : NULL;
        line = line ?: describe_event(header, &header->events.at[i], options);
        char *safe = printable(line, "");
        fprintf(stream, "%s\n", safe);
        free(safe);
        free(line);
    }
}
