/* The places in binaries that samples have touched, whose names the recording is to carry. Its
 * size is bounded by that of the code, however long the run. */
#pragma once

#include "perfdata/features.h"
#include "record/focus.h"
#include "stack/walker.h"

struct places;

/* The locations are a walker's. `focus` may be NULL. */
struct places *places_new(struct binaries *binaries, const struct interner *locations,
                          struct focus *focus);
void places_free(struct places *places);

/* False if there is a focus, and no frame is within it. */
bool places_in_focus(struct places *places, const struct chain *chain);

/* Puts the functions of the places that are new since the last call in `extras`. `last` if there
 * will be no other call. */
void places_put_functions(struct places *places, bool name_kernel, bool last, struct bytes *extras);

/* The same for generated code alone. A reader must know it before it places the samples. */
void places_put_generated(struct places *places, bool last, struct bytes *extras);

/* The kernel takes up to a tenth of a second to list its symbols. If it has been touched, this has
 * another thread ask for them, so that the user need not wait at the end. */
void places_preload_kernel(struct places *places);

/* Of the binaries whose functions have been put. */
void places_put_build_ids(const struct places *places, struct features *features);
