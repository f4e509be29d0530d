#include "unwind/code_rule.h"

#include <dwarf.h>
#include <limits.h>
#include <stdlib.h>

#include "base/macros.h"

enum {
    CALL_ALIGNMENT = 16,
    FUNCTION_SIZE_MAX = 32 << 10,
    STARTS_TRIED_MAX = 32,
    STARTS_TRIED_AFTER_ONE = 4,
    PROLOGUE_SIZE = 64,
};

/* What the paths from an address have come to. */
enum ending { ENDS_NEVER, ENDS_UNCLEAR, ENDS_PERHAPS, ENDS_IN_RETURN };

static bool is_near(int64_t offset)
{
    return llabs(offset) <= SAVED_OFFSET_MAX;
}

static void add_expression(struct rule *rule, struct term term, unsigned target)
{
    if (term.kind == TERM_LOADED) {
        rule_append(rule, DW_OP_bregx, term.base, (uint64_t)term.slot);
        rule_append(rule, DW_OP_deref, 0, 0);
        rule_append(rule, DW_OP_plus_uconst, (uint64_t)term.addend, 0);
    } else {
        rule_append(rule, DW_OP_bregx, term.base, (uint64_t)term.addend);
    }
    rule_append(rule, OPERATION_END, target, 0);
}

static void add_value(struct rule *rule, unsigned number, struct term value)
{
    int64_t offset = (int64_t)value.slot - rule->offset;
    if (number < REGISTER_COUNT && value.kind == TERM_SUM && value.base == number && !value.addend)
        rule->kept |= 1U << number;
    else if (value.kind == TERM_LOADED && value.base == rule->base && !value.addend &&
             is_near(offset))
        rule_save(rule, number, (int)offset);
    else if (value.kind != TERM_UNKNOWN)
        add_expression(rule, value, number);
}

/* From a path that stands at a return. */
static bool rule_at_return(struct rule *rule, enum arch arch, const struct code_path *path)
{
    const struct register_roles *roles = register_roles(arch);
    struct term sp = path->values[roles->sp];
    int pushed = roles->pushed_by_call;
    bool is_below = sp.kind == TERM_SUM && sp.base == roles->sp && sp.addend < 0;
    if (!sp.kind || !is_near(sp.addend) || is_below || path->last_sp_move < 0 ||
        (!pushed && !path->values[roles->return_address].kind))
        return false;
    sp.addend += pushed;
    rule_clear(rule);
    rule->kind = RULE_READ;
    rule->base = sp.kind == TERM_SUM ? sp.base : FRAME_ADDRESS;
    if (sp.kind == TERM_SUM)
        rule->offset = sp.addend;
    else
        add_expression(rule, sp, FRAME_ADDRESS);
    if (pushed)
        rule_save(rule, RETURN_ADDRESS, -pushed);
    else if (term_equal(path->values[roles->return_address],
                        (struct term){TERM_SUM, .base = roles->return_address}))
        rule_return_in(rule, roles->return_address);
    else
        add_value(rule, RETURN_ADDRESS, path->values[roles->return_address]);
    for (unsigned number = 0; number < roles->count; number++)
        if (roles->preserved >> number & 1)
            add_value(rule, number, path->values[number]);
    return true;
}

/* After a call that never returns comes another function, whose own return then finds the stack as
 * the call left it. A true return seldom does, as callers have to align the stack. */
static bool may_have_strayed(enum arch arch, const struct code_path *path)
{
    return term_equal(path->call_sp, path->values[register_roles(arch)->sp]);
}

static enum ending ending_of(enum arch arch, const struct code_path *path)
{
    if (!may_have_strayed(arch, path))
        return ENDS_IN_RETURN;
    return path->passed_prologue || arch == ARCH_ARM64 ? ENDS_NEVER : ENDS_PERHAPS;
}

