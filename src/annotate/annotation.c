/* Gathers a profile's samples by the symbols that they fell in, and annotates the heaviest. */
#include "annotate/steps.h"
#include "support/memory.h"
#include "symbol/machine_code.h"

enum { HOT_CONTEXT = 4, HOT_LOOP_SIZE_MAX = 120 }; /* instructions */

#define HOT_INSTRUCTION_SHARE 0.01
#define HOT_LOOP_SHARE 0.1

/* The code of one symbol, or all that a binary has outside its symbols. */
struct sampled_code {
    uint32_t function, dso;
    struct function extent; /* all zero for the latter */
    struct weight weight;
    bool is_chosen;
    VEC(const struct profile_tally *) tallies;
};

struct sampled_codes {
    VEC(struct sampled_code) list;
    struct interner keys;
    uint32_t *of_address; /* plus 1 */
};

static struct sampled_code *code_at(struct sampled_codes *codes, const struct profile *profile,
                                    uint32_t number)
{
    if (!codes->of_address[number]) {
        const struct profile_address *address = &profile->addresses.at[number];
        struct sampled_code code = {address->function,
                                    .dso = profile->functions.at[address->function].dso};
        struct binary *binary = profile->dsos.at[code.dso].binary;
        if (!binary || !binary_function(binary, address->offset, &code.extent))
            code.extent = (struct function){0};
        uint64_t identity[] = {code.function, code.extent.start, code.extent.end};
        codes->of_address[number] = 1 + intern_bytes(&codes->keys, identity, sizeof identity);
        if (codes->of_address[number] > codes->list.len)
            VEC_PUSH(&codes->list, code);
    }
    return &codes->list.at[codes->of_address[number] - 1];
}

/* Whether the sampled function is chosen, or any that it is inlined into. */
static bool is_chosen(const struct profile *profile, const struct profile_tally *tally,
                      const bool *chosen)
{
    const struct profile_stack *stack = &profile->stacks.at[tally->stack];
    for (uint32_t i = 0; i < stack->depth; i++) {
        const struct profile_frame *frame = &profile->frames.at[stack->frames[i]];
        if (!chosen || chosen[frame->function])
            return true;
        if (!frame->inlined)
            break;
    }
    return false;
}

static int heaviest_code_first(const void *a, const void *b)
{
    const struct sampled_code *x = a, *y = b;
    return weight_compare(x->weight, y->weight)
               ?: COMPARE(x->dso, y->dso) ?: COMPARE(x->extent.start, y->extent.start);
}

/* First finds the chosen ones, then all the tallies of those. */
static void gather_codes(struct sampled_codes *codes, const struct profile *profile,
                         const struct annotate_request *request)
{
    bool *holds = allocate(profile->functions.len, sizeof *holds);
    codes->of_address = allocate(profile->addresses.len, sizeof *codes->of_address);
    for (int pass = 0; pass < 2; pass++) {
        VEC_EACH(tally, &profile->tallies) {
            if (tally->address == PROFILE_NONE ||
                (request->takes && !request->takes(request->context, tally)))
                continue;
            bool *held = &holds[profile->addresses.at[tally->address].function];
            if (!pass && is_chosen(profile, tally, request->functions)) {
                *held = code_at(codes, profile, tally->address)->is_chosen = true;
            } else if (pass && *held) {
                struct sampled_code *code = code_at(codes, profile, tally->address);
                VEC_PUSH(&code->tallies, tally);
                if (tally->event == request->event)
                    weight_add(&code->weight, tally->weight);
            }
        }
    }
    VEC_SORT(&codes->list, heaviest_code_first);
    interner_free(&codes->keys);
    free(codes->of_address);
    free(holds);
}

static int lowest_address_first(const void *a, const void *b)
{
    const struct annotated_instruction *x = a, *y = b;
    return COMPARE(x->address, y->address);
}

static void add_sampled_addresses(struct annotation *annotation, const struct map *sampled)
{
    struct map_slot entry;
    for (size_t at = 0; map_next(sampled, &at, &entry);)
        VEC_PUSH(&annotation->instructions, {entry.key, "", .target = PROFILE_NONE});
    VEC_SORT(&annotation->instructions, lowest_address_first);
}

