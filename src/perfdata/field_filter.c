#include "perfdata/field_filter.h"

#include <fnmatch.h>

#include "base/text.h"
#include "support/memory.h"

#define SPACE " \t\r\n"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum { NESTING_MAX = 64 };

/* The tests come in the order in which their signs are tried. */
enum condition_kind {
    IS_EQUAL,
    IS_UNEQUAL,
    IS_AT_MOST,
    IS_AT_LEAST,
    IS_LESS,
    IS_MORE,
    HAS_BITS,
    MATCHES_GLOB,
    BOTH,
    EITHER,
    OPPOSITE,
};

static const char *const signs[] = {"==", "!=", "<=", ">=", "<", ">", "&", "~", "&&", "||", "!"};

/* What it joins comes before it: the right side just before, and the left at `left`. */
struct condition {
    enum condition_kind kind;
    size_t left;
    const struct trace_field *field;
    uint64_t number;
    char *text;
};

struct field_filter {
    VEC(struct condition) conditions; /* the last is the whole */
};

struct filter_parser {
    const char *text, *at;
    const char *event;
    const struct trace_layout *layout;
    struct field_filter *filter;
    char *spelled; /* NULL unless it is for the kernel */
    struct tacho_error *error;
};

#define fail_here(p, place, code, ...)                                        \
    ({                                                                        \
        int code_here_ = fail_with((p)->error, code, __VA_ARGS__);            \
        error_point_at((p)->error, (p)->text, (size_t)((place) - (p)->text)); \
        code_here_;                                                           \
    })

static const char *skip_space(struct filter_parser *p)
{
    return p->at += strspn(p->at, SPACE);
}

static void pass(struct filter_parser *p, size_t length)
{
    if (p->spelled)
        text_append(&p->spelled, "", "%.*s", (int)length, p->at);
    p->at += length;
}

static bool accept(struct filter_parser *p, const char *sign)
{
    bool found = text_starts_with(skip_space(p), sign);
    if (found)
        pass(p, strlen(sign));
    return found;
}

/* What the kernel gives every tracepoint, though no sample holds it. */
static const struct trace_field *find_implied_field(const char *name)
{
    static const struct trace_field number = {.size = 4, .is_signed = true};
    static const struct trace_field text = {.type = TRACE_TEXT};
    if (text_equal(name, "cpu") || text_equal(name, "CPU") || text_equal(name, "common_cpu"))
        return &number;
    return text_equal(name, "comm") || text_equal(name, "COMM") ? &text : NULL;
}

static int take_field(struct filter_parser *p, const struct trace_field **field)
{
    size_t length = strspn(skip_space(p), NAME_LETTERS);
    if (!length)
        return fail_here(p, p->at, -EINVAL, "expected the name of a field");
    char *name = text_copy_n(p->at, length);
    *field = trace_layout_find(p->layout, name) ?: p->spelled ? find_implied_field(name) : NULL;
    if (!*field) {
        fail_here(p, p->at, -ENOENT, "%s has no field named %s", p->event, name);
        trace_layout_advise(p->layout, name, p->error);
    }
    free(name);
    pass(p, length);
    return *field ? 0 : -ENOENT;
}

/* The quotes round a text may be left out. */
static int take_value(struct filter_parser *p, char **value)
{
    char quote = *skip_space(p);
    bool is_quoted = quote == '"' || quote == '\'';
    const char *start = p->at + is_quoted;
    const char *end = is_quoted ? strchr(start, quote) : start + strcspn(start, SPACE "()&|=<>\"'");
    if (!end || (!is_quoted && end == start))
        return fail_here(p, p->at, -EINVAL,
                         end ? "expected a value" : "this quote is never closed");
    *value = text_copy_n(start, (size_t)(end - start));
    p->at = end + is_quoted;
    return 0;
}

static int take_number(struct filter_parser *p, const char *place, struct condition *test)
{
    const struct trace_field *field = test->field;
    char *end;
    errno = 0;
    test->number = strtoull(test->text, &end, 0);
    if (errno || *end || end == test->text)
        return fail_here(p, place, -EINVAL, "expected a number");
    if (test->text[0] == '-' && !field->is_signed) /* as the kernel calls system calls' arguments */
        test->number &=
            UINT64_MAX >> (text_equal(field->declared, "int") ? 32 : 64 - 8 * field->size);
    if (p->spelled && field->is_signed)
        text_append(&p->spelled, "", "%lld", (long long)test->number);
    else if (p->spelled)
        text_append(&p->spelled, "", "%llu", (unsigned long long)test->number);
    return 0;
}

/* Only the kernel can follow a pointer to a text, name a function or take a list of CPUs. */
static bool pass_to_kernel(struct filter_parser *p, bool is_function)
{
    if (!p->spelled || (!is_function && !text_starts_with(skip_space(p), "CPUS{")))
        return false;
    pass(p, strcspn(skip_space(p), SPACE ")&|"));
    return true;
}

static int take_operand(struct filter_parser *p, const char *sign, struct condition *test)
{
    const char *place = skip_space(p);
    int result = take_value(p, &test->text);
    if (result < 0)
        return result;
    bool leads_to_text = p->spelled && strchr("\"'", *place) && trace_field_is_pointer(test->field);
    if (test->field->type == TRACE_BYTES)
        return fail_here(p, sign, -EINVAL, "an array cannot be compared");
    if (test->field->type == TRACE_NUMBER && !leads_to_text)
        return test->kind == MATCHES_GLOB
                   ? fail_here(p, sign, -EINVAL, "~ is for texts, and this field is a number")
                   : take_number(p, place, test);
    if (test->kind > IS_UNEQUAL && test->kind != MATCHES_GLOB)
        return fail_here(p, sign, -EINVAL, "this field is a text, which takes ==, != or ~");
    if (p->spelled)
        text_append(&p->spelled, "", *place == '\'' ? "'%s'" : "\"%s\"", test->text);
    return 0;
}

