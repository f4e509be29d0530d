/* The steps by which an annotation is made, in their order. */
#pragma once

#include "annotate/annotation.h"
#include "annotate/source_files.h"
#include "symbol/binary.h"

struct annotator {
    const struct profile *profile;
    const struct annotate_request *request;
    struct annotations *all;
    struct source_files sources;
};

static inline const char *annotator_keep(struct annotator *annotator, const char *text)
{
    struct interner *texts = &annotator->all->texts;
    return interned_text(texts, intern(texts, text));
}

/* The same, and frees it. */
static inline const char *annotator_take(struct annotator *annotator, char *text)
{
    const char *kept = annotator_keep(annotator, text);
    free(text);
    return kept;
}

/* Adds the instructions of a function. `sampled` has the addresses of its samples for keys.
 * Returns NULL, or why it cannot. */
const char *annotate_code(struct annotator *annotator, struct annotation *annotation,
                          struct binary *binary, struct function function,
                          const struct map *sampled);

void annotate_origins(struct annotator *annotator, struct annotation *annotation,
                      struct binary *binary);

/* These need the instructions' weights. */
void annotate_loops(struct annotation *annotation, size_t event_count);
void annotate_causes(struct annotation *annotation, uint32_t event);
void annotate_lines(struct annotator *annotator, struct annotation *annotation);

static inline bool falls_through(const struct annotated_instruction *instruction)
{
    return instruction->flow != FLOW_JUMP && instruction->flow != FLOW_END;
}