static enum ending ending_of_function(const struct code *code, uint64_t start)
{
    struct path_search search;
    enum ending best = ENDS_NEVER;
    path_search_begin(&search, code, start);
    while (best != ENDS_IN_RETURN && path_search_next(&search))
        if (path_search_leaves(&search))
            best = MAX(best, search.next.flow == FLOW_LINKED_JUMP && !search.path.doubts
                                 ? ENDS_UNCLEAR
                                 : ending_of(code->arch, &search.path));
    path_search_end(&search);
    return search.is_partial ? MAX(best, ENDS_UNCLEAR) : best;
}

/* The compiler leaves the stack out of line for a function that it knows to need no better. */
static enum ending judge_return(const struct code *code, const struct code_path *path)
{
    enum ending ending = ending_of(code->arch, path);
    bool may_come_back = ending != ENDS_IN_RETURN && code->arch != ARCH_ARM64 &&
                         path->callee != NO_CALLEE &&
                         ending_of_function(code, path->callee) == ENDS_IN_RETURN;
    return may_come_back ? ENDS_PERHAPS : ending;
}

/* Sets the rule if it gives ENDS_PERHAPS or better. */
static enum ending read_to_return(struct rule *rule, const struct code *code, uint64_t at,
                                  bool exact)
{
    struct path_search search;
    struct instruction call;
    enum ending best = ENDS_NEVER, most = ENDS_IN_RETURN;
    path_search_begin(&search, code, at);
    if (!exact && code_has_before(code, at, CALL_FLOWS, &call)) {
        uint64_t callee =
            call.flow == FLOW_CALL ? at - call.size + (uint64_t)call.target : NO_CALLEE;
        path_search_assume_call(&search, callee);
        if (callee != NO_CALLEE && ending_of_function(code, callee) == ENDS_NEVER)
            most = ENDS_PERHAPS;
    }
    while (best != ENDS_IN_RETURN && path_search_next(&search)) {
        if (search.next.flow == FLOW_CALL &&
            ending_of_function(code, search.path.at + (uint64_t)search.next.target) == ENDS_NEVER)
            search.next.flow = FLOW_TRAP;
        enum ending ending = path_search_leaves(&search) ? judge_return(code, &search.path) : best;
        if (ending > best)
            best =
                rule_at_return(rule, code->arch, &search.path) ? ending : MAX(best, ENDS_UNCLEAR);
    }
    path_search_end(&search);
    return MIN(search.is_partial ? MAX(best, ENDS_UNCLEAR) : best, most);
}

static bool is_in_frame(struct term term, const struct register_roles *roles)
{
    return term.kind == TERM_SUM && term.base == roles->sp && term.addend <= 0 &&
           is_near(term.addend);
}

/* From a path that began at the start of its function. False if that cannot have been the start. */
static bool rule_after_prologue(struct rule *rule, enum arch arch, const struct code_path *path,
                                bool exact)
{
    const struct register_roles *roles = register_roles(arch);
    int pushed = roles->pushed_by_call;
    bool has_frame_pointer = term_equal(path->values[roles->fp], path_home(path, roles->fp));
    uint8_t base = has_frame_pointer ? roles->fp : roles->sp;
    struct term anchor = path->values[base];
    struct term link = path_home(path, roles->return_address);
    bool in_link = exact && !pushed &&
                   term_equal(path->values[roles->return_address],
                              (struct term){TERM_SUM, .base = roles->return_address});
    bool before_prologue = exact && !path->doubts;
    if (!is_in_frame(anchor, roles) || (!anchor.addend && !before_prologue) ||
        (!pushed && !in_link && !is_in_frame(link, roles)) ||
        (!has_frame_pointer && !exact && (pushed - anchor.addend) % CALL_ALIGNMENT))
        return false;
    rule_clear(rule);
    rule->kind = RULE_READ;
    rule->base = base;
    rule->offset = pushed - anchor.addend;
    if (in_link)
        rule_return_in(rule, roles->return_address);
    else
        rule_save(rule, RETURN_ADDRESS, pushed ? -pushed : link.addend);
    for (unsigned number = 0; number < roles->count; number++) {
        if (!(roles->preserved >> number & 1))
            continue;
        struct term home = path_home(path, number);
        if (is_in_frame(home, roles))
            rule_save(rule, number, home.addend - pushed);
        else
            rule->kept |= 1U << number;
    }
    return true;
}

