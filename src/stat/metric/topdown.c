#include "stat/metric/topdown.h"

#include "base/text.h"

static const char FIND_MISSES[] =
    "Instructions wait for data or for a unit to run on. Check for misses with -M caches,TLB, "
    "and find them with tacho record -e cache-misses.";
static const char DO_LESS_WORK[] =
    "The CPU mostly does useful work, so only less work is faster. Find it with tacho record, "
    "then try a better algorithm or vector instructions.";

const struct topdown_node topdown_nodes[] = {
    {"frontend bound", "", .locate = "L1-icache-load-misses",
     .advice = "The CPU waits for instructions. Look for large or scattered hot code with -M "
               "caches,TLB; profile-guided optimisation and less inlining help."},
    {"fetch latency", "frontend bound", .locate = "L1-icache-load-misses",
     .advice = "Fetching stalls on instruction cache and TLB misses and on redirected branches. "
               "Find the code with tacho record -e L1-icache-load-misses; profile-guided layout "
               "and huge pages for code help."},
    {"fetch bandwidth", "frontend bound", .locate = "cycles",
     .advice = "The decoders cannot keep up. Find the hot loops with tacho record, and make "
               "them smaller, with fewer taken branches."},
    {"bad speculation", "", .locate = "branch-misses",
     .advice = "Work is done and thrown away. Find the branches with tacho record -e "
               "branch-misses."},
    {"branch mispredicts", "bad speculation", .locate = "branch-misses",
     .advice = "Branches go the unexpected way. Find them with tacho record -e branch-misses; "
               "sort the data, or do without the branch."},
    {"machine clears", "bad speculation", .locate = "cycles",
     .advice = "The pipeline restarts. Look for cache lines that several threads write, and for "
               "code that modifies itself."},
    {"backend bound", "", .locate = "cache-misses", .advice = FIND_MISSES},
    {"memory bound", "backend bound", .locate = "cache-misses",
     .advice = "Loads and stores wait for caches or memory. See which with -M caches,TLB, and "
               "where with tacho record -e cache-misses; smaller data, read in order, helps."},
    {"resource bound", "backend bound", .locate = "cache-misses",
     .advice = "Queues fill up, most often behind loads that miss. Check with -M caches,TLB."},
    {"core bound", "backend bound", .locate = "cycles",
     .advice = "Execution units are the limit. Find the hot loops with tacho record, and look "
               "for divisions and long chains of dependent instructions."},
    {"retiring", "", .locate = "cycles", .useful = true, .advice = DO_LESS_WORK},
    {"light operations", "retiring", .locate = "cycles", .advice = DO_LESS_WORK},
    {"heavy operations", "retiring", .locate = "cycles",
     .advice = "Many instructions need several operations or microcode. Find them with tacho "
               "record, and look for string instructions, gathers and denormal numbers."},
    {"SMT contention", "", .locate = "cycles",
     .advice = "The other thread of the core takes the slots. Measure again with that thread "
               "idle."},
    {"frontend stalls", "", .locate = "L1-icache-load-misses",
     .advice = "The CPU waits for instructions. Check for instruction misses and mispredictions "
               "with -M caches,TLB,branches."},
    {"backend stalls", "", .locate = "cache-misses", .advice = FIND_MISSES},
    {"not stalled", "", .locate = "cycles", .useful = true,
     .advice = "The CPU seldom stalls. Check for mispredictions with -M branches, then find the "
               "work with tacho record."},
    {0},
};

const char *topdown_formula(const struct topdown_method *method, const char *name)
{
    if (!method)
        return NULL;
    for (const struct topdown_formula *f = method->formulas; f && f->name; f++)
        if (result_same_name(f->name, name))
            return f->formula;
    const char *inherited = topdown_formula(method->bases[0], name);
    return inherited ? inherited : topdown_formula(method->bases[1], name);
}

const struct topdown_event *topdown_event(const struct topdown_method *method, const char *name)
{
    if (!method)
        return NULL;
    for (const struct topdown_event *event = method->events; event && event->name; event++)
        if (text_equal(event->name, name))
            return event;
    const struct topdown_event *inherited = topdown_event(method->bases[0], name);
    return inherited ? inherited : topdown_event(method->bases[1], name);
}

const struct topdown_node *topdown_node_named(const char *name)
{
    for (const struct topdown_node *node = topdown_nodes; node->name; node++)
        if (text_equal(node->name, name))
            return node;
    return NULL;
}
