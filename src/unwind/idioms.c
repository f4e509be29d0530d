#include "unwind/idioms.h"

#include <string.h>

#include "base/macros.h"
#include "symbol/plt.h"
#include "unwind/code_path.h"

#define HAS_CODE(file, offset, code) has_code(file, offset, code, sizeof(code) - 1)

#define X86_SYSCALL "\x0f\x05"
#define X86_RET "\xc3"
#define X86_PUSH_NUMBER "\x68"
#define X86_TEST_RAX "\x48\x85\xc0"
#define X86_EXECVE "\xb8\x3b\x00\x00\x00" X86_SYSCALL
#define X86_SIGRETURN "\x48\xc7\xc0\x0f\x00\x00\x00" X86_SYSCALL

#define I386_POP_EAX "\x58"
#define I386_SIGRETURN "\xb8\x77\x00\x00\x00\xcd\x80"
#define I386_RT_SIGRETURN "\xb8\xad\x00\x00\x00\xcd\x80"

#define ARM64_SVC "\x01\x00\x00\xd4"
#define ARM64_RET "\xc0\x03\x5f\xd6"
#define ARM64_BTI_C "\x5f\x24\x03\xd5"
#define ARM64_PACIASP "\x3f\x23\x03\xd5"
#define ARM64_AUTIASP "\xbf\x23\x03\xd5"
#define ARM64_PUSH_X16_X30 "\xf0\x7b\xbf\xa9"
#define ARM64_RESOLVER_PROLOGUE "\xe8\x27\xb3\xa9" /* stp x8, x9, [sp, #-208]! */
#define ARM64_EXECVE "\xa8\x1b\x80\xd2" ARM64_SVC
#define ARM64_SIGRETURN "\x68\x11\x80\xd2" ARM64_SVC

static bool has_code(const struct elf_file *file, uint64_t offset, const char *code, size_t size)
{
    return offset < file->size && size <= file->size - offset &&
           memcmp(file->bytes + offset, code, size) == 0;
}

/* These read the kernel's struct rt_sigframe. */

static void x86_64_signal_frame(struct rule *rule)
{
    static const uint8_t order[] = {
        8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, RETURN_ADDRESS};
    for (int i = 0; i < (int)COUNT_OF(order); i++)
        rule_save(rule, order[i], 40 + 8 * i);
}

/* Or its older struct sigframe. Either has a sigcontext, which starts with four segments. */
static void i386_signal_frame(struct rule *rule, int context)
{
    enum { FIRST = 4, IP = 14 };
    for (int i = 0; i < 8; i++) /* edi first */
        rule_save(rule, (unsigned)(7 - i), context + 4 * (FIRST + i));
    rule_save(rule, RETURN_ADDRESS, context + 4 * IP);
}

static void arm64_signal_frame(struct rule *rule)
{
    enum { SIGINFO_SIZE = 128, REGISTERS_IN_UCONTEXT = 184 };
    for (int number = 0; number <= RETURN_ADDRESS; number++) /* x0 to x30, sp, then pc */
        rule_save(rule, (unsigned)number, SIGINFO_SIZE + REGISTERS_IN_UCONTEXT + 8 * number);
}

/* A return address is at the start of the code; a thread may be anywhere up to its end. */
static bool in_code(const struct elf_file *file, uint64_t offset, bool exact, const char *code,
                    size_t size)
{
    for (size_t done = 0; exact && done <= size; done++)
        if (has_code(file, offset - done, code, size))
            return true;
    return !exact && has_code(file, offset + 1, code, size);
}

bool signal_return_rule(struct rule *rule, enum arch arch, const struct elf_file *file,
                        uint64_t offset, bool exact)
{
    if (arch == ARCH_X86_64 &&
        in_code(file, offset, exact, X86_SIGRETURN, sizeof X86_SIGRETURN - 1))
        x86_64_signal_frame(rule);
    else if (arch == ARCH_ARM64 &&
             in_code(file, offset, exact, ARM64_SIGRETURN, sizeof ARM64_SIGRETURN - 1))
        arm64_signal_frame(rule);
    else if (arch == ARCH_I386 &&
             in_code(file, offset, exact, I386_RT_SIGRETURN, sizeof I386_RT_SIGRETURN - 1))
        i386_signal_frame(rule, 160);
    else if (arch == ARCH_I386 && HAS_CODE(file, offset + !exact, I386_POP_EAX I386_SIGRETURN))
        i386_signal_frame(rule, 4);
    else if (arch == ARCH_I386 &&
             in_code(file, offset, exact, I386_SIGRETURN, sizeof I386_SIGRETURN - 1))
        i386_signal_frame(rule, 0);
    else
        return false;
    rule->kind = RULE_SIGNAL;
    rule->base = register_roles(arch)->sp;
    return true;
}

/* On its first call, a stub pushes its number, and the header pushes the library's. */
static int pushed_in_stub(enum arch arch, const struct elf_file *file, const struct plt_stub *stub,
                          uint64_t offset)
{
    if (arch == ARCH_ARM64) {
        uint64_t push = stub->start + (HAS_CODE(file, stub->start, ARM64_PUSH_X16_X30) ? 0 : 4);
        return stub->is_header && offset > push ? 16 : 0;
    }
    int word = register_roles(arch)->word_size;
    if (stub->is_header)
        return offset > stub->start ? 2 * word : word;
    bool after_push = offset - stub->start == 11 || offset - stub->start == 9;
    return after_push && HAS_CODE(file, offset - 5, X86_PUSH_NUMBER) ? word : 0;
}

