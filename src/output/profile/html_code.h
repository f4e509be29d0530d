/* The annotated code of a page, in the form that web/listings.js reads. The page weighs it itself,
 * so that it follows what the reader selects. */
#pragma once

#include "annotate/annotation.h"
#include "support/json_file.h"

struct page_code {
    json_t *listings;
    /* By the profile's addresses. Counts from 1 through all the listings; 0 is in none. */
    uint32_t *instructions;
};

/* Of the hot functions of every event, the request's first. Adds its notes to the profile's. */
struct page_code page_code_make(struct profile *profile, struct annotate_request request);
void page_code_free(struct page_code *code);