/* The function's own weights come first, and those of its instructions follow in one block. */
static void add_weights(struct annotation *annotation, const struct profile *profile,
                        const struct sampled_code *code)
{
    size_t events = profile->events.len;
    struct weight *next = allocate(annotation->instructions.len + 1, events * sizeof *next);
    annotation->weights = next;
    VEC_EACH(instruction, &annotation->instructions) {
        instruction->weights = next += events;
        instruction->origin = instruction->loop = instruction->cause = PROFILE_NONE;
    }
    VEC_EACH(tally, &code->tallies) {
        uint32_t found =
            annotation_find(annotation, profile->addresses.at[(*tally)->address].linked);
        weight_add(&annotation->instructions.at[found].weights[(*tally)->event], (*tally)->weight);
        weight_add(&annotation->weights[(*tally)->event], (*tally)->weight);
    }
}

/* PROFILE_NONE if the address is outside the code. */
static uint32_t instruction_at(const struct annotation *annotation, const struct profile *profile,
                               const struct sampled_code *code, uint32_t number)
{
    const struct profile_address *at =
        number == PROFILE_NONE ? NULL : &profile->addresses.at[number];
    return at && at->function == code->function && at->offset >= code->extent.start &&
                   at->offset < code->extent.end
               ? annotation_find(annotation, at->linked)
               : PROFILE_NONE;
}

static void add_branches(struct annotation *annotation, const struct profile *profile,
                         const struct sampled_code *code, uint32_t event)
{
    struct annotated_instruction *at = annotation->instructions.at;
    VEC_EACH(branch, &profile->branches) {
        uint32_t from = instruction_at(annotation, profile, code, branch->from);
        if (branch->event != event || from == PROFILE_NONE)
            continue;
        at[from].branches.taken += branch->counts.taken;
        at[from].branches.mispredicted += branch->counts.mispredicted;
        uint32_t since = instruction_at(annotation, profile, code, branch->since);
        if (since <= from)
            at[from].branches.passes_taken += branch->counts.taken;
        for (uint32_t i = since; i <= from; i++)
            at[i].branches.passes += branch->counts.taken;
    }
}

static void find_hottest(struct annotation *annotation, uint32_t event)
{
    const struct annotated_instruction *at = annotation->instructions.at;
    uint32_t best = 0;
    for (uint32_t i = 0; i < annotation->instructions.len; i++)
        if (weight_compare(at[i].weights[event], at[best].weights[event]) < 0)
            best = i;
    annotation->hottest = at[best].cause == PROFILE_NONE ? best : at[best].cause;

    /* Inwards, for as long as one loop has most of the one around it. Parents come first. */
    const struct annotated_loop *loops = annotation->loops.at;
    uint32_t hottest = PROFILE_NONE;
    for (uint32_t i = 0; i < annotation->loops.len; i++)
        if (loops[i].weights[event].samples &&
            (hottest == PROFILE_NONE ||
             weight_compare(loops[i].weights[event], loops[hottest].weights[event]) < 0))
            hottest = i;
    for (uint32_t i = 0; hottest != PROFILE_NONE && i < annotation->loops.len; i++)
        if (loops[i].parent == hottest &&
            weight_share(loops[i].weights[event], loops[hottest].weights[event]) > 0.5)
            hottest = i;
    annotation->hottest_loop = hottest;
}

static void mark_hot(struct annotation *annotation, uint32_t event)
{
    struct annotated_instruction *at = annotation->instructions.at;
    struct weight whole = annotation->weights[event];
    size_t count = annotation->instructions.len;
    for (size_t i = 0; i < count; i++) {
        const struct annotated_loop *loop =
            at[i].loop == PROFILE_NONE ? NULL : &annotation->loops.at[at[i].loop];
        at[i].is_hot |=
            at[i].caused.samples || (loop && loop->size <= HOT_LOOP_SIZE_MAX &&
                                     weight_share(loop->weights[event], whole) >= HOT_LOOP_SHARE);
        if (i == annotation->hottest ||
            weight_share(at[i].weights[event], whole) >= HOT_INSTRUCTION_SHARE)
            for (size_t near = MAX(i, HOT_CONTEXT) - HOT_CONTEXT;
                 near < MIN(i + HOT_CONTEXT, count); near++)
                at[near].is_hot = true;
    }
}

