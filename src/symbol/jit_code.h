/* What a runtime has put at which address, and when. All zero is empty.
 *
 * The first code that was at an address goes by that address, whenever it was announced. Code that
 * came later goes by offsets of its own, above all addresses. So one offset has one name. */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "base/vec.h"
#include "support/map.h"

#define JIT_OWN_OFFSETS (UINT64_C(1) << 62)

struct jit_line {
    uint32_t distance; /* from the code's start to where the line begins */
    uint32_t number;
    const char *file;
};

struct jit_entry {
    uint64_t start, end;
    uint64_t time; /* from when it is there; 0 if unknown */
    const char *name;
    struct cursor eh_frame;    /* as if it lay after the code, at a multiple of 8 bytes */
    bool is_from_dump;         /* so the runtime gave its time */
    uint32_t frames_in_memory; /* how many bytes there really are for it there */
    uint64_t code_at;          /* where its dump has its instructions; or 0 */

    /* jit_code_add() sets the rest. */
    bool is_late;      /* samples that it should have named had been placed already */
    bool is_withdrawn; /* it was another program's */
    bool is_wanted;    /* in the recording */
    uint32_t first_line, line_count;
    uint64_t offset;
};

struct jit_bucket {
    uint32_t *at; /* numbers of entries, by time */
    size_t len, capacity;
};

struct jit_code {
    VEC(struct jit_entry) entries; /* in the order added */
    VEC(struct jit_line) lines;
    struct arena memory;
    VEC(struct jit_bucket) buckets;
    struct map bucket_numbers;
    uint32_t levels; /* a bit for each that is in use */
    VEC(uint64_t) times;
    uint32_t revision;
    uint64_t placed_until; /* the time of the latest sample */

    VEC(uint64_t) sampled; /* addresses, ascending */
    size_t entries_checked;
    VEC(uint32_t) untold, told_late;
};

/* Copies what the entry points to. False if it covers no address. */
bool jit_code_add(struct jit_code *code, struct jit_entry entry);

/* Takes a copy of one of its entries, with a new place and time. */
void jit_code_add_moved(struct jit_code *code, struct jit_entry entry);

/* To the entry that was added last. Without a file, it is in that of the line before. */
void jit_code_add_line(struct jit_code *code, struct jit_line line);

void jit_code_withdraw(struct jit_code *code, struct jit_entry *entry);

/* The offset of the code that was at an address at that time. */
uint64_t jit_code_offset(const struct jit_code *code, uint64_t address, uint64_t time);

/* While this stays the same, so do the offsets of all addresses, and their entries. */
uint64_t jit_code_state(const struct jit_code *code, uint64_t time);

/* The entry at an offset, or NULL; and in any case the address. It holds until the next is added.
 */
const struct jit_entry *jit_code_find(const struct jit_code *code, uint64_t offset,
                                      uint64_t *address);

/* The line at an address of the entry, or NULL. */
const struct jit_line *jit_code_line(const struct jit_code *code, const struct jit_entry *entry,
                                     uint64_t address);

typedef void jit_entry_visitor(void *context, const struct jit_entry *entry,
                               const struct jit_line *lines);

/* Takes offsets that samples have touched. Visits each entry that has been at such an address, once
 * a sample is as new as it. The `last` call visits the rest, and again those that were late: a
 * reader of a file starts with what was put last. */
void jit_code_tell(struct jit_code *code, const uint64_t *offsets, size_t count, bool last,
                   jit_entry_visitor *visit, void *context);

void jit_code_free(struct jit_code *code);
