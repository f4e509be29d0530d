/* `tacho explain`, for people and as JSON. */
#pragma once

#include <jansson.h>

#include "inspect/explain.h"
#include "output/term/terminal.h"

void explanation_print(const struct explanation *explanation, const struct terminal *terminal);
json_t *explanation_to_json(const struct explanation *explanation);
