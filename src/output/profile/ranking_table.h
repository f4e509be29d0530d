/* A ranking for people to read. */
#pragma once

#include "output/profile/report_text.h"
#include "profile/ranking.h"

/* With `event` PROFILE_NONE, the events that have samples stand side by side; if there are many,
 * one below the other. */
void ranking_print(const struct ranking *ranking, uint32_t event,
                   const struct view_options *options, const struct terminal *terminal);

/* Whether a row is large enough to show, in any format. */
bool row_is_shown(const struct ranking *ranking, const struct ranking_row *row,
                  const struct view_options *options);

const char *sort_key_title(const struct sort_keys *keys, enum sort_key key);

/* NULL if it is unknown. The caller frees it. */
char *key_value_text(enum sort_key key, struct key_value value, bool whole_paths);
