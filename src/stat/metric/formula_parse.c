/* Recursive descent. After the first failure the text reads as ended, so only the top checks. */
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

#include "base/text.h"
#include "stat/metric/formula.h"
#include "support/memory.h"

#define BEING_DEFINED UINT32_MAX

struct known_name {
    char *name;
    uint32_t step;
};

struct formula_parser {
    struct formula *formula;
    const struct formula_scope *scope;
    const char *text, *at;
    unsigned depth;
    VEC(struct known_name) names;
    int status;
    struct tacho_error *error;
};

/* Longer spellings first. A higher level binds tighter. */
static const struct infix {
    const char *spelling;
    int level;
    enum formula_op op;
} infixes[] = {
    {"||", 1, OP_OR},     {"|", 1, OP_OR},        {"^", 2, OP_XOR},       {"&&", 3, OP_AND},
    {"&", 3, OP_AND},     {"<=", 4, OP_AT_MOST},  {">=", 4, OP_AT_LEAST}, {"<", 4, OP_LESS},
    {">", 4, OP_GREATER}, {"+", 5, OP_ADD},       {"-", 5, OP_SUBTRACT},  {"*", 6, OP_MULTIPLY},
    {"/", 6, OP_DIVIDE},  {"%", 6, OP_REMAINDER},
};

/* A function combines two values, or (with OP_NUMBER) asks about one name. */
static const struct formula_function {
    const char *name;
    enum formula_op op;
    enum formula_question question;
} functions[] = {
    {"min", .op = OP_MIN},
    {"max", .op = OP_MAX},
    {"d_ratio", .op = OP_RATIO},
    {"has_event", .question = ASK_HAS_EVENT},
    {"source_count", .question = ASK_SOURCE_COUNT},
    {"strcmp_cpuid_str", .question = ASK_IS_CPU},
};

static uint32_t add_number(struct formula_parser *parser, double number)
{
    return formula_add_step(parser->formula, (struct formula_step){OP_NUMBER, .number = number});
}

static uint32_t add_operation(struct formula_parser *parser, enum formula_op op, uint32_t left,
                              uint32_t right)
{
    return formula_add_step(parser->formula,
                            (struct formula_step){.op = op, .left = left, .right = right});
}

/* Returns a step, so that the callers can carry on. */
PRINTF(3, 4)
static uint32_t fail_at(struct formula_parser *parser, const char *at, const char *format, ...)
{
    if (parser->status == 0) {
        char problem[256];
        va_list args;
        va_start(args, format);
        vsnprintf(problem, sizeof problem, format, args);
        va_end(args);
        parser->status = fail_with(parser->error, -EINVAL, "%s", problem);
        error_point_at(parser->error, parser->text, (size_t)(at - parser->text));
    }
    return add_number(parser, NAN);
}

static char peek(struct formula_parser *parser)
{
    parser->at += strspn(parser->at, " \t\r\n");
    if (parser->status < 0)
        return '\0';
    return *parser->at;
}

static bool take(struct formula_parser *parser, const char *spelling)
{
    bool found = peek(parser) && text_starts_with(parser->at, spelling);
    parser->at += found ? strlen(spelling) : 0;
    return found;
}

static void expect(struct formula_parser *parser, const char *spelling)
{
    if (!take(parser, spelling))
        fail_at(parser, parser->at, "'%s' is missing", spelling);
}

static bool is_name_letter(char letter)
{
    return letter && (isalnum((unsigned char)letter) || strchr("_.:?@\\", letter));
}

static bool take_word(struct formula_parser *parser, const char *word)
{
    size_t length = strlen(word);
    bool found = peek(parser) && strncasecmp(parser->at, word, length) == 0 &&
                 !is_name_letter(parser->at[length]);
    parser->at += found ? length : 0;
    return found;
}

/* After a backslash, and between two @, any character belongs to the name. */
static const char *end_of_word(const char *at)
{
    for (bool in_terms = false; in_terms ? *at : is_name_letter(*at); at++) {
        if (*at == '@')
            in_terms = !in_terms;
        if (*at == '\\' && at[1])
            at++;
    }
    return at;
}

static char *unescape(const char *start, const char *end)
{
    char *name = text_copy_n(start, (size_t)(end - start)), *out = name;
    for (const char *at = start; at < end; at++) {
        if (*at == '@')
            *out++ = '/';
        else
            *out++ = *(*at == '\\' && at + 1 < end ? ++at : at);
    }
    *out = '\0';
    return name;
}

