#include "record/options.h"

#include <linux/perf_event.h>
#include <strings.h>

#include "base/text.h"
#include "support/memory.h"

static bool take_mode(const char *text, size_t length, enum call_graph_mode *mode)
{
    static const struct {
        const char *name;
        enum call_graph_mode mode;
    } modes[] = {{"unwind", CALL_GRAPH_UNWIND}, {"fp", CALL_GRAPH_FP},
                 {"dwarf", CALL_GRAPH_DWARF},   {"lbr", CALL_GRAPH_LBR},
                 {"none", CALL_GRAPH_NONE},     {"no", CALL_GRAPH_NONE}};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        if (strlen(modes[i].name) == length && strncasecmp(text, modes[i].name, length) == 0) {
            *mode = modes[i].mode;
            return true;
        }
    }
    return false;
}

int call_graph_parse(struct call_graph *graph, const char *text, struct tacho_error *error)
{
    size_t length = strcspn(text, ",");
    *graph = (struct call_graph){0};
    if (!take_mode(text, length, &graph->mode))
        return fail_with(error, -EINVAL, "'%s' is not one of unwind, fp, dwarf, lbr and none",
                         text);
    if (!text[length])
        return 0;
    if (graph->mode == CALL_GRAPH_LBR || graph->mode == CALL_GRAPH_NONE)
        return fail_with(error, -EINVAL, "%.*s takes no size", (int)length, text);

    uint64_t number;
    if (!text_to_u64(text + length + 1, &number) || !number || number > STACK_COPY_MAX)
        return fail_with(error, -EINVAL, "'%s' is not a number from 1 to %d", text + length + 1,
                         STACK_COPY_MAX);
    if (graph->mode == CALL_GRAPH_FP)
        graph->depth = (uint16_t)number;
    else
        graph->stack_size = (uint32_t)roundup(number, sizeof(uint64_t));
    return 0;
}

static int add_branch_filter(uint64_t *branches, const char *word, struct tacho_error *error)
{
    static const struct {
        const char *name;
        uint64_t bit;
    } filters[] = {
        {"any", PERF_SAMPLE_BRANCH_ANY},
        {"any_call", PERF_SAMPLE_BRANCH_ANY_CALL},
        {"any_ret", PERF_SAMPLE_BRANCH_ANY_RETURN},
        {"call", PERF_SAMPLE_BRANCH_CALL},
        {"ind_call", PERF_SAMPLE_BRANCH_IND_CALL},
        {"ind_jmp", PERF_SAMPLE_BRANCH_IND_JUMP},
        {"cond", PERF_SAMPLE_BRANCH_COND},
        {"u", PERF_SAMPLE_BRANCH_USER},
        {"k", PERF_SAMPLE_BRANCH_KERNEL},
        {"hv", PERF_SAMPLE_BRANCH_HV},
        {"in_tx", PERF_SAMPLE_BRANCH_IN_TX},
        {"no_tx", PERF_SAMPLE_BRANCH_NO_TX},
        {"abort_tx", PERF_SAMPLE_BRANCH_ABORT_TX},
        {"no_flags", PERF_SAMPLE_BRANCH_NO_FLAGS},
        {"no_cycles", PERF_SAMPLE_BRANCH_NO_CYCLES},
        {"save_type", PERF_SAMPLE_BRANCH_TYPE_SAVE},
    };
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        if (strcasecmp(word, filters[i].name) == 0) {
            *branches |= filters[i].bit;
            return 0;
        }
    }
    char *known = text_copy("");
    for (size_t i = 0; i < COUNT_OF(filters); i++)
        text_append(&known, ", ", "%s", filters[i].name);
    error_describe(error, -EINVAL, "there is no branch filter '%s'", word);
    error_remedy(error, "The filters are %s. For stacks, use --call-graph lbr.", known);
    free(known);
    return -EINVAL;
}

int branch_filter_parse(uint64_t *branches, const char *text, struct tacho_error *error)
{
    static const uint64_t no_kinds = PERF_SAMPLE_BRANCH_PLM_ALL | PERF_SAMPLE_BRANCH_NO_FLAGS |
                                     PERF_SAMPLE_BRANCH_NO_CYCLES | PERF_SAMPLE_BRANCH_TYPE_SAVE;
    char *copy = text_copy(text), *rest = copy;
    int status = 0;
    for (char *word; !status && (word = strsep(&rest, ","));)
        status = add_branch_filter(branches, text_trim(word), error);
    free(copy);
    if (!(*branches & ~no_kinds))
        *branches |= PERF_SAMPLE_BRANCH_ANY;
    return status;
}
