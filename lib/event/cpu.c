#include "event/cpu.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

/* The number after the next dash. */
static unsigned take_part(const char **at, int base)
{
    const char *dash = strchr(*at, '-');
    if (!dash)
        return 0;
    *at = dash + 1;
    return (unsigned)strtoul(*at, NULL, base);
}

static void take_midr(struct cpu_identity *cpu, uint64_t midr)
{
    cpu->vendor = CPU_ARM;
    cpu->family = midr >> 24 & 0xff;
    cpu->model = midr >> 4 & 0xfff;
    cpu->stepping = (midr >> 16 & 0xf0) | (midr & 0xf);
}

bool cpu_matches_midr(const struct cpu_identity *cpu, uint64_t midr)
{
    struct cpu_identity first;
    take_midr(&first, midr);
    return cpu->vendor == CPU_ARM && cpu->family == first.family && cpu->model == first.model &&
           cpu->stepping >= first.stepping;
}

void cpu_identity_parse(struct cpu_identity *cpu)
{
    uint64_t midr;
    if (text_to_u64(cpu->id, &midr)) {
        take_midr(cpu, midr);
        return;
    }
    if (text_starts_with(cpu->id, "GenuineIntel-"))
        cpu->vendor = CPU_INTEL;
    else if (text_starts_with(cpu->id, "AuthenticAMD-") ||
             text_starts_with(cpu->id, "HygonGenuine-"))
        cpu->vendor = CPU_AMD;
    const char *at = cpu->id;
    cpu->family = take_part(&at, 10);
    cpu->model = take_part(&at, 16);
    cpu->stepping = take_part(&at, 16);
}

#ifdef __x86_64__

void cpu_identity_ask(struct cpu_identity *cpu)
{
    unsigned vendor[3], signature, unused[3];
    __cpuid(0, unused[0], vendor[0], vendor[2], vendor[1]);
    __cpuid(1, signature, unused[0], unused[1], unused[2]);
    unsigned family = signature >> 8 & 0xf, model = signature >> 4 & 0xf;
    if (family >= 6)
        model |= signature >> 12 & 0xf0;
    if (family == 0xf)
        family += signature >> 20 & 0xff;
    snprintf(cpu->id, sizeof cpu->id, "%.12s-%u-%X-%X", (const char *)vendor, family, model,
             signature & 0xf);
}

struct hypervisor cpu_hypervisor(void)
{
    enum { HYPERVISOR_BIT = 31, HYPERVISOR_LEAF = 0x40000000 };
    struct hypervisor hypervisor = {""};
    unsigned words[3], unused;
    __cpuid(1, unused, words[0], words[1], words[2]);
    if (words[1] >> HYPERVISOR_BIT) {
        __cpuid(HYPERVISOR_LEAF, unused, words[0], words[1], words[2]);
        memcpy(hypervisor.name, words, sizeof words);
    }
    return hypervisor;
}

#else

void cpu_identity_ask(struct cpu_identity *cpu)
{
    cpu->id[0] = '\0';
}

struct hypervisor cpu_hypervisor(void)
{
    return (struct hypervisor){""};
}

#endif