static const char *definition_of(const struct formula_parser *parser, const char *name)
{
    const struct formula_scope *scope = parser->scope;
    return scope->definition ? scope->definition(scope->context, name) : NULL;
}

static bool is_known(const struct formula_parser *parser, const char *end)
{
    char *name = unescape(parser->at, end);
    bool known =
        definition_of(parser, name) || parser->scope->is_event(parser->scope->context, name);
    free(name);
    return known;
}

/* The longest known name that hyphens can join; if there is none, all of it, to complain about. */
static const char *end_of_name(const struct formula_parser *parser)
{
    const char *ends[8] = {end_of_word(parser->at)};
    size_t last = 0;
    while (parser->scope->is_event && last + 1 < COUNT_OF(ends) && ends[last][0] == '-' &&
           is_name_letter(ends[last][1])) {
        ends[last + 1] = end_of_word(ends[last] + 1);
        last++;
    }
    for (size_t i = last + 1; last > 0 && i-- > 0;)
        if (is_known(parser, ends[i]))
            return ends[i];
    return ends[last];
}

static char *take_name(struct formula_parser *parser)
{
    if (!is_name_letter(peek(parser))) {
        fail_at(parser, parser->at, "a name is missing");
        return text_copy("");
    }
    const char *start = parser->at, *end = end_of_name(parser);
    if (end - start > FORMULA_MAX_NAME)
        fail_at(parser, start, "a name may have at most %d bytes", FORMULA_MAX_NAME);
    parser->at = end;
    return unescape(start, end);
}

static uint32_t parse_choice(struct formula_parser *parser);

static uint32_t parse_text(struct formula_parser *parser, const char *text)
{
    const char *outer_text = parser->text, *outer_at = parser->at;
    parser->text = parser->at = text;
    if (strnlen(text, FORMULA_MAX_LENGTH + 1) > FORMULA_MAX_LENGTH)
        fail_at(parser, text, "a formula may have at most %d bytes", FORMULA_MAX_LENGTH);
    uint32_t step = parse_choice(parser);
    if (peek(parser))
        fail_at(parser, parser->at,
                *parser->at == ')' ? "this ')' closes nothing" : "an operator is missing");
    parser->text = outer_text;
    parser->at = outer_at;
    return step;
}

static uint32_t add_input(struct formula_parser *parser, const char *name)
{
    VEC_PUSH(&parser->formula->inputs, text_copy(name));
    return add_operation(parser, OP_INPUT, (uint32_t)parser->formula->inputs.len - 1, 0);
}

/* Each name is parsed once, however often it is used. */
static uint32_t resolve(struct formula_parser *parser, const char *name, const char *at)
{
    VEC_EACH(known, &parser->names) {
        if (!text_equal(known->name, name))
            continue;
        if (known->step == BEING_DEFINED)
            return fail_at(parser, at, "%s is defined in terms of itself", name);
        return known->step;
    }
    size_t place = parser->names.len;
    if (place == FORMULA_MAX_NAMES)
        return fail_at(parser, at, "a formula may use at most %d names", FORMULA_MAX_NAMES);
    VEC_PUSH(&parser->names, {text_copy(name), BEING_DEFINED});
    const char *definition = definition_of(parser, name);
    uint32_t step = definition ? parse_text(parser, definition) : add_input(parser, name);
    parser->names.at[place].step = step;
    return step;
}

static uint32_t ask(struct formula_parser *parser, enum formula_question question, const char *name,
                    const char *at)
{
    const struct formula_scope *scope = parser->scope;
    double value;
    if (parser->status == 0 && scope->answer &&
        scope->answer(scope->context, question, name, &value))
        return add_number(parser, value);
    return fail_at(parser, at, "there is no constant %s", name);
}

static uint32_t parse_constant(struct formula_parser *parser)
{
    const char *start = parser->at;
    parser->at = end_of_word(start + 1);
    char *name = unescape(start, parser->at);
    uint32_t step = ask(parser, ASK_CONSTANT, name, start);
    free(name);
    return step;
}

