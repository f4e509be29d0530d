/* Which binary is at which address, in every process and in the kernel. Feed it a recording's
 * events in order of time, and ask between them. For one thread at a time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "symbol/binary.h"

#define KERNEL_PID UINT32_MAX /* as in the kernel's mapping records */

struct spaces;
struct space;

/* An MMAP or MMAP2 record. Leave out those of data (PERF_RECORD_MISC_MMAP_DATA). */
struct new_mapping {
    uint32_t pid;
    uint64_t start, size, file_offset;
    const char *path; /* as recorded: /usr/bin/x, //anon, [vdso], [kernel.kallsyms]_text, ... */
    struct build_id build_id;
    uint64_t inode;
    uint64_t generation; /* of the inode, or what spaces_jit_owner() gave the recorder */
};

struct place {
    struct binary *binary; /* NULL if nothing is mapped there */
    uint64_t offset;       /* see binary.h; without a binary, the address */
};

/* Whether a mapping with this path has no file, so that its code is generated. */
bool is_anonymous_path(const char *path);

/* `binaries` must outlive the spaces. */
struct spaces *spaces_new(struct binaries *binaries);
void spaces_free(struct spaces *spaces);

/* The time of the record that is fed, or asked about, next. Generated code has other names at
 * other times. */
void spaces_set_time(struct spaces *spaces, uint64_t time);

/* Replaces whatever it overlaps, but for the code that it is a copy of: see moved_text.h. */
void spaces_map(struct spaces *spaces, const struct new_mapping *mapping);

/* Whose generated code this mapping, just made, holds: a pid in the upper half, and in the lower
 * how many programs had such code under it before. 0 for any other mapping. A part of a recording
 * lacks the forks and execs that would tell. No inode's generation has an upper half. */
uint64_t spaces_jit_owner(const struct spaces *spaces, uint32_t pid, const char *path);

/* A FORK record: a new thread if `pid` is `parent_pid`, otherwise a copy of the parent. With
 * PERF_RECORD_MISC_FORK_EXEC, which marks a process that was there already, pass `pid` twice. */
void spaces_fork(struct spaces *spaces, uint32_t parent_pid, uint32_t pid, uint32_t tid);

/* Tells of a thread that has no FORK record, as after an attach. Any COMM record will do. */
void spaces_thread(struct spaces *spaces, uint32_t pid, uint32_t tid);

/* A COMM record with PERF_RECORD_MISC_COMM_EXEC. */
void spaces_exec(struct spaces *spaces, uint32_t pid);

/* An EXIT record. A process is forgotten some time after its last known thread: samples of its
 * last moments come later than the record. */
void spaces_exit(struct spaces *spaces, uint32_t pid, uint32_t tid);

/* Closes the files that no running process has mapped since the sweep before last, and drops their
 * tables. They are opened again if need be. */
void spaces_sweep(struct spaces *spaces);

/* For a recorder that runs for good. Forgets the processes that had ended by the last call, and
 * then the files and generated code that have had no user since that call, if `may_go` agrees. The
 * caller must keep nothing of such a binary, and no other thread may be asking about any. */
void spaces_forget(struct spaces *spaces, binary_test *may_go, void *context);

/* Never NULL: an unknown process has an empty space. Holds until the next event or time is fed. */
const struct space *spaces_of(struct spaces *spaces, uint32_t pid);

/* A copy that stays as it is, and that any thread may ask. */
struct space *space_snapshot(const struct space *space);
void space_release(struct space *space);

/* In the kernel's space, an address outside every mapping belongs to the kernel itself. */
struct place space_locate(const struct space *space, uint64_t address);

/* Whether it has files mapped, and all of them below 4 GB. A 64-bit process has its vDSO above. */
bool space_is_32_bit(const struct space *space);

/* Never 0. Two spaces of the same version, at any two times, locate every address alike, so
 * (version, address) can key a cache across processes. */
uint64_t space_version(const struct space *space);
