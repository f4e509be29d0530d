/* The regions that a program marked with libtacho, as part of a result. */
#pragma once

#include "event/event.h"
#include "region/channel.h"
#include "stat/result/result.h"

void regions_report(const struct channel *channel, const struct event_list *events, bool per_thread,
                    struct result *result);
