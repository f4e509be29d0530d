/* Follows the ways that control can take through machine code, and works out what each register
 * comes to hold in terms of the registers at the start. */
#pragma once

#include "base/vec.h"
#include "support/map.h"
#include "unwind/instruction.h"

/* Places in it are offsets from `bytes`. */
struct code {
    enum arch arch;
    const uint8_t *bytes;
    size_t size;
};

bool code_decode(const struct code *code, uint64_t at, struct instruction *instruction);

/* Whether an instruction with one of these flows, a bit for each, may end just before `end`. On
 * x86 one cannot be sure, as the bytes could also be the end of another. */
bool code_has_before(const struct code *code, uint64_t end, unsigned flows,
                     struct instruction *found);

enum { CALL_FLOWS = 1 << FLOW_CALL | 1 << FLOW_COMPUTED_CALL };

enum term_kind {
    TERM_UNKNOWN,
    TERM_SUM,    /* base + addend */
    TERM_LOADED, /* [base + slot] + addend */
};

struct term {
    uint8_t kind, base;
    int32_t slot, addend;
};

static inline bool term_equal(struct term a, struct term b)
{
    return a.kind && a.kind == b.kind && a.base == b.base && a.slot == b.slot &&
           a.addend == b.addend;
}

#define NO_CALLEE UINT64_MAX

enum { STORED_MAX = 24 };

struct code_path {
    uint64_t at;
    unsigned doubts;  /* calls that it takes to return, and the like */
    int last_sp_move; /* since the last jump or call */
    struct term values[REGISTER_COUNT];
    struct stored_term {
        struct term address, value;
    } stored[STORED_MAX]; /* the registers that it has saved on the stack, in that order */
    unsigned stored_count;

    /* Of its calls, the one with the least on the stack. */
    struct term call_sp;
    uint64_t callee;
    bool passed_prologue; /* or padding, since that call */
};

/* Where it first saved what a register held at the start, if anywhere. */
struct term path_home(const struct code_path *path, unsigned number);

struct path_search {
    const struct code *code;
    struct code_path path;   /* stands at `next` */
    struct instruction next; /* of size 0 before the search begins */
    bool is_partial;         /* some path could not be followed */
    VEC(struct code_path) waiting;
    struct map visited;
};

void path_search_begin(struct path_search *search, const struct code *code, uint64_t start);

/* Begins as if a call had just returned to there. */
void path_search_assume_call(struct path_search *search, uint64_t callee);

/* Comes to each instruction once, by the least doubtful path. False when none is left. */
bool path_search_next(struct path_search *search);

/* Whether the next instruction leaves the function, by a return or a tail call. */
bool path_search_leaves(const struct path_search *search);

void path_search_end(struct path_search *search);
