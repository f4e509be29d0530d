/* A function's instructions and source, as lines of a pager. */
#pragma once

#include "annotate/annotation.h"
#include "output/browser/pager.h"
#include "profile/zoom.h"

/* With the zoom's samples, and open at the hottest instruction. The request's functions, event and
 * choice of tallies are set here. `dso` may be NULL. */
void code_write(struct pager *pager, const struct zoom *zoom, const char *function, const char *dso,
                struct annotate_request request, size_t columns);
