/* Puts a profile that another program has named, such as folded stacks, into ours. */
#pragma once

#include "import/imported.h"
#include "profile/builder.h"

/* As the profile's next recording. Fails if a filter or an option asks for what it does not say. */
int profile_add_imported(struct namer *namer, const struct imported *imported, const char *path,
                         const struct profile_options *options, const struct filter *filter,
                         struct tacho_error *error);
