/* Hands to the binaries what a recording says about them: build ids, and the functions that tacho
 * and simpleperf store in it. */
#pragma once

#include "perfdata/extras.h"
#include "support/intern.h"
#include "symbol/binary.h"

struct listed_build_id {
    const char *path;
    struct build_id id;
    bool in_kernel;
};

/* `entries` is a RECORD_BUILD_ID, or the whole of FEATURE_BUILD_ID. Those of guests are left out.
 */
bool take_listed_build_id(struct cursor *entries, struct listed_build_id *listed);
void carry_build_ids(struct binaries *binaries, struct cursor entries);

void carry_source(struct binaries *binaries, struct extra_functions *source);
void carry_functions(struct binaries *binaries, struct extra_functions *functions);
void carry_jit_code(struct binaries *binaries, struct extra_functions *code);

/* simpleperf lists functions by path, so they wait for a mapping to give the path a binary. All
 * zero is empty. */
struct listed_files {
    struct interner texts;
    struct map file_of_path;
    VEC(struct listed_file) files;
};

void listed_files_read(struct listed_files *files, struct cursor feature, bool is_protobuf);
void listed_files_carry(struct listed_files *files, const char *path, struct binary *binary);
void listed_files_free(struct listed_files *files);
