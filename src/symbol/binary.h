/* The code that a recording ran: files, the vDSO, the kernel and its modules, and JIT code.
 *
 * A binary is shared by all the processes that map it, and lives, with every string that it hands
 * out, as long as its `struct binaries`. Nothing is opened or parsed until an answer needs it.
 *
 * A place in a binary is an "offset": into the file, or into the vDSO. In the kernel, its modules
 * and JIT code, it is the address at which the code ran; but see jit_code.h for a reused one.
 *
 * Any thread may call any of these but binaries_free. Each binary has its own lock, so threads
 * gain most by working on different binaries. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "symbol/build_id.h"

struct binaries;
struct binary;

/* Recordings hold these numbers. */
#define KERNEL_PATH "[kernel.kallsyms]"

enum binary_kind {
    BINARY_FILE,
    BINARY_VDSO,
    BINARY_KERNEL,
    BINARY_MODULE,
    BINARY_JIT,    /* one process's anonymous code, from one exec to the next */
    BINARY_OTHER,  /* [vsyscall], [uprobes] and the like */
    BINARY_SCRIPT, /* an interpreted program's source file */
    BINARY_KINDS,
};

/* What goes with a kind. */
enum binary_trait {
    BINARY_IS_ELF = 1 << 0,
    BINARY_ON_DISK = 1 << 1, /* at its path */
    BINARY_IN_KERNEL = 1 << 2,
    BINARY_GENERATED = 1 << 3, /* so what is at an offset may change */
    BINARY_SLOW_TO_OPEN = 1 << 4,
    BINARY_INTERPRETED = 1 << 5,
};

/* An offset in a script is a function's number, and in so many bits below that a line. */
enum { SCRIPT_LINE_BITS = 24 };

struct binaries_options {
    /* The processes are running here and now: their files may be reached through /proc, and the
     * kernel and vDSO are known to be this machine's. Otherwise build ids must show that. */
    bool live;
    /* With no build id to go by, the recording is taken to be from this machine's running kernel:
     * its release is the same, or it does not say. */
    bool same_kernel;
    bool names_as_perf;   /* of a function's several names, the one that perf picks */
    const char *symfs;    /* a folder to look for files under, in place of / */
    const char *kallsyms; /* a copy of the recorded machine's /proc/kallsyms */
};

/* What mapping records say of a binary. Equal keys give the same binary, so a recording can store
 * names under binary_key() for binaries_get() to find again. */
struct binary_key {
    enum binary_kind kind;
    const char *path;
    struct build_id build_id; /* if the record had one */
    uint64_t inode;           /* or else this, or 0. For JIT code, counts the users of the pid. */
};

struct function {
    uint64_t start, end; /* offsets */
    const char *name;    /* as the binary spells it: see demangle.h */
};

typedef bool binary_test(void *context, struct binary *binary);

struct binaries *binaries_new(const struct binaries_options *options);
void binaries_free(struct binaries *binaries);

struct binary *binaries_get(struct binaries *binaries, const struct binary_key *key);

/* Binaries are numbered from 0 as they appear; but see spaces_forget(). */
size_t binaries_count(struct binaries *binaries);
struct binary *binaries_at(struct binaries *binaries, size_t index);

/* Takes an entry of a recording's build id table, for the binaries of that path whose records
 * have none. Call it before asking them anything. */
void binaries_expect(struct binaries *binaries, const char *path, const struct build_id *id);

/* While recording, a thread follows the files of JIT compilers. This reads what they have gained
 * since its last look: call it before naming JIT code for the last time. */
void binaries_follow_jit(struct binaries *binaries);

size_t binary_index(const struct binary *binary);
const struct binary_key *binary_key(const struct binary *binary);

/* Whether it has any of these traits. */
bool binary_is(const struct binary *binary, unsigned traits);

/* As perf shows it: libc.so.6, [vdso], [kernel.kallsyms], [ext4], [JIT] tid 12. */
const char *binary_name(const struct binary *binary);

/* The same for one of which only the path is known. The caller frees it. */
char *binary_name_at(const char *path);

/* The recorded build id, or else that of the file, which this may open. */
struct build_id binary_build_id(struct binary *binary);

/* The function at an offset, or false. A PLT stub is `name@plt`; code that has call frame
 * information but no symbol is `libzstd.so.1+0x1a40`, after the start of its function. */
bool binary_function(struct binary *binary, uint64_t offset, struct function *function);

/* The same for many offsets at once, which must ascend. A name is NULL if unknown. If these are the
 * `last` questions, it spares itself a table of all the symbols. */
void binary_functions(struct binary *binary, const uint64_t *offsets, size_t count, bool last,
                      struct function *functions);

/* Gives a binary functions that a recording carries, which are copied and may come in several
 * calls. They win over the file's, which is then opened only for offsets that they leave out. */
void binary_carry(struct binary *binary, const struct function *functions, size_t count);

/* Why its file was looked for in vain, as a lower-case clause; or NULL. Opens nothing. */
const char *binary_absence(struct binary *binary);

/* Why some functions asked for so far had no name of their own, as a lower-case clause such as
 * "it is stripped", or NULL. `remedy`, unless NULL, is set to a sentence or to "". */
const char *binary_lack(struct binary *binary, const char **remedy);
