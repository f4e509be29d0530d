/* Splitting, packing and passes on an imagined PMU, and the sums of hybrid and uncore events. */
#include <ctype.h>
#include <unistd.h>

#include "count/bank.h"
#include "count/fit.h"
#include "count/trial.h"
#include "testing.h"

enum { LETTERS = 26 };

static struct pmu big, little;
static struct event_list list;
static size_t counters;

/* Top-down metric events take no counter of their own. */
static bool fits(const struct fit_oracle *self UNUSED, const struct planned_event *members,
                 size_t count)
{
    size_t taken = 0;
    for (size_t i = 0; i < count; i++)
        taken += takes_a_counter(&list, &members[i]) && !members[i].needs_leader;
    return taken <= counters;
}

/* A letter is an event: s to z are software, and a capital is on the little cores. It may be
 * followed by a digit, its bond, and by ! if it needs its leader. Spaces part the groups. */
static struct plan plan_of(const char *text)
{
    struct plan plan = {0};
    struct planned_event *next = arena_allocate(&plan.arena, strlen(text) * sizeof *next);
    list.events.at = arena_allocate(&plan.arena, LETTERS * sizeof *list.events.at);
    list.events.len = LETTERS;
    for (const char *at = text; *at; at++) {
        if (at == text || *at == ' ')
            assert_true(VEC_TRY_PUSH(&plan.groups, (struct planned_group){.events = next}));
        struct planned_group *group = &plan.groups.at[plan.groups.len - 1];
        if (isalpha(*at)) {
            size_t event = (size_t)(tolower(*at) - 'a');
            list.events.at[event].kind = tolower(*at) >= 's' ? EVENT_SOFTWARE : EVENT_HARDWARE;
            *next++ = (struct planned_event){.encoding = {.name = arena_text(&plan.arena, at, 1),
                                                          .pmu = isupper(*at) ? &little : &big},
                                             .event = event};
            group->written = ++group->count > 1;
        } else if (isdigit(*at)) {
            next[-1].bond = (unsigned)(*at - '0');
        } else if (*at == '!') {
            next[-1].needs_leader = true;
        }
    }
    assert_int_equal(plan_fit(&plan, &list, &(struct fit_oracle){fits}), 0);
    return plan;
}

static void check(size_t room, const char *text, const char *wanted, const char *reason)
{
    counters = room;
    struct plan plan = plan_of(text);
    char got[64] = "", *end = got;
    VEC_EACH(group, &plan.groups) {
        if (end > got)
            *end++ = ' ';
        for (size_t i = 0; i < group->count; i++)
            *end++ = *group->events[i].encoding.name;
    }
    assert_string_equal(got, wanted);
    assert_int_equal(plan.reasons.len, reason != NULL);
    if (reason)
        assert_contains(plan.reasons.at[0], reason);
    plan_free(&plan);
}

TEST(lone_events_are_packed_by_pmu)
{
    check(4, "s a t b u", "stu ab", NULL);
    check(2, "a b c d e", "ab cd e", NULL);
    check(4, "a A b B", "ab AB", NULL);
    check(4, "a bc d", "ad bc", NULL);
}

TEST(a_group_is_split_only_if_it_must_be)
{
    check(4, "abcds", "abcds", NULL);
    check(4, "abcdefghij", "abcd efgh ij", "10 events led by a");
}

TEST(the_events_of_a_metric_stay_together)
{
    check(3, "a1b2c1d2", "ac bd", "split into 2 groups.");
    check(3, "a b1 c d1 e1", "a bde c", NULL);
    check(2, "a1b1c1", "ab c", "parts the events of a metric");
}

TEST(top_down_events_stay_with_their_leader)
{
    check(2, "abcd!e!", "adeb c", "split into 2");
    check(2, "abcd1!e1", "ade bc", "split into 2");
    check(1, "ab1c1!", "ac b", "parts the events of a metric");
}

