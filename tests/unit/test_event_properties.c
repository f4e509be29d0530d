/* Properties of the parser and the planner, on seeded random events. */
#include <ctype.h>

#include "event/netburst.h"
#include "event/parse.h"
#include "event/plan.h"
#include "inspect/event_text.h"
#include "machines.h"
#include "support/memory.h"
#include "testing.h"

enum { ROUNDS = 3000 };

static unsigned short seed[3] = {1, 2, 3};

static unsigned below(unsigned limit)
{
    return (unsigned)nrand48(seed) % limit;
}

#define ONE_OF(...)                                          \
    ({                                                       \
        static const char *const choices_[] = {__VA_ARGS__}; \
        choices_[below(COUNT_OF(choices_))];                 \
    })

static void parse(struct event_list *list, const char *text, struct machine *machine)
{
    struct tacho_error error;
    if (events_parse(list, text, machine, NULL, &error) < 0)
        fail_msg("%s", error.message);
}

static char *random_event(const char *core)
{
    char *head, *terms = text_copy("");
    switch (below(4)) {
    case 0:
        head = text_copy(ONE_OF("cycles", "faults", "LLC-load-misses", "PAPI_BR_MSP", "mem-loads",
                                "uops_issued.any", "mem:0x1000/8:w", "mem:0x2000:x"));
        break;
    case 1:
        head = text_format("r%lx%08lx", nrand48(seed), nrand48(seed));
        break;
    case 2:
        head = text_copy(core);
        text_append(&terms, ",", "event=%u,umask=0x%x,%s=%u", below(256), below(256),
                    ONE_OF("cmask", "ldlat", "offcore_rsp", "config2"), below(256));
        break;
    default:
        head = text_copy(strchr(core, '_') ? "slots" : ONE_OF("reads", "sched:sched_switch"));
    }
    for (unsigned i = below(3); i > 0; i--)
        text_append(&terms, ",", "%s",
                    ONE_OF("period=1000", "freq=99", "name=plain", "name='a, {b}/'",
                           "name=\"it's so\"", "percore", "time=0", "no-inherit", "max-stack=9",
                           "call-graph=fp", "stack-size=64"));
    char *modifiers = text_copy("");
    for (unsigned i = below(4); i > 0; i--)
        text_append(&modifiers, "", "%c", "ukhGHIpPSDWe"[below(12)]);
    if (*terms)
        text_append(&head, "", "/%s/%s", terms, modifiers);
    else if (*modifiers)
        text_append(&head, "", ":%s", modifiers);
    free(modifiers);
    free(terms);
    return head;
}

static void assert_prints_back(const struct event *event, const struct encoding *encoding,
                               struct machine *machine)
{
    char *printed = encoding_print(encoding, event);
    struct event_list list = {0};
    parse(&list, printed, machine);
    const struct event *again = list.events.at;
    if (list.events.len != 1 || again->encoding_count != 1 ||
        again->encodings[0].pmu != encoding->pmu ||
        memcmp(&again->encodings[0].attr, &encoding->attr, sizeof encoding->attr) != 0 ||
        again->flags != event->flags || again->stack_size != event->stack_size ||
        !again->call_graph != !event->call_graph ||
        (event->name != event->text && strcmp(again->name, event->name) != 0))
        fail_msg("%s is printed as %s, which means something else", event->text, printed);
    event_list_free(&list);
    free(printed);
}

TEST(printed_events_parse_to_the_same)
{
    struct made_machine made[] = {make_machine(SERVER, NULL), make_machine(HYBRID, NULL)};
    for (int round = 0; round < ROUNDS; round++) {
        char *text = random_event(round % 2 ? "cpu_atom" : "cpu");
        struct event_list list = {0};
        parse(&list, text, made[round % 2].machine);
        for (size_t i = 0; i < list.events.at[0].encoding_count; i++)
            assert_prints_back(list.events.at, &list.events.at[0].encodings[i],
                               made[round % 2].machine);
        event_list_free(&list);
        free(text);
    }
    remove_machine(&made[0]);
    remove_machine(&made[1]);
}

/* Built from the layout in the kernel's header, not from the tables under test. */
static uint64_t random_netburst_config(unsigned index)
{
    uint64_t valid = 0, mask;
    for (int bit = 0; bit < 16; bit++)
        valid |= (uint64_t)(netburst_events[index].masks[bit] != NULL) << bit;
    do
        mask = below(1 << 16) & valid;
    while (valid && !mask);
    uint64_t config = (uint64_t)index << 57 | mask << 41, tags = below(16);
    if (tags && below(2))
        config |= tags << 37 | UINT64_C(1) << 36;
    if (below(2))
        config |= 1 << 18 | below(2) << 19 | below(16) << 20 | below(2) << 24;
    return config | (index == 37 ? below(10) : 0);
}

