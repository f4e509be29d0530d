#include "record/options.h"

#include <strings.h>

#include "base/text.h"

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
