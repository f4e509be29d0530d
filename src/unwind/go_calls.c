#include "unwind/go_calls.h"

#include "base/text.h"
#include "support/memory.h"
#include "symbol/binary_state.h"
#include "symbol/go_file.h"

enum { X86_64_CALL = 0xe8, X86_64_CALL_SIZE = 5, ARM64_B = 0x05, ARM64_BL = 0x25 };

/* A Go program as it is in a process. Its binary is locked. */
struct go_program {
    struct binary *binary;
    const struct elf_file *file;
    const struct go_table *table;
    uint64_t bias; /* from the addresses that it was linked for to the process's */
};

/* Finds the program, and its function, at an address. Call program_close() whatever it gives. */
static bool program_open(struct go_program *program, const struct space *space, uint64_t address,
                         struct go_function *function)
{
    struct place place = space_locate(space, address);
    *program = (struct go_program){.binary = place.binary};
    struct image *image = place.binary ? binary_lock(place.binary) : NULL;
    struct elf_file *file = image ? image_file(image) : NULL;
    uint64_t linked;
    if (!file || !elf_file_go_function(file, place.offset, &linked, function))
        return false;
    *program = (struct go_program){place.binary, file, elf_file_go_table(file), address - linked};
    return true;
}

static void program_close(struct go_program *program)
{
    if (program->binary)
        binary_unlock(program->binary);
}

static struct cursor code_from(const struct go_program *program, uint64_t address)
{
    struct cursor code = cursor_over(program->file->bytes, program->file->size);
    uint64_t offset;
    take_bytes(&code, elf_file_offset(program->file, address, &offset) ? offset : UINT64_MAX);
    return code;
}

/* Where an x86-64 instruction leads whose last four bytes, before `end`, are a distance. */
static uint64_t relative_target(const struct go_program *program, uint64_t end)
{
    struct cursor code = code_from(program, end - sizeof(uint32_t));
    return end + (uint64_t)(int32_t)take_u32(&code);
}

/* Of the call before a return address; 0 if it goes through a pointer. */
static uint64_t call_target(const struct go_program *program, enum arch arch, uint64_t end)
{
    struct cursor code = code_from(program, end - (arch == ARCH_ARM64 ? 4 : X86_64_CALL_SIZE));
    if (arch != ARCH_ARM64)
        return take_u8(&code) == X86_64_CALL ? relative_target(program, end) : 0;
    uint32_t instruction = take_u32(&code);
    int32_t distance = (int32_t)(instruction << 6) / 16;
    return instruction >> 26 == ARM64_BL ? end - 4 + (uint64_t)distance : 0;
}

bool is_go_code(const struct space *space, uint64_t address)
{
    struct go_program program;
    struct go_function function;
    bool found = program_open(&program, space, address, &function);
    program_close(&program);
    return found;
}

bool go_call_leads_to(const struct space *space, enum arch arch, uint64_t return_address,
                      uint64_t callee)
{
    struct go_program program;
    struct go_function function;
    bool leads = program_open(&program, space, callee, &function) &&
                 call_target(&program, arch, return_address - program.bias) == function.start;
    program_close(&program);
    return leads;
}

bool is_go_call_of_c(const struct space *space, uint64_t address)
{
    struct go_program program;
    struct go_function function;
    bool is = program_open(&program, space, address, &function) &&
              text_equal(function.name, "runtime.asmcgocall");
    program_close(&program);
    return is;
}

/* The offset to which a function's last instruction jumps; 0 if it returns. Through a pointer, it
 * is 1. */
static uint64_t tail_call(struct binary *binary, enum arch arch, uint64_t end)
{
    uint8_t last[6] = {0};
    struct image *image = binary_lock(binary);
    const struct elf_file *file = image ? image_file(image) : NULL;
    if (file && end >= sizeof last && end <= file->size)
        memcpy(last, file->bytes + end - sizeof last, sizeof last);
    binary_unlock(binary);
    uint32_t word;
    memcpy(&word, last + 2, sizeof word);
    if (arch == ARCH_ARM64)
        return word >> 26 == ARM64_B ? end - 4 + (uint64_t)((int32_t)(word << 6) / 16) : 0;
    if (last[1] == 0xe9)
        return end + (uint64_t)(int32_t)word;
    if (last[4] == 0xeb)
        return end + (uint64_t)(int8_t)last[5];
    return last[0] == 0xff && last[1] == 0x25;
}

bool c_entry_leads_to(const struct space *space, enum arch arch, uint64_t entry, uint64_t address)
{
    struct place from = space_locate(space, entry), to = space_locate(space, address);
    struct function first, sampled;
    if (!from.binary || !to.binary || !binary_function(from.binary, from.offset, &first) ||
        first.start != from.offset)
        return false;
    uint64_t next = tail_call(from.binary, arch, first.end);
    if (from.binary != to.binary)
        return next;
    return binary_function(to.binary, to.offset, &sampled) &&
           (sampled.start == first.start || sampled.start == next);
}

/* Of several calls, it is the one after the closure's address is taken. If that does not tell, the
 * function's start stands for them all. 0 if there is no such call. */
static uint64_t find_call(const struct go_program *program, const struct go_function *caller,
                          uint64_t callee, uint64_t closure)
{
    uint64_t found = 0;
    bool closure_is_made = false;
    for (uint64_t end = caller->start + X86_64_CALL_SIZE; end <= caller->end; end++) {
        closure_is_made |= relative_target(program, end) == closure;
        if (call_target(program, ARCH_X86_64, end) != callee)
            continue;
        if (closure_is_made)
            return end;
        found = found ? caller->start + 1 : end;
    }
    return found;
}

/* runtime.newproc.func1 is made in runtime.newproc. */
static bool find_maker(const struct go_table *table, const char *closure, struct go_function *maker)
{
    const char *mark = closure ? strstr(closure, ".func") : NULL;
    if (!mark)
        return false;
    char *name = text_copy_n(closure, (size_t)(mark - closure));
    bool found = go_function_named(table, name, maker);
    free(name);
    return found;
}

static uint64_t find_skipped(const struct go_program *program, uint64_t inner, uint64_t callee,
                             uint64_t return_address)
{
    struct go_function closure, caller;
    if (!go_function_at(program->table, inner, &closure))
        closure = (struct go_function){0};
    uint64_t call = 0;
    if (go_function_at(program->table, call_target(program, ARCH_X86_64, return_address), &caller))
        call = find_call(program, &caller, callee, closure.start);
    if (!call && find_maker(program->table, closure.name, &caller))
        call = find_call(program, &caller, callee, closure.start);
    return call;
}

uint64_t go_skipped_caller(const struct space *space, uint64_t inner, uint64_t callee,
                           uint64_t return_address)
{
    struct go_program program;
    struct go_function function;
    uint64_t call = 0;
    if (program_open(&program, space, callee, &function))
        call = find_skipped(&program, inner - program.bias, function.start,
                            return_address - program.bias);
    program_close(&program);
    return call ? call + program.bias : 0;
}
