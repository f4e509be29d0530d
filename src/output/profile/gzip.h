#pragma once

#include "support/bytes.h"

/* Replaces the bytes with a gzip file of them. */
void gzip_in_place(struct bytes *bytes);
