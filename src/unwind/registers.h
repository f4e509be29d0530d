/* A thread's general registers, on any architecture, whatever the host's is. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* ARCH_I386 is that of 32-bit programs on x86-64. */
enum arch { ARCH_OTHER, ARCH_X86_64, ARCH_ARM64, ARCH_I386 };

#if defined(__x86_64__)
#define ARCH_HOST ARCH_X86_64
#elif defined(__aarch64__)
#define ARCH_HOST ARCH_ARM64
#else
#define ARCH_HOST ARCH_OTHER
#endif

enum { REGISTER_COUNT = 32 };

struct registers {
    uint64_t pc;
    uint64_t value[REGISTER_COUNT]; /* by DWARF number */
    uint32_t known;                 /* a bit for each */
};

/* The DWARF numbers of the registers that hold a stack together. */
struct register_roles {
    uint8_t sp, fp, return_address;
    uint8_t pc;
    uint8_t word_size;
    uint8_t pushed_by_call; /* bytes; 0 where a link register takes the return address */
    uint8_t count;          /* of general registers */
    uint32_t preserved;     /* by a called function */
};

/* From a name as uname gives it. */
enum arch arch_named(const char *machine);
uint16_t elf_machine_of(enum arch arch);

const struct register_roles *register_roles(enum arch arch);

/* For perf_event_attr.sample_regs_user. */
uint64_t registers_sample_mask(enum arch arch);

/* The same for just the stack pointer and the program counter, which come in that order. */
uint64_t registers_position_mask(enum arch arch);

/* The same for just the link register; 0 where calls push their return address. */
uint64_t registers_link_mask(enum arch arch);

/* Takes a sample's values, one for each bit of `mask` and maybe unaligned. False if the program
 * counter or the stack pointer is not among them. */
bool registers_from_sample(struct registers *registers, enum arch arch, uint64_t mask,
                           const void *values);