static uint32_t parse_arguments(struct formula_parser *parser,
                                const struct formula_function *function)
{
    if (function->op == OP_NUMBER) {
        const char *start = parser->at;
        char *name = take_name(parser);
        uint32_t step = ask(parser, function->question, name, start);
        free(name);
        return step;
    }
    uint32_t left = parse_choice(parser);
    expect(parser, ",");
    return add_operation(parser, function->op, left, parse_choice(parser));
}

static uint32_t parse_call(struct formula_parser *parser, const char *name, const char *at)
{
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (strcasecmp(name, functions[i].name) == 0) {
            uint32_t step = parse_arguments(parser, &functions[i]);
            expect(parser, ")");
            return step;
        }
    }
    return fail_at(parser, at, "there is no function %s", name);
}

/* Some events start with a digit, as 64bit_mmx_uop does. */
static bool take_number(struct formula_parser *parser, double *number)
{
    if (!isdigit((unsigned char)*parser->at) && *parser->at != '.')
        return false;
    char *end;
    *number = strtod(parser->at, &end);
    if (is_name_letter(*end))
        return false;
    if (!isfinite(*number))
        fail_at(parser, parser->at, "the number is too large");
    parser->at = end;
    return true;
}

static uint32_t parse_primary(struct formula_parser *parser)
{
    if (take(parser, "(")) {
        uint32_t step = parse_choice(parser);
        expect(parser, ")");
        return step;
    }
    if (peek(parser) == '#')
        return parse_constant(parser);
    if (!is_name_letter(peek(parser)))
        return fail_at(parser, parser->at, "a number, a name or '(' is missing");
    double number;
    if (take_number(parser, &number))
        return add_number(parser, number);
    const char *start = parser->at;
    char *name = take_name(parser);
    uint32_t step =
        take(parser, "(") ? parse_call(parser, name, start) : resolve(parser, name, start);
    free(name);
    return step;
}

static uint32_t parse_deeper(struct formula_parser *parser,
                             uint32_t (*parse)(struct formula_parser *))
{
    if (parser->depth == FORMULA_MAX_DEPTH)
        return fail_at(parser, parser->at, "a formula may nest at most %d deep", FORMULA_MAX_DEPTH);
    parser->depth++;
    uint32_t step = parse(parser);
    parser->depth--;
    return step;
}

static uint32_t parse_unary(struct formula_parser *parser)
{
    bool negative = take(parser, "-");
    if (!negative && !take(parser, "!"))
        return parse_primary(parser);
    uint32_t left = add_number(parser, negative ? 0 : 1);
    uint32_t right = parse_deeper(parser, parse_unary);
    return add_operation(parser, negative ? OP_SUBTRACT : OP_XOR, left, right);
}

static const struct infix *take_infix(struct formula_parser *parser, int lowest_level)
{
    for (size_t i = 0; i < COUNT_OF(infixes); i++)
        if (infixes[i].level >= lowest_level && take(parser, infixes[i].spelling))
            return &infixes[i];
    return NULL;
}

static uint32_t parse_infixes(struct formula_parser *parser, int lowest_level)
{
    uint32_t left = parse_unary(parser);
    for (const struct infix *infix; (infix = take_infix(parser, lowest_level));)
        left = add_operation(parser, infix->op, left, parse_infixes(parser, infix->level + 1));
    return left;
}

/* VALUE if CONDITION else OTHER */
static uint32_t parse_if(struct formula_parser *parser)
{
    struct formula_step step = {.op = OP_IF, .left = parse_infixes(parser, 0)};
    if (!take_word(parser, "if"))
        return step.left;
    step.condition = parse_infixes(parser, 0);
    if (!take_word(parser, "else"))
        return fail_at(parser, parser->at, "'else' is missing");
    step.right = parse_choice(parser);
    return formula_add_step(parser->formula, step);
}

static uint32_t parse_choice(struct formula_parser *parser)
{
    return parse_deeper(parser, parse_if);
}

int formula_parse(struct formula *formula, const char *text, const struct formula_scope *scope,
                  struct tacho_error *error)
{
    *formula = (struct formula){0};
    struct formula_parser parser = {.formula = formula, .scope = scope, .error = error};
    uint32_t last = parse_text(&parser, text);
    VEC_EACH(known, &parser.names)
        free(known->name);
    VEC_FREE(&parser.names);
    if (parser.status == 0)
        formula_keep_only(formula, last);
    else
        formula_free(formula);
    return parser.status;
}
