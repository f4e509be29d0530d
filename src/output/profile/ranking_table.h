/* A ranking for people to read. */
#pragma once

#include "output/profile/report_text.h"
#include "profile/ranking.h"
#include "support/numbers.h"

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

/* The columns of wall time, which a ranking by waker has the last of. A text is empty where the
 * event does not tell of that state. */
bool shows_state_times(const struct profile *profile, uint32_t event, const struct sort_keys *keys);
const char *state_title(enum sched_state state);
struct number_text state_time_text(const struct profile_event *event, const struct ranking_row *row,
                                   enum sched_state state, const struct view_options *options);