static bool starts_section(const struct elf_file *file, const char *name, uint64_t offset)
{
    GElf_Shdr header;
    return elf_file_section(file, name, &header) && header.sh_offset == offset;
}

static bool pushes_frame_record(const struct elf_file *file, uint64_t offset)
{
    uint32_t instruction = 0; /* stp x29, x30, [sp, #any]! */
    if (offset < file->size && file->size - offset >= sizeof instruction)
        memcpy(&instruction, file->bytes + offset, sizeof instruction);
    return (instruction & 0xffc07fff) == 0xa9807bfd;
}

/* Before a function has made its frame, or after it has undone it. */
static bool outside_frame(enum arch arch, const struct elf_file *file, uint64_t offset)
{
    if (starts_section(file, ".init", offset) || starts_section(file, ".fini", offset))
        return true;
    if (arch == ARCH_ARM64)
        return HAS_CODE(file, offset, ARM64_RET) || HAS_CODE(file, offset, ARM64_BTI_C) ||
               HAS_CODE(file, offset, ARM64_PACIASP) || HAS_CODE(file, offset, ARM64_AUTIASP) ||
               pushes_frame_record(file, offset);
    return HAS_CODE(file, offset, X86_RET);
}

/* glibc describes nothing after clone's system call, where two threads go on from one place. */
static bool follows_clone(enum arch arch, const struct elf_file *file, uint64_t offset)
{
    return arch == ARCH_X86_64 && HAS_CODE(file, offset - 2, X86_SYSCALL X86_TEST_RAX);
}

bool follows_execve(enum arch arch, const struct elf_file *file, uint64_t offset)
{
    return arch == ARCH_ARM64 ? HAS_CODE(file, offset - (sizeof ARM64_EXECVE - 1), ARM64_EXECVE)
                              : HAS_CODE(file, offset - (sizeof X86_EXECVE - 1), X86_EXECVE);
}

/* The kernel starts a process here, and the dynamic linker's few instructions call the rest. */
static bool starts_dynamic_linker(const struct elf_file *file, uint64_t offset)
{
    enum { START_SIZE = 96 };
    uint64_t entry;
    return file->header.e_type == ET_DYN && elf_file_offset(file, file->header.e_entry, &entry) &&
           entry && offset - entry < START_SIZE && !elf_file_section(file, ".interp", NULL) &&
           !elf_file_section(file, ".init", NULL);
}

/* Elsewhere too, nothing has called the code from the entry point to its first call. */
static bool starts_program(enum arch arch, const struct elf_file *file, uint64_t offset)
{
    enum { START_SIZE = 128 };
    struct code code = {arch, file->bytes, file->size};
    struct instruction next;
    uint64_t at;
    if (!file->header.e_entry || !elf_file_offset(file, file->header.e_entry, &at) ||
        offset - at >= START_SIZE)
        return false;
    for (; code_decode(&code, at, &next); at += next.size) {
        if (next.flow > FLOW_PADDING) /* a library's entry point may be any code, even a leaf */
            return offset < at + next.size && (CALL_FLOWS >> next.flow & 1);
    }
    return false;
}

bool idiom_rule(struct rule *rule, enum arch arch, const struct elf_file *file, uint64_t offset,
                bool exact)
{
    if (starts_dynamic_linker(file, offset) || starts_program(arch, file, offset)) {
        rule->kind = RULE_OUTERMOST;
        return true;
    }
    if (!exact)
        return false;
    struct plt_stub stub;
    if (plt_stub_at(file, offset, &stub))
        return frameless_rule(rule, arch, pushed_in_stub(arch, file, &stub, offset));
    if (follows_clone(arch, file, offset)) {
        rule->kind = RULE_CLONE;
        return frameless_rule(rule, arch, 0);
    }
    if (outside_frame(arch, file, offset))
        return frameless_rule(rule, arch, 0);
    if (arch == ARCH_ARM64 && pushes_frame_record(file, offset - 4)) {
        /* The frame pointer is still the caller's; the size is in the instruction. */
        int pushed =
            8 * (128 - ((file->bytes[offset - 2] & 0x3f) << 1 | file->bytes[offset - 3] >> 7));
        return frameless_rule(rule, arch, pushed);
    }
    return false;
}

/* On arm64, glibc's rows give the dynamic linker's first instruction a caller. Those for
 * _dl_runtime_resolve leave out the 16 bytes that the PLT has pushed, and so put the return address
 * above the frame. */
void mend_rule(struct rule *rule, enum arch arch, const struct elf_file *file, uint64_t offset)
{
    if (arch != ARCH_ARM64 || rule->kind != RULE_CALL || rule->base != register_roles(arch)->sp)
        return;
    if (starts_dynamic_linker(file, offset) && starts_program(arch, file, offset)) {
        rule_clear(rule);
        rule->kind = RULE_OUTERMOST;
        return;
    }
    bool above_frame = rule->return_saved && rule->return_offset == 8;
    if (above_frame && rule->offset >= 0 && rule->offset < SAVED_OFFSET_MAX) {
        rule->offset += 16;
        rule->return_offset -= 16;
    } else if (above_frame ||
               (!rule->offset && HAS_CODE(file, offset + 4, ARM64_RESOLVER_PROLOGUE))) {
        rule_clear(rule); /* at its last instruction, or its first */
        frameless_rule(rule, arch, above_frame ? 0 : 16);
    }
}
