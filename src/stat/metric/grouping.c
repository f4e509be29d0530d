/* Hardware events that one formula compares are counted in one group, so that when counters are
 * shared they at least cover the same stretches of the run. */
#include "base/text.h"
#include "stat/metric/metric.h"
#include "support/memory.h"

/* Every CPU has this many counters, so metrics may share a group up to this size. */
enum { SAFE_GROUP_SIZE = 4 };

struct grouped_event {
    const char *text, *name;
    uint32_t counters;
};

struct group {
    unsigned number;                /* the top-down group that it is, or 0 */
    const struct metric *opened_by; /* if it is for a vendor's tree: its first node */
    VEC(struct grouped_event) members;
};

/* In the order of counting. The first is what the user counts, and the last needs no braces. */
struct groups {
    VEC(struct group) list;
};

static bool has_member(const struct group *group, const char *name)
{
    VEC_EACH(member, &group->members)
        if (text_equal(member->name, name))
            return true;
    return false;
}

static void join(struct group *group, const struct metric_input *input)
{
    if (has_member(group, input->name))
        return;
    struct grouped_event member = {input->text, input->name, input->counters};
    VEC_PUSH(&group->members, member);
    if (input->leads) {
        memmove(group->members.at + 1, group->members.at, (group->members.len - 1) * sizeof member);
        group->members.at[0] = member;
    }
}

static size_t new_group(struct groups *groups, unsigned number)
{
    VEC_PUSH(&groups->list, {.number = number});
    return groups->list.len - 1;
}

static size_t topdown_group(struct groups *groups, unsigned number)
{
    for (size_t i = 0; i < groups->list.len; i++)
        if (groups->list.at[i].number == number)
            return i;
    return new_group(groups, number);
}

/* How many of the hardware events the group lacks. */
static size_t lacking_of(const struct group *group, const struct metric_input *inputs, size_t count)
{
    size_t lacked = 0;
    for (size_t i = 0; i < count; i++)
        lacked += inputs[i].hardware && !has_member(group, inputs[i].name);
    return lacked;
}

static size_t lacking(const struct group *group, const struct metric *metric)
{
    return lacking_of(group, metric->inputs, metric->formula.inputs.len);
}

static size_t hardware_count(const struct metric *metric)
{
    return lacking(&(struct group){0}, metric);
}

static size_t group_for(struct groups *groups, const struct metric *metric)
{
    for (size_t i = 0; i < groups->list.len; i++)
        if (lacking(&groups->list.at[i], metric) == 0)
            return i;
    for (size_t i = 1; i < groups->list.len; i++) {
        const struct group *group = &groups->list.at[i];
        size_t more = lacking(group, metric);
        if (!group->number && !group->opened_by && more < hardware_count(metric) &&
            group->members.len + more <= SAFE_GROUP_SIZE)
            return i;
    }
    return new_group(groups, 0);
}

/* A vendor's file tells which counters each event can use, so its nodes are packed to fit. */

/* Whether the group would still fit with these inputs. It does if no set of counters is all that
 * more events than it has can use. */
static bool has_room(const struct group *group, const struct metric_input *inputs, size_t count)
{
    VEC(uint32_t) wishes = {0};
    VEC_EACH(member, &group->members)
        if (member->counters)
            VEC_PUSH(&wishes, member->counters);
    for (size_t i = 0; i < count; i++)
        if (inputs[i].counters && !has_member(group, inputs[i].name))
            VEC_PUSH(&wishes, inputs[i].counters);
    bool room = true;
    VEC_EACH(wish, &wishes) {
        int left = __builtin_popcount(*wish);
        VEC_EACH(other, &wishes)
            left -= !(*other & ~*wish);
        room &= left >= 0;
    }
    VEC_FREE(&wishes);
    return room;
}

/* Of those with room, the one that lacks the fewest of the inputs; or else a new one. */
static size_t packed_group(struct groups *groups, const struct metric *node,
                           const struct metric_input *inputs, size_t count)
{
    size_t best = 0, fewest = SIZE_MAX;
    for (size_t i = 1; i < groups->list.len; i++) {
        const struct group *group = &groups->list.at[i];
        if (!group->opened_by || group->opened_by->pmu != node->pmu)
            continue;
        size_t more = lacking_of(group, inputs, count);
        if (more < fewest &&
            (!more || (group->opened_by->round == node->round && has_room(group, inputs, count)))) {
            best = i;
            fewest = more;
        }
    }
    if (!best) {
        best = new_group(groups, 0);
        groups->list.at[best].opened_by = node;
    }
    return best;
}

