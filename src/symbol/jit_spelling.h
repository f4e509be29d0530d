/* How runtimes spell the names of their functions:
 *
 *     JS:*solve /app/grid.js:12:3        V8; the mark is the tier, of which a function has several
 *     long app.Grid.solve(int)           HotSpot
 *     py::Grid.solve:/app/grid.py        CPython's trampolines
 *     void [App] App.Grid::Solve(int32)[Optimized]        .NET */
#pragma once

#define JIT_TITLE "[JIT] tid " /* and the pid: the name of a binary of generated code */

/* The name alone, with its scopes: solve, app.Grid.solve, Grid.solve. NULL if it has none of these
 * spellings. The caller frees it. */
char *jit_bare_name(const char *name);

/* The part of it that is the same for all the tiers of one function. */
const char *jit_name_without_tier(const char *name);
