/* Event text, parsed and planned for three kinds of machine. What parses must print as text that
 * parses again. */
#include "../tests/machines.h"
#include "event/parse.h"
#include "event/plan.h"
#include "fuzz.h"
#include "inspect/event_text.h"

static struct made_machine machines[3];

static void remove_machines(void)
{
    for (size_t i = 0; i < COUNT_OF(machines); i++)
        remove_machine(&machines[i]);
}

static void check_prints_back(const struct planned_event *planned, struct machine *machine)
{
    if (!planned->encoding.pmu)
        return;
    char *text = encoding_print(&planned->encoding, NULL);
    struct event_list list = {0};
    if (events_parse(&list, text, machine, NULL, NULL) < 0 ||
        list.events.at[0].encodings[0].attr.config != planned->encoding.attr.config)
        abort();
    event_list_free(&list);
    free(text);
}

static void parse_and_plan(const char *text, struct machine *machine, struct tacho_error *error)
{
    struct event_list list = {0};
    struct plan plan;
    if (events_parse(&list, text, machine, NULL, error) == 0 &&
        plan_make(&plan, &list, machine, error) == 0) {
        VEC_EACH(group, &plan.groups)
            check_prints_back(&group->events[0], machine);
        plan_free(&plan);
    } else if (error && !error->message[0]) {
        abort();
    }
    event_list_free(&list);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!machines[0].machine) {
        machines[0] = make_machine(SERVER, NULL);
        machines[1] = make_machine(HYBRID, NULL);
        machines[2] = make_machine(PENTIUM_4, NULL);
        atexit(remove_machines);
    }
    char *text = fuzz_text(data, size);
    for (size_t i = 0; i < COUNT_OF(machines); i++) {
        /* Looking for the nearest name is slow, so only some failures are put into words. */
        struct tacho_error error = {0};
        parse_and_plan(text, machines[i].machine, size % 32 == i ? &error : NULL);
    }
    free(text);
    return 0;
}