/* Leaves the search at `at`, if the code from `start` leads there. */
static bool reach(struct path_search *search, const struct code *code, uint64_t start, uint64_t at)
{
    const struct register_roles *roles = register_roles(code->arch);
    bool reached = false;
    path_search_begin(search, code, start);
    while (!reached && path_search_next(search) && search->path.values[roles->sp].addend <= 0)
        reached = search->path.at == at;
    path_search_end(search);
    return reached;
}

static bool may_start_function(const struct code *code, uint64_t at)
{
    struct instruction found;
    return code_has_before(code, at, ~(1U << FLOW_ON | 1U << FLOW_BRANCH), &found) &&
           code_decode(code, at, &found) && found.flow != FLOW_PADDING;
}

/* Whether the code from here on pushes something before it calls, jumps or returns. */
static bool has_prologue(const struct code *code, uint64_t start)
{
    const struct register_roles *roles = register_roles(code->arch);
    struct instruction next;
    for (uint64_t at = start;
         at - start < PROLOGUE_SIZE && code_decode(code, at, &next) && next.flow <= FLOW_BRANCH;
         at += next.size)
        for (unsigned i = 0; i < next.transfer_count; i++)
            if (next.transfers[i].kind == TRANSFER_ADDRESS && next.transfers[i].value == roles->sp)
                return next.transfers[i].offset < 0;
    return false;
}

/* Tries the places where a function could start, the nearest first. On x86 one of them may be in
 * the middle of an instruction, so an earlier one wins: if it is just before and gets there as
 * easily, or if the stack's alignment at a call shows that it is no other function's start. */
static bool read_from_prologue(struct rule *rule, const struct code *code, uint64_t at, bool exact)
{
    struct instruction call = {0};
    struct path_search search;
    if (!exact && !code_has_before(code, at, CALL_FLOWS, &call))
        return false;
    at -= call.size;
    bool by_alignment = !exact && code->arch != ARCH_ARM64, found = false;
    uint64_t step = code->arch == ARCH_ARM64 ? 4 : 1, farthest = MIN(at, FUNCTION_SIZE_MAX);
    unsigned tries = STARTS_TRIED_MAX, doubts = UINT_MAX;
    for (uint64_t back = 0; back <= farthest && tries; back += step) {
        if (!may_start_function(code, at - back) || !has_prologue(code, at - back))
            continue;
        tries--;
        if (!reach(&search, code, at - back, at) || search.path.doubts > doubts)
            continue;
        if (!rule_after_prologue(rule, code->arch, &search.path, exact)) {
            tries = found ? 0 : tries; /* it is the function before, which never returns */
            continue;
        }
        found = true;
        tries = MIN(tries, STARTS_TRIED_AFTER_ONE);
        if (!by_alignment) {
            doubts = search.path.doubts;
            farthest = MIN(farthest, back + PROLOGUE_SIZE);
        }
    }
    return found;
}

bool code_rule(struct rule *rule, const struct code *code, uint64_t at, bool exact)
{
    enum ending ending = read_to_return(rule, code, at, exact);
    if (ending == ENDS_IN_RETURN || read_from_prologue(rule, code, at, exact) ||
        ending == ENDS_PERHAPS)
        return true;
    if (exact || ending != ENDS_NEVER)
        return false;
    frame_pointer_rule(rule, code->arch);
    rule->kind = RULE_LAST_FRAME;
    return true;
}

bool frameless_code_rule(struct rule *rule, const struct code *code, uint64_t at)
{
    const struct register_roles *roles = register_roles(code->arch);
    struct path_search search;
    bool returns = false;
    path_search_begin(&search, code, at);
    while (!returns && path_search_next(&search) && !search.path.doubts)
        returns = search.next.flow == FLOW_RETURN;
    path_search_end(&search);
    return returns && search.path.values[roles->sp].base == roles->sp &&
           rule_at_return(rule, code->arch, &search.path);
}
