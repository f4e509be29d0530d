/* Functions, instruction by instruction, as data: for a table, a screen or a page to show. The
 * profile must have been built with `addresses`, and for taken counts with `branches`.
 *
 *     struct annotations all;
 *     annotations_make(&all, profile, &(struct annotate_request){.functions = chosen, .event = e});
 *     VEC_EACH(annotation, &all.list)
 *         VEC_EACH(line, &annotation->lines)
 *             show(annotation_line_weight(annotation, line, e), line->jumps, line->text);
 *     annotations_free(&all);
 *
 * Parts refer to each other by their index. Text is raw: every output must make it harmless. */
#pragma once

#include "disasm/disassembler.h"
#include "profile/profile.h"
#include "symbol/demangle.h"

enum { FOLDED_MIN = 4 }; /* instructions: a shorter stretch of cold ones is not worth hiding */

struct annotate_request {
    /* By the profile's functions; NULL for all. One that is inlined brings those that hold it. */
    const bool *functions;
    uint32_t event;       /* for the order, the limits, what is hot, causes and branches */
    double percent_limit; /* leaves out functions with a smaller share of it */
    size_t limit;         /* on their number, or 0 */

    /* Unless NULL, only the tallies that it takes count. */
    bool (*takes)(void *context, const struct profile_tally *tally);
    void *context;

    const char *symfs; /* a folder to try source files under first, or NULL */
    enum assembly_syntax syntax;
    enum name_style style;
    bool hides_source, hides_inlines;
};

/* Where in the source an instruction is from. */
struct code_origin {
    const char *function;
    const char *file; /* or NULL */
    uint32_t line;    /* or 0 */
    uint32_t caller;  /* the origin of the call that it is inlined at, or PROFILE_NONE */
};

/* From the branch records. Passes are counted only where the way to them is known. */
struct branch_counts {
    uint64_t taken, mispredicted;
    uint64_t passes, passes_taken;
};

struct annotated_instruction {
    uint64_t address;        /* as objdump prints it */
    const char *text;        /* with the name of its target; "" if the code is not at hand */
    const char *target_name; /* or NULL */
    enum instruction_flow flow;
    enum instruction_cost cost;
    bool is_indirect;
    bool is_hot;            /* or needed to understand what is: a short listing keeps it */
    struct weight *weights; /* for each of the profile's events */
    struct branch_counts branches;

    /* Any of these may be PROFILE_NONE. */
    uint32_t origin; /* the innermost */
    uint32_t target; /* of a jump within the function */
    uint32_t loop;   /* the innermost */

    /* A sample that is not precise lands after the instruction that stalled. */
    uint32_t cause;       /* of a large share that landed here, or PROFILE_NONE */
    struct weight caused; /* the sum of those that have this for their cause */
};

struct annotated_loop {
    uint32_t first, last;   /* instructions; those between them need not all be in it */
    uint32_t size;          /* how many are */
    uint32_t parent;        /* an earlier loop, or PROFILE_NONE */
    uint32_t depth;         /* from 0 */
    struct weight *weights; /* with those of the loops within it */
};

enum annotation_line_kind {
    LINE_INSTRUCTION,
    LINE_SOURCE,  /* its text is "" if the file cannot be read */
    LINE_INLINED, /* "f, inlined at a.c:12": what follows is in that function */
    LINE_LOOP,    /* one starts here */
};

struct annotation_line {
    enum annotation_line_kind kind;
    uint32_t instruction; /* the one that it is, or that it comes before */
    uint32_t index;       /* of its origin or its loop */
    uint32_t depth;       /* of inlining, to indent it by */
    const char *jumps;    /* drawn in annotation.jump_columns characters, each a column wide */
    const char *text;
};

/* One stretch of code with a symbol: a function, or a piece or a copy of one. */
struct annotation {
    uint32_t function;   /* the profile's */
    const char *absence; /* NULL; or why it has only the sampled addresses, as a clause */
    bool is_interpreted; /* its instructions are its sampled lines, and have no address to show */
    struct weight *weights;                         /* self, with all that is inlined in it */
    VEC(struct annotated_instruction) instructions; /* by address */
    VEC(struct code_origin) origins;
    VEC(struct annotated_loop) loops;
    uint32_t hottest;      /* instruction: the likely cause of the most, to open a view at */
    uint32_t hottest_loop; /* the innermost that holds the most, or PROFILE_NONE */

    VEC(struct annotation_line) lines; /* all of that, in the order to read it */
    unsigned jump_columns;
};

struct annotations {
    VEC(struct annotation) list; /* the heaviest first */
    size_t omitted;              /* by the limits */
    struct notes notes;          /* on code and source that could not be read */
    struct interner texts;
};

/* The result does not change as a live profile grows, and has the events that it had then. */
void annotations_make(struct annotations *all, const struct profile *profile,
                      const struct annotate_request *request);
void annotations_free(struct annotations *all);

/* The instruction that holds an address, or else the first. */
uint32_t annotation_find(const struct annotation *annotation, uint64_t address);

/* That of an instruction or a loop, and zero for other lines. */
struct weight annotation_line_weight(const struct annotation *annotation,
                                     const struct annotation_line *line, uint32_t event);

/* "a load", "a division". */
const char *instruction_cost_name(enum instruction_cost cost);
