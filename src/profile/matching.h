/* Which binaries and functions of a diff's two recordings stand for each other. */
#pragma once

#include "profile/profile.h"

/* Adds the paths of the binaries that have inlined functions, while their counterparts on the
 * other side have no debug information to show any. Call it before match_functions(). */
void find_uneven_binaries(const struct profile *profile, struct interner *paths);

/* Gives the frames of functions that match one function. A name is enough, unless one side has it
 * in several binaries: then those that both sides have are kept apart. A function's pieces,
 * copies and versions become that function. */
void match_functions(struct profile *profile);

/* Where the sides share no event because one does not say which it has, takes that for the other's
 * event of this name; or given NULL, for its only one. */
void match_events(struct profile *profile, const char *name);