static void check_passes(size_t room, const char *text, const char *wanted, int count)
{
    counters = room;
    struct plan plan = plan_of(text);
    unsigned passes[LETTERS];
    assert_int_equal(plan_passes(&plan, &list, passes), count);
    for (size_t i = 0; wanted[i]; i++)
        assert_int_equal(passes[i], wanted[i] - '0');
    plan_free(&plan);
}

TEST(groups_of_one_pmu_take_a_pass_each)
{
    check_passes(2, "s t", "", 1);
    check_passes(2, "a b c d e s", "11223", 3);
    check_passes(4, "ab cd", "1122", 2);
    check_passes(2, "a A b B c C", "112", 2);
    check_passes(2, "ab cd A BC D", "1234", 4);
}

/* A pipe stands in for a group of one. */
static void add_counter(struct bank *bank, struct counter_role role, uint64_t raw, uint64_t enabled,
                        uint64_t running)
{
    int ends[2];
    uint64_t values[] = {1, enabled, running, raw};
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], values, sizeof values), sizeof values);
    close(ends[1]);
    role.leads = true;
    assert_true(bank_add(bank, ends[0], role));
}

static void check_sum(enum counter_share share, uint64_t second_running, enum tacho_status status,
                      uint64_t value)
{
    struct bank bank = {0};
    add_counter(&bank, (struct counter_role){.share = share}, 600, 100, 30);
    add_counter(&bank, (struct counter_role){.share = share}, 100, 100, second_running);
    struct tacho_reading sum;
    assert_int_equal(bank_read(&bank, &sum, 1), 0);
    assert_int_equal(sum.status, status);
    assert_int_equal(sum.value, value);
    bank_close(&bank);
}

TEST(core_types_are_summed_raw_and_boxes_scaled)
{
    check_sum(SHARE_CORE_TYPE, 70, TACHO_COUNTED, 700);
    check_sum(SHARE_CORE_TYPE, 20, TACHO_SCALED, 1400);
    check_sum(SHARE_SOME_TYPES, 20, TACHO_COUNTED, 700);
    check_sum(SHARE_BOX, 50, TACHO_SCALED, 2000 + 200);
}

/* The task spends 40 ns on the first core type, and 60 on the second. */
static struct tacho_reading read_with_clocks(uint8_t clocks, uint64_t first_running,
                                             uint64_t second_running)
{
    struct bank bank = {0};
    for (uint8_t type = 1; type <= clocks; type++)
        add_counter(&bank,
                    (struct counter_role){NOT_IN_SET, .share = SHARE_CLOCK, .core_type = type}, 0,
                    100, type == 1 ? 40 : 60);
    add_counter(&bank, (struct counter_role){.share = SHARE_CORE_TYPE, .core_type = 1}, 600, 100,
                first_running);
    add_counter(&bank, (struct counter_role){.share = SHARE_CORE_TYPE, .core_type = 2}, 100, 100,
                second_running);
    struct tacho_reading sum;
    assert_int_equal(bank_read(&bank, &sum, 1), 0);
    bank_close(&bank);
    return sum;
}

TEST(clocks_scale_each_core_type_apart)
{
    for (uint8_t clocks = 1; clocks <= 2; clocks++) {
        struct tacho_reading sum = read_with_clocks(clocks, 40, 60);
        assert_int_equal(sum.status, TACHO_COUNTED);
        assert_int_equal(sum.value, 700);
        sum = read_with_clocks(clocks, 20, 20);
        assert_int_equal(sum.status, TACHO_SCALED);
        assert_int_equal(sum.value, 2 * 600 + 3 * 100);
        assert_int_equal(tacho_reading_between(&(struct tacho_reading){0}, &sum).value, sum.value);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lone_events_are_packed_by_pmu),
        cmocka_unit_test(a_group_is_split_only_if_it_must_be),
        cmocka_unit_test(the_events_of_a_metric_stay_together),
        cmocka_unit_test(top_down_events_stay_with_their_leader),
        cmocka_unit_test(groups_of_one_pmu_take_a_pass_each),
        cmocka_unit_test(core_types_are_summed_raw_and_boxes_scaled),
        cmocka_unit_test(clocks_scale_each_core_type_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
