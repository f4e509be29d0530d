/* How many samples of each event a profile holds, for people to read. */
#pragma once

#include "output/term/terminal.h"
#include "profile/profile.h"

void stats_print(const struct profile *profile, const struct terminal *terminal);