/* Until all groups are known, later_copies holds the place of the input's group. */
static void pack_node(struct groups *groups, struct metric *node)
{
    size_t count = node->formula.inputs.len;
    bool together = hardware_count(node) && has_room(&(struct group){0}, node->inputs, count);
    size_t shared = together ? packed_group(groups, node, node->inputs, count) : 0;
    for (struct metric_input *input = node->inputs; count--; input++) {
        if (!input->hardware)
            continue;
        input->later_copies = shared ?: packed_group(groups, node, input, 1);
        join(&groups->list.at[input->later_copies], input);
    }
}

/* Level by level, so that the shares which add up to one whole tend to share a group. */
static void pack_trees(struct groups *groups, struct metrics *metrics)
{
    for (unsigned round = 0; round <= metrics->round; round++)
        for (unsigned level = 1; level <= TOPDOWN_LEVELS; level++)
            VEC_EACH(metric, &metrics->list)
                if (metric->tree && metric->round == round && metric->level == level)
                    pack_node(groups, metric);
}

static void place_hardware(struct groups *groups, struct metric *metric)
{
    size_t shared = metric->parent ? 0 : group_for(groups, metric);
    for (size_t i = 0; i < metric->formula.inputs.len; i++) {
        struct metric_input *input = &metric->inputs[i];
        if (!input->hardware)
            continue;
        input->later_copies = input->group ? topdown_group(groups, input->group) : shared;
        join(&groups->list.at[input->later_copies], input);
    }
}

static size_t copies_from(const struct groups *groups, size_t first, const char *name)
{
    size_t copies = 0;
    for (size_t i = first; i < groups->list.len; i++)
        copies += has_member(&groups->list.at[i], name);
    return copies;
}

static void place_the_rest(struct groups *groups, struct metric *metric)
{
    for (size_t i = 0; i < metric->formula.inputs.len; i++) {
        struct metric_input *input = &metric->inputs[i];
        if (input->hardware)
            input->later_copies = copies_from(groups, input->later_copies + 1, input->name);
        else if (input->name && copies_from(groups, 0, input->name) == 0)
            join(&groups->list.at[groups->list.len - 1], input);
    }
}

static char *event_text(const struct groups *groups)
{
    char *text = text_copy("");
    for (size_t i = 1; i < groups->list.len; i++) {
        const struct group *group = &groups->list.at[i];
        bool braces = group->members.len > 1 && i + 1 < groups->list.len;
        VEC_EACH(member, &group->members)
            text_append(&text, ",", "%s%s", braces && member == group->members.at ? "{" : "",
                        member->text);
        if (braces)
            text_append(&text, "", "}");
    }
    return text;
}

void metrics_group_inputs(struct metrics *metrics, const struct event_list *counted)
{
    struct groups groups = {0};
    new_group(&groups, 0);
    VEC_EACH(event, &counted->events)
        VEC_PUSH(&groups.list.at[0].members, {event->text, event->name, 0});

    /* Top-down's groups first; then large metrics, as small ones may fit inside them. */
    size_t largest = 0;
    VEC_EACH(metric, &metrics->list) {
        if (metric->parent && !metric->tree)
            place_hardware(&groups, metric);
        largest = MAX(largest, metric->formula.inputs.len);
    }
    pack_trees(&groups, metrics);
    for (size_t size = largest; size > 0; size--)
        VEC_EACH(metric, &metrics->list)
            if (!metric->parent && metric->formula.inputs.len == size)
                place_hardware(&groups, metric);

    new_group(&groups, 0);
    VEC_EACH(metric, &metrics->list)
        place_the_rest(&groups, metric);
    free(metrics->events);
    metrics->events = event_text(&groups);
    VEC_EACH(group, &groups.list)
        VEC_FREE(&group->members);
    VEC_FREE(&groups.list);
}

static struct event *event_of(struct event_list *list, const struct metric_input *input)
{
    size_t skip = input->later_copies;
    for (size_t i = list->events.len; input->hardware && i-- > 0;)
        if (text_equal(list->events.at[i].name, input->name) && skip-- == 0)
            return &list->events.at[i];
    return NULL;
}

void metrics_bond(const struct metrics *metrics, struct event_list *list)
{
    unsigned bond = 0;
    VEC_EACH(metric, &metrics->list) {
        if (hardware_count(metric) < 2)
            continue;
        bond++;
        for (size_t i = 0; i < metric->formula.inputs.len; i++) {
            struct event *event = event_of(list, &metric->inputs[i]);
            if (event && !event->bond)
                event->bond = bond;
        }
    }
}
