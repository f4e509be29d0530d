/* Events by code or by name, whether preset or native. */
#pragma once

#include "presets.h"

int event_formula(int code, struct formula *formula);
