#include "unwind/lost_frame.h"

#include "symbol/machine_code.h"
#include "unwind/code_path.h"

enum { WORDS_SEARCHED = 8192 };

/* How far above the stack pointer the function of the last frame keeps its frame pointer, by its
 * code. False if that only gives the least that it can be, as after alloca. */
static bool read_frame_size(const struct walk *walk, uint64_t *size)
{
    const struct register_roles *roles = register_roles(walk->rules->arch);
    struct place place = space_locate(walk->space, walk->registers.pc - !walk->exact);
    struct function function;
    struct machine_code bytes;
    *size = 0;
    if (!place.binary || !binary_is(place.binary, BINARY_IS_ELF) ||
        !binary_function(place.binary, place.offset, &function) ||
        binary_code(place.binary, function.start, function.end, &bytes))
        return false;
    struct code code = {walk->rules->arch, bytes.bytes, bytes.size};
    struct path_search search;
    bool is_exact = false;
    for (path_search_begin(&search, &code, 0); !is_exact && path_search_next(&search);) {
        struct term sp = search.path.values[roles->sp], fp = search.path.values[roles->fp];
        if (sp.kind != TERM_SUM || fp.kind != TERM_SUM || sp.base != fp.base ||
            fp.addend < sp.addend)
            continue;
        is_exact = place.offset - function.start - search.path.at < search.next.size;
        if (is_exact || (!*size && CALL_FLOWS >> search.next.flow & 1))
            *size = (uint64_t)(fp.addend - sp.addend);
    }
    path_search_end(&search);
    return is_exact;
}

/* A frame pointer leads to its caller's, and then to a return address. */
static bool may_be_frame(struct walk *walk, uint64_t address, size_t word_size)
{
    uint64_t pc;
    return stack_read(&walk->memory, address + word_size, word_size, &pc) &&
           !rule_cache_get(walk->rules, walk->space, space_version(walk->space), pc - 1, false)
                ->follows_no_call;
}

enum stack_end walk_past_lost_frame(struct walk *walk, enum stack_end stuck)
{
    const struct register_roles *roles = register_roles(walk->rules->arch);
    struct stack *stack = walk->stack;
    size_t count = stack->count;
    uint64_t size;
    bool is_exact = read_frame_size(walk, &size);
    uint64_t address = walk->registers.value[roles->sp] + size;
    for (unsigned words = 0; words < WORDS_SEARCHED; words++, address += roles->word_size) {
        struct walk trial = *walk;
        if (!is_exact && !may_be_frame(&trial, address, roles->word_size))
            continue;
        trial.registers.value[roles->fp] = address;
        trial.registers.known |= 1U << roles->fp;
        enum stack_end end = walk_on(&trial);
        if (is_exact || (end == STACK_WHOLE && stack->count > count + 1)) {
            stack->certain = is_exact ? stack->certain : count;
            *walk = trial;
            return end;
        }
        stack->count = count;
    }
    return stuck;
}
