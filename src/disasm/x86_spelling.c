#include "disasm/x86_spelling.h"

#include <stdio.h>

#include "base/macros.h"
#include "base/text.h"

enum { MNEMONIC_MAX = 32 };

struct respelling {
    const char *from, *to;
};

static const char *look_up(const struct respelling *table, const char *word)
{
    while (table->from && !text_equal(table->from, word))
        table++;
    return table->to;
}

/* jnz is jne, and likewise with set and cmov. */
static bool respell_condition(const char *mnemonic, char *out)
{
    static const char *const stems[] = {"j", "set", "cmov"};
    static const struct respelling conditions[] = {
        {"z", "e"}, {"nz", "ne"}, {"nb", "ae"}, {"nbe", "a"}, {"nl", "ge"}, {"nle", "g"}, {0},
    };
    for (size_t i = 0; i < COUNT_OF(stems); i++) {
        const char *condition = text_starts_with(mnemonic, stems[i])
                                    ? look_up(conditions, mnemonic + strlen(stems[i]))
                                    : NULL;
        if (condition)
            return stpcpy(stpcpy(out, stems[i]), condition);
    }
    return false;
}

static const char *size_letter(unsigned bits)
{
    return bits == 8 ? "b" : bits == 16 ? "w" : bits == 32 ? "l" : "q";
}

/* `list` has a space on either side of each word. */
static bool is_among(const char *word, const char *list)
{
    char spaced[MNEMONIC_MAX];
    snprintf(spaced, sizeof spaced, " %s ", word);
    return strstr(list, spaced);
}

/* For an operand in memory, whose size nothing else shows; or NULL. */
static const char *size_suffix(const char *mnemonic, unsigned bits)
{
    if (is_among(mnemonic, " inc dec neg not mul imul div idiv add sub adc sbb and or xor cmp test"
                           " mov shl shr sar rol ror "))
        return size_letter(bits);
    if (is_among(mnemonic, " fld fst fstp fadd fsub fsubr fmul fdiv fdivr fcom fcomp "))
        return bits == 32 ? "s" : bits == 64 ? "l" : "t";
    if (text_starts_with(mnemonic, "fi"))
        return bits == 16 ? "s" : bits == 32 ? "l" : "ll";
    return NULL;
}

static bool respell_for_att(struct x86_shape shape, char *out)
{
    static const struct respelling names[] = {
        {"cbw", "cbtw"},    {"cwde", "cwtl"},
        {"cdqe", "cltq"},   {"cwd", "cwtd"},
        {"cdq", "cltd"},    {"cqo", "cqto"},
        {"stosd", "stosl"}, {"lodsd", "lodsl"},
        {"scasd", "scasl"}, {0},
    };
    if (text_equal(shape.mnemonic, "movzx") || text_starts_with(shape.mnemonic, "movsx"))
        return snprintf(out, MNEMONIC_MAX, "%.4s%s%s", shape.mnemonic, size_letter(shape.from_bits),
                        size_letter(shape.to_bits));
    const char *suffix = shape.has_only_memory ? size_suffix(shape.mnemonic, shape.to_bits) : NULL;
    /* These names give the size themselves, but for a conversion from an integer. */
    bool is_sized =
        *shape.mnemonic == 'k' || strstr(shape.mnemonic, "cvt") || shape.has_vector_register;
    const char *name = suffix || (is_sized && !strstr(shape.mnemonic, "si2"))
                           ? shape.mnemonic
                           : look_up(names, shape.mnemonic);
    return name && snprintf(out, MNEMONIC_MAX, "%s%s", name, suffix ?: "");
}

void x86_respell(char *text, struct x86_shape shape, enum assembly_syntax syntax)
{
    char *word = strstr(text, shape.mnemonic), name[MNEMONIC_MAX];
    if (!word)
        return;
    char *rest = word + strcspn(word, " ");
    if (text_equal(shape.mnemonic, "nop")) {
        *rest = '\0'; /* its operands only give it a length */
    } else if (respell_condition(shape.mnemonic, name) ||
               (syntax == SYNTAX_ATT && respell_for_att(shape, name))) {
        size_t length = strlen(name);
        memmove(word + length, rest, strlen(rest) + 1);
        memcpy(word, name, length); /* NOLINT(bugprone-not-null-terminated-result): within a text */
    }
}
