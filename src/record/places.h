/* The places in binaries that samples have touched, whose names the recording is to carry. Its
 * size is bounded by that of the code, however long the run. */
#pragma once

#include "perfdata/decode.h"
#include "perfdata/features.h"
#include "record/focus.h"

struct places;

/* `focus` may be NULL. */
struct places *places_new(struct binaries *binaries, struct focus *focus);
void places_free(struct places *places);

/* Takes in every frame of a sample. False if there is a focus, and no frame is within it. */
bool places_add_sample(struct places *places, struct spaces *spaces, const struct sample *sample);

/* Puts the build ids of the binaries in `features`, and their functions in `extras`. */
void places_describe(const struct places *places, bool name_kernel, struct features *features,
                     struct bytes *extras);
