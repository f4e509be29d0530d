/* Named regions, and the switch of an outside tacho. They do nothing unless the program runs under
 * `tacho stat` or `tacho record`, or with TACHO_EVENTS or TACHO_OUTPUT set.
 *
 *     TACHO_REGION_BEGIN("solve");
 *     solve();
 *     TACHO_REGION_END("solve");
 *
 *     { TACHO_REGION("parse"); parse(); }
 *
 * A region counts the thread that it is on. Around a parallel loop, use a PROCESS form.
 *
 * Regions nest and recurse, and each ends on the thread that began it. They are not for signal
 * handlers. Defining TACHO_NO_REGIONS compiles the macros away. */
#ifndef TACHO_REGIONS_H
#define TACHO_REGIONS_H

#include <stddef.h>
#include <stdint.h>
#include <tacho/api.h>

/* For names made at run time. The name is copied. Each call looks it up, which the macros avoid. */
TACHO_API void tacho_region_begin(const char *name);
TACHO_API void tacho_region_end(const char *name);

/* Counts all threads of the process, until the same thread calls tacho_region_end(). */
TACHO_API void tacho_process_region_begin(const char *name);

/* Switch measuring on or off for the whole run, from any thread or child. It has been switched by
 * the time they return. They return 0 when nothing is measuring. */
TACHO_API int tacho_enable(void);
TACHO_API int tacho_disable(void);

/* Has `tacho record --last` write what it keeps, or `--switch-output` end its file. It returns
 * without waiting for the file, and returns 0 when nothing is recording. */
TACHO_API int tacho_snapshot(void);

#ifdef TACHO_NO_REGIONS

#define TACHO_REGION_BEGIN(name) ((void)0)
#define TACHO_REGION_END(name) ((void)0)
#define TACHO_REGION(name) ((void)0)
#define TACHO_PROCESS_REGION_BEGIN(name) ((void)0)
#define TACHO_PROCESS_REGION_END(name) ((void)0)
#define TACHO_PROCESS_REGION(name) ((void)0)

#else

/* Each takes a string literal. */
#define TACHO_REGION_BEGIN(name) TACHO_EDGE_(name, TACHO_BEGINS_)
#define TACHO_REGION_END(name) TACHO_EDGE_(name, 0)
#define TACHO_PROCESS_REGION_BEGIN(name) TACHO_EDGE_(name, TACHO_BEGINS_ | TACHO_PROCESS_)
#define TACHO_PROCESS_REGION_END(name) TACHO_EDGE_(name, 0)

/* Each takes any string. One that is neither a literal nor __func__ is looked up at each call, and
 * need not outlast the statement. */
#define TACHO_REGION(name) TACHO_SCOPE_(name, TACHO_BEGINS_, __COUNTER__)
#define TACHO_PROCESS_REGION(name) TACHO_SCOPE_(name, TACHO_BEGINS_ | TACHO_PROCESS_, __COUNTER__)

#endif

/* The rest is what the macros are made of. */

/* One use of a macro. It remembers what its name stands for, or that nothing is measuring. */
struct tacho_site {
    const char *name;
    uint32_t state;
};

#define TACHO_SITE_IDLE_ 0xffffffffu

/* How an edge is passed; 0 ends a call. A fleeting site stands for one call, and is given a name
 * that lasts. It becomes idle only if nothing is measuring. */
#define TACHO_BEGINS_ 1
#define TACHO_PROCESS_ 2
#define TACHO_FLEETING_ 4

/* One function for both edges, so that the dynamic linker never has to bind it inside a region. */
TACHO_API void tacho_site_edge(struct tacho_site *site, int how);

static inline void tacho_site_pass_(struct tacho_site *site, int how)
{
    if (__builtin_expect(__atomic_load_n(&site->state, __ATOMIC_RELAXED) != TACHO_SITE_IDLE_, 0))
        tacho_site_edge(site, how);
}

/* What a fleeting site is the start of. The library fills in `use` at the first call, so that a
 * page fault there is in no region. */
struct tacho_fleeting_site_ {
    struct tacho_site site;
    struct tacho_site *use;
};

/* `use` is the macro's, which can remember a name that is `fixed`. */
static inline struct tacho_site tacho_scope_begin_(struct tacho_site *use, const char *name,
                                                   int fixed, int how)
{
    uint32_t known = __atomic_load_n(&use->state, __ATOMIC_RELAXED);
    struct tacho_site idle = {name, TACHO_SITE_IDLE_};
    if (__builtin_expect(known == TACHO_SITE_IDLE_, 1))
        return idle;
    struct tacho_fleeting_site_ call = {{name, fixed ? known : 0}, fixed ? use : NULL};
    tacho_site_edge(&call.site, how | TACHO_FLEETING_);
    if (call.site.state == TACHO_SITE_IDLE_)
        __atomic_store_n(&use->state, TACHO_SITE_IDLE_, __ATOMIC_RELAXED);
    return call.site;
}

static inline void tacho_scope_end_(const struct tacho_site *scope)
{
    if (__builtin_expect(scope->state != TACHO_SITE_IDLE_ && scope->state, 0)) {
        struct tacho_site call = *scope;
        tacho_site_edge(&call, 0);
    }
}

#define TACHO_EDGE_(name, how)                               \
    do {                                                     \
        static struct tacho_site tacho_site_ = {"" name, 0}; \
        tacho_site_pass_(&tacho_site_, how);                 \
    } while (0)

#define TACHO_IS_FIXED_(text) \
    (((text)[0] == '"' && (text)[sizeof(text) - 2] == '"') || !__builtin_strcmp(text, "__func__"))

#define TACHO_SCOPE_(name, how, unique) TACHO_SCOPE_NUMBERED_(name, how, unique)
#define TACHO_SCOPE_NUMBERED_(name, how, n)                                                      \
    static struct tacho_site tacho_site_##n = {"", 0};                                           \
    const struct tacho_site tacho_scope_##n __attribute__((cleanup(tacho_scope_end_), unused)) = \
        tacho_scope_begin_(&tacho_site_##n, name, TACHO_IS_FIXED_(#name), how)

#endif
