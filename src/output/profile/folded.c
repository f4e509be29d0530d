#include "output/profile/folded.h"

#include <inttypes.h>

#include "support/memory.h"
#include "support/printable.h"

struct folded_line {
    const uint32_t *words;
    size_t count;
    struct weight weight;
};

/* Lines are sequences of words, so that stacks that read the same become one. */
struct folder {
    const struct profile *profile;
    struct interner words, sequences;
    uint32_t *word_of_frame, *word_of_thread, inferred_word;
    VEC(uint32_t) sequence;
    VEC(struct folded_line) lines;
};

static uint32_t word_of(struct folder *folder, const char *name)
{
    char *safe = printable(*name ? name : UNKNOWN_NAME, ";");
    uint32_t word = intern(&folder->words, safe);
    free(safe);
    return word;
}

static void number_words(struct folder *folder)
{
    const struct profile *profile = folder->profile;
    folder->word_of_frame = allocate(profile->frames.len, sizeof *folder->word_of_frame);
    folder->word_of_thread = allocate(profile->threads.len, sizeof *folder->word_of_thread);
    for (uint32_t i = 0; i < profile->frames.len; i++)
        folder->word_of_frame[i] = word_of(folder, frame_function(profile, i)->name);
    for (uint32_t i = 0; i < profile->threads.len; i++)
        folder->word_of_thread[i] = word_of(folder, profile->threads.at[i].comm);
    folder->inferred_word = word_of(folder, INFERRED_NAME);
}

static void add_tally(struct folder *folder, const struct profile_tally *tally)
{
    const struct profile_stack *stack = &folder->profile->stacks.at[tally->stack];
    VEC_RESERVE(&folder->sequence, 2 * (size_t)stack->depth + 1);
    uint32_t *words = folder->sequence.at;
    size_t count = 0;
    words[count++] = folder->word_of_thread[tally->thread];
    bool was_inferred = false;
    for (uint32_t i = stack->depth; i--;) {
        bool inferred = folder->profile->frames.at[stack->frames[i]].inferred;
        if (was_inferred && !inferred)
            words[count++] = folder->inferred_word;
        was_inferred = inferred;
        words[count++] = folder->word_of_frame[stack->frames[i]];
    }
    uint32_t line = intern_bytes(&folder->sequences, words, count * sizeof *words);
    if (line == folder->lines.len)
        VEC_PUSH(&folder->lines, {folder->sequences.items.at[line].bytes, count, {0}});
    weight_add(&folder->lines.at[line].weight, tally->weight);
}

static int alphabetically(const void *a, const void *b, void *words)
{
    const struct folded_line *x = a, *y = b;
    for (size_t i = 0; i < MIN(x->count, y->count); i++)
        if (x->words[i] != y->words[i])
            return strcmp(interned_text(words, x->words[i]), interned_text(words, y->words[i]));
    return COMPARE(x->count, y->count);
}

void folded_write(FILE *stream, const struct profile *profile, uint32_t event,
                  const struct view_options *options)
{
    struct folder folder = {.profile = profile};
    number_words(&folder);
    VEC_EACH(tally, &profile->tallies)
        if (tally->event == event)
            add_tally(&folder, tally);
    if (folder.lines.len)
        qsort_r(folder.lines.at, folder.lines.len, sizeof *folder.lines.at, alphabetically,
                &folder.words);
    VEC_EACH(line, &folder.lines) {
        if (100 * weight_share(line->weight, profile->events.at[event].weight) <
            options->percent_limit)
            continue;
        for (size_t i = 0; i < line->count; i++) {
            fputs_unlocked(interned_text(&folder.words, line->words[i]), stream);
            putc_unlocked(i + 1 < line->count ? ';' : ' ', stream);
        }
        fprintf(stream, "%" PRIu64 "\n",
                options->show_period ? line->weight.period : line->weight.samples);
    }
    interner_free(&folder.words);
    interner_free(&folder.sequences);
    VEC_FREE(&folder.sequence);
    VEC_FREE(&folder.lines);
    free(folder.word_of_frame);
    free(folder.word_of_thread);
}