static int take_test(struct filter_parser *p)
{
    struct condition test = {0};
    int result = take_field(p, &test.field);
    if (result < 0)
        return result;
    bool is_function = p->spelled && !accept(p, ".ustring") && accept(p, ".function");
    const char *sign = skip_space(p);
    while (test.kind < BOTH && !accept(p, signs[test.kind]))
        test.kind++;
    if (test.kind == BOTH || text_starts_with(sign, signs[BOTH]))
        return fail_here(p, sign, -EINVAL, "expected ==, !=, <, <=, >, >=, & or ~");
    if (!pass_to_kernel(p, is_function))
        result = take_operand(p, sign, &test);
    VEC_PUSH(&p->filter->conditions, test);
    return result;
}

static int take_joined(struct filter_parser *p, enum condition_kind joint, unsigned depth);

static int take_term(struct filter_parser *p, unsigned depth)
{
    const char *start = skip_space(p);
    if (depth > NESTING_MAX)
        return fail_here(p, start, -EINVAL, "a filter may be at most %d levels deep", NESTING_MAX);
    if (accept(p, signs[OPPOSITE])) {
        int result = take_term(p, depth + 1);
        VEC_PUSH(&p->filter->conditions, {.kind = OPPOSITE});
        return result;
    }
    if (!accept(p, "("))
        return take_test(p);
    int result = take_joined(p, EITHER, depth + 1);
    if (result < 0 || accept(p, ")"))
        return result;
    return *p->at ? fail_here(p, p->at, -EINVAL, "expected &&, || or )")
                  : fail_here(p, start, -EINVAL, "this ( is never closed");
}

static int take_joined(struct filter_parser *p, enum condition_kind joint, unsigned depth)
{
    int result = joint == EITHER ? take_joined(p, BOTH, depth) : take_term(p, depth);
    while (result == 0 && accept(p, signs[joint])) {
        size_t left = p->filter->conditions.len - 1;
        result = joint == EITHER ? take_joined(p, BOTH, depth) : take_term(p, depth);
        VEC_PUSH(&p->filter->conditions, {.kind = joint, .left = left});
    }
    return result;
}

static int parse(struct filter_parser *p)
{
    p->filter = NEW(struct field_filter);
    if (strlen(p->text) > FIELD_FILTER_MAX)
        return fail_with(p->error, -EINVAL, "a filter may be at most %d bytes long",
                         FIELD_FILTER_MAX);
    int result = take_joined(p, EITHER, 0);
    return result == 0 && *skip_space(p) ? fail_here(p, p->at, -EINVAL, "expected && or ||")
                                         : result;
}

int field_filter_compile(struct field_filter **out, const char *text, const char *event,
                         const struct trace_layout *layout, struct tacho_error *error)
{
    struct filter_parser parser = {text, text, event, layout, .error = error};
    int result = parse(&parser);
    if (result < 0)
        field_filter_free(parser.filter);
    else
        *out = parser.filter;
    return result;
}

int field_filter_for_kernel(char **spelled, const char *text, const char *event,
                            const struct trace_layout *layout, struct tacho_error *error)
{
    struct filter_parser parser = {text, text, event, layout, NULL, text_copy(""), error};
    int result = parse(&parser);
    field_filter_free(parser.filter);
    if (result < 0)
        free(parser.spelled);
    else
        *spelled = parser.spelled;
    return result;
}

static bool text_passes(const struct condition *test, struct cursor raw)
{
    char *value = trace_field_text(test->field, raw);
    bool passes = test->kind == MATCHES_GLOB
                      ? fnmatch(test->text, value, 0) == 0
                      : text_equal(test->text, value) == (test->kind == IS_EQUAL);
    free(value);
    return passes;
}

static bool number_passes(const struct condition *test, struct cursor raw)
{
    uint64_t value = trace_field_number(test->field, raw);
    int order = test->field->is_signed ? COMPARE((int64_t)value, (int64_t)test->number)
                                       : COMPARE(value, test->number);
    const bool outcomes[] = {
        [IS_EQUAL] = order == 0,
        [IS_UNEQUAL] = order != 0,
        [IS_AT_MOST] = order <= 0,
        [IS_AT_LEAST] = order >= 0,
        [IS_LESS] = order<0, [IS_MORE] = order> 0,
        [HAS_BITS] = value & test->number,
    };
    return outcomes[test->kind];
}

static bool holds(const struct condition *all, size_t at, struct cursor raw)
{
    const struct condition *condition = &all[at];
    switch (condition->kind) {
    case BOTH:
        return holds(all, condition->left, raw) && holds(all, at - 1, raw);
    case EITHER:
        return holds(all, condition->left, raw) || holds(all, at - 1, raw);
    case OPPOSITE:
        return !holds(all, at - 1, raw);
    default:
        return (condition->field->type == TRACE_TEXT ? text_passes : number_passes)(condition, raw);
    }
}

bool field_filter_takes(const struct field_filter *filter, struct cursor raw)
{
    return holds(filter->conditions.at, filter->conditions.len - 1, raw);
}

void field_filter_free(struct field_filter *filter)
{
    if (!filter)
        return;
    VEC_EACH(condition, &filter->conditions)
        free(condition->text);
    VEC_FREE(&filter->conditions);
    free(filter);
}
