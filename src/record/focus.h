/* --function: which code belongs to the functions that the user named. */
#pragma once

#include "record/options.h"
#include "support/notes.h"
#include "symbol/space.h"

struct focus;

/* Each is NAME or FILE:NAME. The options must outlast it. */
struct focus *focus_new(const struct sample_options *options, struct binaries *binaries);
void focus_free(struct focus *focus);

/* Whether the code at a place is one of them, inlined or not. */
bool focus_covers(struct focus *focus, struct place place);

/* At the end: tells of aliases, IFUNCs, and names that fitted several functions or no sample. False
 * if none of the names is even known to a binary that ran. */
bool focus_explain(const struct focus *focus, struct notes *notes);
