/* Which CPU a machine has. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* In an event's code, usr, os, int and en: the kernel sets them, whatever it is given. */
#define X86_CONTROL_BITS UINT64_C(0x530000)

enum cpu_vendor { CPU_UNKNOWN, CPU_INTEL, CPU_AMD, CPU_ARM };

struct cpu_identity {
    char id[64]; /* in perf's form: "GenuineIntel-6-8F-8", or Arm's MIDR, "0x00000000410fd0c0" */
    enum cpu_vendor vendor;
    unsigned family;   /* on Arm, the implementer: 0x41 */
    unsigned model;    /* on Arm, the part: 0xd0c */
    unsigned stepping; /* on Arm, variant << 4 | revision: r0p3 is 0x03 */
};

/* Fills in the rest from the id. One that makes no sense gives CPU_UNKNOWN. */
void cpu_identity_parse(struct cpu_identity *cpu);

/* Whether it is the Arm part that `midr` names, at that revision or a later one. */
bool cpu_matches_midr(const struct cpu_identity *cpu, uint64_t midr);

/* Asks the CPU that this runs on for its id, on x86. */
void cpu_identity_ask(struct cpu_identity *cpu);

/* The name of the hypervisor that this runs under, or "". Only x86 tells. */
struct hypervisor {
    char name[13];
};
struct hypervisor cpu_hypervisor(void);
