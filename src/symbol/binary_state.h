/* The inside of a binary, for the files of symbol/ and unwind/ that answer questions about it. */
#pragma once

#include <pthread.h>

#include "base/arena.h"
#include "support/intern.h"
#include "symbol/binary.h"
#include "symbol/carried_source.h"
#include "symbol/image.h"
#include "symbol/kallsyms.h"

/* Why code had no name. Of several causes, the last here is the one to tell. */
enum lack {
    LACK_NOTHING,
    LACK_NO_SYMBOL,
    LACK_STRIPPED,
    LACK_FILE, /* the image says more */
    LACK_JIT_MAP,
    LACK_UNTRUSTED_JIT_FILE,
    LACK_HUGE_JIT_MAP,
    LACK_OTHER_KERNEL,
    LACK_HIDDEN_KERNEL,
    LACK_KALLSYMS,
};

/* What a binary's code is called. Each table is filled when first wanted. */
struct name_tables {
    struct symbol_table symbols, frame_ranges;
    bool symbols_loaded, frame_ranges_loaded;
    struct function latest; /* of those named by address; offsets mostly come in order */
    enum lack lack;         /* to blame for an offset that has no symbol */
    struct arena names;
};

struct binary {
    struct binaries *owner;
    const struct binaries_options *options;
    size_t index;
    uint64_t serial; /* unlike the index, it never passes to another */
    struct binary_key key;
    const struct name_source *names;
    char *name;
    unsigned idle_sweeps, idle_rounds; /* for its spaces alone */
    bool is_spare;                     /* it is forgotten, and its place awaits another */

    pthread_mutex_t lock;        /* for all that follows */
    struct image image;          /* its build id is the recorded one, whatever the kind */
    struct kernel_anchor anchor; /* of the kernel */
    struct jit *jit;             /* of generated code; set from the start */

    struct symbol_table carried;
    bool carried_sorted;
    struct carried_source carried_source;
    struct name_tables tables;
    struct interner texts; /* handed out, so they must outlast the files */
    enum lack lack;
    struct source_index *source;
};

/* Returns the binary's image if it is of a kind that has one, or else NULL. */
struct image *binary_lock(struct binary *binary);
void binary_unlock(struct binary *binary);

/* A copy that lives as long as the binary, which must be locked. */
const char *binary_keep_text(struct binary *binary, const char *text);

struct binary *binaries_kernel(struct binaries *binaries);

/* What address spaces learn about binaries. */
void binary_mapped_by(struct binary *binary, const struct file_user *user);
void binary_put_away(struct binary *binary);
void binary_anchor(struct binary *kernel, const char *symbol, uint64_t address);

/* Forgets those that `is_dispensable` picks, and gives their numbers to later ones. No other thread
 * may be asking about any binary. */
void binaries_forget(struct binaries *binaries, binary_test *is_dispensable, void *context);

/* Changes when some are forgotten, so that caches can drop what they have of those. */
uint64_t binaries_era(const struct binaries *binaries);

void name_tables_free(struct name_tables *tables);
void jit_free(struct jit *jit);
void source_index_free(struct source_index *index);
