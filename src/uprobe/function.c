#include "uprobe/function.h"

#include <fnmatch.h>
#include <stdio.h>

#include "disasm/disassembler.h"
#include "symbol/elf_file.h"
#include "symbol/entry_point.h"

enum { FUNCTION_ARGUMENTS = 6, GO_PROLOGUE_MAX = 32 };

struct function_code {
    struct disassembler *disassembler;
    const uint8_t *bytes;
    uint64_t address, size; /* the first is its offset in the file */
};

static struct decoded_instruction decode(const struct function_code *code, uint64_t at)
{
    struct decoded_instruction instruction;
    code->disassembler->decode(code->disassembler, code->bytes + at, code->size - at,
                               code->address + at, &instruction);
    return instruction;
}

/* Whether it jumps to `place` or before, from there or after. */
static bool loops_over(const struct function_code *code, uint64_t place)
{
    for (uint64_t at = place; at < code->size;) {
        struct decoded_instruction instruction = decode(code, at);
        if (instruction.flow != FLOW_CALL && instruction.target - code->address <= place)
            return true;
        at += instruction.size;
    }
    return false;
}

/* A Go function first checks its stack, and starts again once that has grown. */
static uint64_t past_stack_check(const struct function_code *code)
{
    uint64_t growth = 0, past = 0;
    for (uint64_t at = 0; at < MIN(code->size, GO_PROLOGUE_MAX);) {
        struct decoded_instruction instruction = decode(code, at);
        at += instruction.size;
        growth = growth ?: instruction.flow == FLOW_BRANCH ? instruction.target : 0;
        past = growth && instruction.target == growth ? at : past;
    }
    return past;
}

/* Kernels take an AVX instruction for the plain one with its opcode: they refuse some, and run
 * others as jumps, which corrupts the program. Moves and arithmetic of floats come out right. */
static bool misleads_kernel(const uint8_t *bytes, uint64_t size)
{
    size_t prefix = bytes[0] == 0xc5 ? 2 : bytes[0] == 0xc4 ? 3 : bytes[0] == 0x62 ? 4 : 0;
    uint8_t opcode = prefix < size ? bytes[prefix] : 0;
    return prefix && !(opcode >= 0x10 && opcode <= 0x15) && !(opcode >= 0x28 && opcode <= 0x2e) &&
           !(opcode >= 0x51 && opcode <= 0x5f);
}

/* Gives the code's size if an argument would be overwritten on the way. */
static uint64_t past_avx(const struct function_code *code, uint64_t at)
{
    while (at < code->size && misleads_kernel(code->bytes + at, code->size - at)) {
        struct decoded_instruction instruction = decode(code, at);
        bool overwrites =
            fnmatch("*%@([er]@([sd]i|[bcd]x)|r[89]?(d))", instruction.text, FNM_EXTMATCH) == 0;
        at = overwrites ? code->size : at + instruction.size;
    }
    return at;
}

static void set_arguments(struct probe_site *site, unsigned machine, bool is_go)
{
    static const char in_c[][3] = {"di", "si", "dx", "cx", "r8", "r9"};
    static const char in_go[][3] = {"ax", "bx", "cx", "di", "si", "r8"};
    for (int i = 0; i < FUNCTION_ARGUMENTS; i++) {
        struct probe_argument *argument = &site->arguments[i];
        snprintf(argument->type, sizeof argument->type, machine == EM_386 ? "s32" : "s64");
        if (machine == EM_X86_64)
            snprintf(argument->fetch, sizeof argument->fetch, "%%%.2s", is_go ? in_go[i] : in_c[i]);
        else if (machine == EM_386)
            snprintf(argument->fetch, sizeof argument->fetch, "+%d(%%sp)", 4 * (i + 1));
        else
            snprintf(argument->fetch, sizeof argument->fetch, "%%x%d", i);
    }
}

static int place_probe(struct probe_site *site, const struct elf_file *file,
                       const struct entry_point *entry, const char *name, struct tacho_error *error)
{
    enum { LONGEST_INSTRUCTION = 15 };
    unsigned machine = file->header.e_machine;
    const char *cause = "its code is not in the file";
    struct function_code code = {.address = entry->file_offset};
    if (code.address < file->size)
        code.disassembler = disassembler_open(machine, SYNTAX_ATT, &cause);
    if (!code.disassembler)
        return fail_with(error, -ENOTSUP, "cannot tell where %s can be probed: %s", name, cause);
    code.bytes = file->bytes + code.address;
    code.size = MIN(entry->size ?: LONGEST_INSTRUCTION, file->size - code.address);

    bool checks_stack = entry->is_go && loops_over(&code, 0);
    uint64_t at = checks_stack ? past_stack_check(&code) : 0;
    at = machine == EM_AARCH64 ? at : past_avx(&code, at);
    cause = at >= code.size ? "starts with an instruction that the kernel cannot probe"
            : !checks_stack && loops_over(&code, at)
                ? "starts with a loop, and a probe would take each round for a call"
                : NULL;
    code.disassembler->close(code.disassembler);
    site->offset = code.address + at;
    set_arguments(site, machine, entry->is_go);
    if (!cause)
        return 0;
    error_describe(error, -ENOTSUP, "%s %s", name, cause);
    error_remedy(error, "tacho stat --function counts its calls.");
    return -ENOTSUP;
}

/* `error` holds why the name alone leads nowhere. */
static int find_pick(struct elf_file *file, struct function_search *search,
                     struct entry_point *entry, struct tacho_error *error)
{
    if (!ifunc_find_pick(file, search->name, &search->pick))
        return -ENOTUNIQ;
    if (search->pick.is_elsewhere) {
        error_describe(error, -ENOTSUP, "%s runs in the vDSO, which takes no uprobes",
                       search->name);
        error_remedy(error, "Probe a function that calls it.");
        return -ENOTSUP;
    }
    if (!ifunc_picks_are_ours(search->target)) {
        error_remedy(error,
                     "GLIBC_TUNABLES sways the choice: give tacho the program's value of it, "
                     "and leave it out of the command.");
        return -ENOTUNIQ;
    }
    *entry = (struct entry_point){.file_offset = search->pick.file_offset};
    return 0;
}

int function_site_find(struct probe_site *site, const char *path, struct function_search *search,
                       struct tacho_error *error)
{
    struct entry_point entry;
    struct elf_file *file;
    int result = entry_point_find(path, search->name, &entry, error);
    if (result < 0 && result != -ENOTUNIQ)
        return result;
    int opened = elf_file_open(&file, path);
    if (opened < 0)
        return fail_system(error, opened, "cannot read %s", path);
    if (result == -ENOTUNIQ)
        result = find_pick(file, search, &entry, error);
    if (result == 0) {
        *site = (struct probe_site){.path = path};
        search->is_inlined |= entry.also_inlined;
        result = place_probe(site, file, &entry, search->name, error);
    }
    elf_file_close(file);
    return result;
}