static void note_absence(struct annotator *annotator, const struct profile_dso *dso,
                         const char *cause)
{
    bool is_missing = dso->binary && binary_absence(dso->binary);
    notes_add_on(&annotator->all->notes, NOTE_CAVEAT, "no-code", dso->name,
                 "Code in %s is shown as its sampled %s alone: %s.%s", dso->name,
                 is_missing ? "file offsets" : "addresses", cause,
                 is_missing ? " " ABSENCE_REMEDY : "");
}

static void add_instructions(struct annotator *annotator, struct annotation *annotation,
                             const struct sampled_code *code)
{
    const struct profile *profile = annotator->profile;
    const struct profile_dso *dso = &profile->dsos.at[code->dso];
    struct map sampled = {0};
    VEC_EACH(tally, &code->tallies)
        map_at(&sampled, profile->addresses.at[(*tally)->address].linked);
    if (!dso->binary)
        annotation->absence = "the recording does not map it";
    else if (!code->extent.end)
        annotation->absence = binary_absence(dso->binary) ?: "no symbol says where it starts";
    else
        annotation->absence =
            annotate_code(annotator, annotation, dso->binary, code->extent, &sampled);
    if (annotation->absence && !annotation->is_interpreted)
        note_absence(annotator, dso, annotation->absence);
    if (annotation->absence)
        add_sampled_addresses(annotation, &sampled);
    map_free(&sampled);
}

static struct annotation annotate(struct annotator *annotator, const struct sampled_code *code)
{
    const struct profile *profile = annotator->profile;
    const struct profile_dso *dso = &profile->dsos.at[code->dso];
    uint32_t event = annotator->request->event;
    struct annotation annotation = {code->function, .is_interpreted = dso->is_interpreted};
    add_instructions(annotator, &annotation, code);
    add_weights(&annotation, profile, code);
    if (dso->binary)
        annotate_origins(annotator, &annotation, dso->binary);
    if (!annotation.absence) {
        add_branches(&annotation, profile, code, event);
        annotate_loops(&annotation, profile->events.len);
        if (profile->events.at[event].skids)
            annotate_causes(&annotation, event);
    }
    find_hottest(&annotation, event);
    mark_hot(&annotation, event);
    annotate_lines(annotator, &annotation);
    return annotation;
}

void annotations_make(struct annotations *all, const struct profile *profile,
                      const struct annotate_request *request)
{
    *all = (struct annotations){0};
    struct annotator annotator = {profile, request, all, .sources.symfs = request->symfs};
    struct sampled_codes codes = {0};
    gather_codes(&codes, profile, request);
    VEC_EACH(code, &codes.list) {
        double percent =
            100 * weight_share(code->weight, profile->events.at[request->event].weight);
        if (percent < request->percent_limit || (request->limit && all->list.len == request->limit))
            all->omitted += code->is_chosen;
        else if (code->is_chosen)
            VEC_PUSH(&all->list, annotate(&annotator, code));
        VEC_FREE(&code->tallies);
    }
    VEC_FREE(&codes.list);
    source_files_free(&annotator.sources);
}

void annotations_free(struct annotations *all)
{
    VEC_EACH(annotation, &all->list) {
        VEC_EACH(loop, &annotation->loops)
            free(loop->weights);
        free(annotation->weights);
        VEC_FREE(&annotation->instructions);
        VEC_FREE(&annotation->origins);
        VEC_FREE(&annotation->loops);
        VEC_FREE(&annotation->lines);
    }
    VEC_FREE(&all->list);
    notes_free(&all->notes);
    interner_free(&all->texts);
}