TEST(pentium_4_configs_decode_and_encode_to_the_same)
{
    struct made_machine made = make_machine(PENTIUM_4, NULL);
    for (unsigned round = 0; round < ROUNDS; round++) {
        uint64_t config = random_netburst_config(round % NETBURST_EVENTS);
        char name[EVENT_NAME_MAX];
        assert_true(netburst_name(config, name, sizeof name));
        struct event_list list = {0};
        parse(&list, name, made.machine);
        const struct encoding *encoding = &list.events.at[0].encodings[0];
        if (encoding->attr.config != config || encoding->flags || encoding->attr.exclusive ||
            encoding->attr.pinned)
            fail_msg("0x%jx is named %s, which gives 0x%llx", (uintmax_t)config, name,
                     encoding->attr.config);
        assert_prints_back(list.events.at, encoding, made.machine);
        event_list_free(&list);
    }
    remove_machine(&made);
}

static void append_topdown_event(char **text, const char *pmu)
{
    static const char *const names[] = {"slots", "topdown-retiring", "topdown-bad-spec",
                                        "topdown-fe-bound", "topdown-be-bound"};
    unsigned which = below(COUNT_OF(names)), umask = which ? 0x7f + which : 4;
    size_t start = strlen(*text);
    switch (below(7)) {
    case 0:
        text_append(text, "", "%s%s", names[which], ONE_OF("", "", ":u", ":D"));
        break;
    case 1:
        text_append(text, "", "%s/%s,name=%s/", pmu, names[which], ONE_OF("slots", "other"));
        break;
    case 2:
        text_append(text, "", "r%x00", umask);
        break;
    case 3:
        text_append(text, "", "%s/event=0,umask=%u/", pmu, umask);
        break;
    case 4:
        text_append(text, "", "%s", names[which]);
        for (char *at = *text + start; *at; at++)
            *at = (char)toupper((unsigned char)*at);
        break;
    default:
        text_append(text, "", "%s",
                    ONE_OF("cycles", "faults", "instructions/name=slots/", "r1a4",
                           "topdown.bad_spec_slots", "duration_time"));
    }
}

static char *random_topdown_set(const char *pmu)
{
    char *text = text_copy("");
    for (unsigned parts = 1 + below(5); parts > 0; parts--) {
        unsigned members = below(2) ? 1 + below(5) : 0;
        text_append(&text, ",", "%s", members ? "{" : "");
        for (unsigned i = 0; i < MAX(members, 1); i++) {
            text_append(&text, "", "%s", i ? "," : "");
            append_topdown_event(&text, pmu);
        }
        text_append(&text, "", "%s", members ? "}" : "");
    }
    return text;
}

/* The kernel's rules. Returns the one that the group breaks, or NULL. */
static const char *broken_rule(const struct planned_group *group)
{
    const struct perf_event_attr *leader = &group->events[0].encoding.attr;
    const struct pmu *hardware = NULL;
    unsigned counters = 0;
    for (size_t i = 0; i < group->count; i++) {
        const struct encoding *member = &group->events[i].encoding;
        uint64_t config = member->attr.type == 4 ? member->attr.config : 0;
        bool metric = config >= 0x8000 && config <= 0x8300;
        unsigned counter = metric ? 2U << (config >> 8 & 3) : config == 0x400;
        if (hardware && member->pmu && member->pmu != hardware)
            return "one PMU a group";
        if (metric && (leader->type != 4 || leader->config != 0x400))
            return "slots leads";
        if (counters & counter)
            return "each counter once";
        if (i > 0 && member->attr.pinned)
            return "only a leader is pinned";
        hardware = member->pmu ?: hardware;
        counters |= counter;
    }
    return NULL;
}

static size_t times_planned(const struct plan *plan, size_t event, const struct encoding *encoding)
{
    size_t times = 0;
    VEC_EACH(group, &plan->groups)
        for (const struct planned_event *p = group->events; p < group->events + group->count; p++)
            times += p->event == event && p->encoding.pmu == encoding->pmu &&
                     p->encoding.attr.config == encoding->attr.config &&
                     p->encoding.attr.exclude_kernel == encoding->attr.exclude_kernel;
    return times;
}

TEST(any_topdown_set_is_planned_by_the_rules_and_whole)
{
    struct made_machine made[] = {make_machine(SERVER, NULL), make_machine(HYBRID, NULL)};
    for (int round = 0; round < ROUNDS; round++) {
        char *text = random_topdown_set(round % 2 ? "cpu_core" : "cpu");
        struct event_list list = {0};
        struct plan plan;
        parse(&list, text, made[round % 2].machine);
        assert_int_equal(plan_make(&plan, &list, made[round % 2].machine, NULL), 0);
        VEC_EACH(group, &plan.groups)
            if (broken_rule(group))
                fail_msg("the plan for %s breaks the rule: %s", text, broken_rule(group));
        for (size_t i = 0; i < list.events.len; i++)
            for (size_t j = 0; j < list.events.at[i].encoding_count; j++)
                if (times_planned(&plan, i, &list.events.at[i].encodings[j]) != 1)
                    fail_msg("the plan for %s loses or repeats event %zu", text, i);
        plan_free(&plan);
        event_list_free(&list);
        free(text);
    }
    remove_machine(&made[0]);
    remove_machine(&made[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(printed_events_parse_to_the_same),
        cmocka_unit_test(pentium_4_configs_decode_and_encode_to_the_same),
        cmocka_unit_test(any_topdown_set_is_planned_by_the_rules_and_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
