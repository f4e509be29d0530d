#include "unwind/code_path.h"

#include "support/memory.h"

enum { INSTRUCTIONS_MAX = 16384, WAITING_MAX = 512, DOUBTS_OF_A_SWITCH = 8 };

bool code_decode(const struct code *code, uint64_t at, struct instruction *instruction)
{
    if (at >= code->size)
        return false;
    return code->arch == ARCH_ARM64
               ? arm64_decode(instruction, code->bytes + at, code->size - at)
               : x86_decode(instruction, code->arch, code->bytes + at, code->size - at);
}

bool code_has_before(const struct code *code, uint64_t end, unsigned flows,
                     struct instruction *found)
{
    static const uint8_t sizes[] = {5, 1, 2, 3, 6, 4, 7, 8}; /* a direct call is the likeliest */
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        if (code_decode(code, end - sizes[i], found) && found->size == sizes[i] &&
            flows >> found->flow & 1)
            return true;
    return false;
}

static struct term plus(struct term term, int32_t addend)
{
    return __builtin_add_overflow(term.addend, addend, &term.addend) ? (struct term){0} : term;
}

struct term path_home(const struct code_path *path, unsigned number)
{
    for (unsigned i = 0; i < path->stored_count; i++)
        if (term_equal(path->stored[i].value, (struct term){TERM_SUM, .base = (uint8_t)number}))
            return path->stored[i].address;
    return (struct term){0};
}

static struct term load(const struct code_path *path, struct term address)
{
    for (unsigned i = path->stored_count; i--;)
        if (term_equal(path->stored[i].address, address))
            return path->stored[i].value;
    return address.kind == TERM_SUM
               ? (struct term){TERM_LOADED, address.base, .slot = address.addend}
               : (struct term){0};
}

/* Compilers save other registers only to realign the stack, and then they push them. */
static void store(struct code_path *path, const struct register_roles *roles, struct term address,
                  const struct transfer *transfer)
{
    bool matters = roles->preserved >> transfer->value & 1 ||
                   transfer->value == roles->return_address ||
                   (transfer->base == roles->sp && !transfer->offset &&
                    path->values[transfer->value].kind == TERM_SUM);
    if (matters && address.kind == TERM_SUM &&
        (address.base == roles->sp || address.base == roles->fp) && path->stored_count < STORED_MAX)
        path->stored[path->stored_count++] =
            (struct stored_term){address, path->values[transfer->value]};
}

static void make_transfer(struct code_path *path, const struct register_roles *roles,
                          const struct transfer *transfer)
{
    struct term address = plus(path->values[transfer->base], transfer->offset);
    struct term *value = &path->values[transfer->value];
    if (transfer->kind == TRANSFER_STORE) {
        store(path, roles, address, transfer);
        return;
    }
    *value = transfer->kind == TRANSFER_ADDRESS ? address
             : transfer->kind == TRANSFER_LOAD  ? load(path, address)
                                                : (struct term){0};
    if (transfer->value == roles->sp && transfer->base == roles->sp) {
        path->last_sp_move = transfer->offset;
        path->passed_prologue |= transfer->offset < 0;
    }
}

static void pass_call(struct code_path *path, const struct register_roles *roles, uint64_t callee)
{
    struct term sp = path->values[roles->sp];
    if (path->call_sp.kind != sp.kind || path->call_sp.base != sp.base ||
        path->call_sp.addend < sp.addend) {
        path->call_sp = sp;
        path->callee = callee;
        path->passed_prologue = false;
    }
    for (unsigned number = 0; number < roles->count; number++)
        if (number != roles->sp && !(roles->preserved >> number & 1))
            path->values[number] = (struct term){0};
    path->last_sp_move = 0;
}

static void set_aside(struct path_search *search, uint64_t at, unsigned doubts)
{
    if (map_find(&search->visited, at))
        return;
    if (search->waiting.len == WAITING_MAX) {
        search->is_partial = true;
        return;
    }
    VEC_PUSH(&search->waiting, search->path);
    search->waiting.at[search->waiting.len - 1].at = at;
    search->waiting.at[search->waiting.len - 1].doubts += doubts;
}

bool path_search_leaves(const struct path_search *search)
{
    enum flow flow = search->next.flow;
    return flow == FLOW_RETURN || flow == FLOW_LINKED_JUMP ||
           (flow == FLOW_COMPUTED_JUMP && search->path.last_sp_move > 0);
}

/* Returns whether the same path goes straight on. */
static bool run_next(struct path_search *search)
{
    const struct register_roles *roles = register_roles(search->code->arch);
    const struct instruction *next = &search->next;
    struct code_path *path = &search->path;
    if (path_search_leaves(search) || next->flow == FLOW_TRAP)
        return false;
    for (unsigned i = 0; i < next->transfer_count; i++)
        make_transfer(path, roles, &next->transfers[i]);
    uint64_t target = path->at + (uint64_t)next->target;
    path->at += next->size;
    switch (next->flow) {
    case FLOW_PADDING:
        path->passed_prologue = true;
        return true;
    case FLOW_BRANCH:
        set_aside(search, target, 0);
        return true;
    case FLOW_JUMP:
        path->at = target;
        return true;
    case FLOW_COMPUTED_JUMP: /* what follows is nearly always one of its cases */
        set_aside(search, path->at, DOUBTS_OF_A_SWITCH);
        return false;
    case FLOW_CALL:
    case FLOW_COMPUTED_CALL:
        pass_call(path, roles, next->flow == FLOW_CALL ? target : NO_CALLEE);
        set_aside(search, path->at, 1);
        return false;
    default:
        return true;
    }
}

static bool take_up_another(struct path_search *search)
{
    struct code_path *best = search->waiting.at;
    if (!search->waiting.len)
        return false;
    VEC_EACH(path, &search->waiting)
        best = path->doubts < best->doubts ? path : best;
    search->path = *best;
    *best = search->waiting.at[--search->waiting.len];
    return true;
}

static bool arrive(struct path_search *search)
{
    if ((*map_at(&search->visited, search->path.at))++)
        return false;
    bool goes_on = search->visited.len <= INSTRUCTIONS_MAX &&
                   code_decode(search->code, search->path.at, &search->next);
    search->is_partial |= !goes_on;
    return goes_on;
}

void path_search_begin(struct path_search *search, const struct code *code, uint64_t start)
{
    *search = (struct path_search){.code = code, .path.at = start};
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        search->path.values[number] = (struct term){TERM_SUM, .base = (uint8_t)number};
}

void path_search_assume_call(struct path_search *search, uint64_t callee)
{
    pass_call(&search->path, register_roles(search->code->arch), callee);
}

bool path_search_next(struct path_search *search)
{
    if (run_next(search) && arrive(search))
        return true;
    while (take_up_another(search))
        if (arrive(search))
            return true;
    return false;
}

void path_search_end(struct path_search *search)
{
    VEC_FREE(&search->waiting);
    map_free(&search->visited);
}
