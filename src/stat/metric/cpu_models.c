#include "stat/metric/cpu_models.h"

#include "base/text.h"

static bool has_model(const char *models, unsigned model)
{
    for (char *end; *models; models = end) {
        unsigned long first = strtoul(models, &end, 16);
        unsigned long last = *end == '-' ? strtoul(end + 1, &end, 16) : first;
        if (model >= first && model <= last)
            return true;
    }
    return false;
}

bool cpu_models_have(const struct cpu_models *models, struct pmu *pmu)
{
    const struct cpu_identity *cpu = machine_cpu(pmu->machine);
    uint64_t slots;
    return models->vendor == cpu->vendor && (!models->family || models->family == cpu->family) &&
           (!models->models || has_model(models->models, cpu->model)) &&
           (!models->before_stepping || cpu->stepping < models->before_stepping) &&
           (!models->pmu || text_equal(models->pmu, pmu->name)) &&
           (!models->event || pmu_alias(pmu, models->event)) &&
           (!models->needs_slots || (pmu_capability(pmu, "slots", &slots) && slots));
}
