/* The rules that come from reading code, beside those that the compiler wrote for the same code. */
#include "symbol/eh_frame.h"
#include "symbol/frame_ranges.h"
#include "testing.h"
#include "unwind/cfi.h"
#include "unwind/code_rule.h"

struct comparison {
    size_t addresses, agreed, wrong;
    size_t functions, undecoded;
};

/* Rules that go by different registers may both be right. */
static bool contradicts(const struct rule *read, const struct rule *written)
{
    if (read->kind != RULE_READ)
        return true;
    if (read->base != written->base)
        return false;
    if (read->offset != written->offset)
        return true;
    for (unsigned i = 0; i < read->saved_count; i++)
        for (unsigned j = 0; j < written->saved_count; j++)
            if (read->saved[i].number == written->saved[j].number &&
                read->saved[i].offset != written->saved[j].offset)
                return true;
    return false;
}

static void compare_at(struct comparison *sums, struct elf_file *file, const struct code *code,
                       uint64_t at, bool exact)
{
    struct rule read, written;
    uint64_t address;
    rule_clear(&read);
    rule_clear(&written);
    if (!elf_file_address(file, at - !exact, &address) ||
        !cfi_rule(&written, code->arch, elf_file_eh_frame(file), address) ||
        written.kind != RULE_CALL)
        return;
    sums->addresses++;
    if (!code_rule(&read, code, at, exact))
        return;
    sums->wrong += contradicts(&read, &written);
    sums->agreed += !contradicts(&read, &written);
}

/* At every return address, and at some of the other instructions. */
static void compare_function(struct comparison *sums, struct elf_file *file,
                             const struct code *code, const struct symbol *range)
{
    struct instruction next;
    uint64_t at = range->start;
    for (unsigned i = 0; at < range->end && code_decode(code, at, &next); at += next.size) {
        if (i++ % 11 == 3 && next.flow != FLOW_PADDING && next.flow != FLOW_TRAP)
            compare_at(sums, file, code, at, true);
        if (CALL_FLOWS >> next.flow & 1)
            compare_at(sums, file, code, at + next.size, false);
    }
    sums->functions++;
    sums->undecoded += at != range->end;
}

static void compare_library(enum arch arch, const char *path, const char *other_path,
                            unsigned percent)
{
    struct elf_file *file;
    if (elf_file_open(&file, path) < 0 && elf_file_open(&file, other_path) < 0)
        skip_because("there is no C library of this architecture");
    struct symbol_table ranges = {0};
    struct comparison sums = {0};
    frame_ranges_load(file, &ranges);
    for (size_t i = 0; i < ranges.symbols.len; i += 4)
        compare_function(&sums, file, &(struct code){arch, file->bytes, file->size},
                         &ranges.symbols.at[i]);
    symbol_table_free(&ranges);
    elf_file_close(file);
    print_message("%zu addresses: %zu agree, %zu differ; %zu of %zu functions do not decode\n",
                  sums.addresses, sums.agreed, sums.wrong, sums.undecoded, sums.functions);
    assert_true(sums.addresses > 2000);
    assert_true(sums.undecoded <= sums.functions / 500);
    assert_true(sums.agreed >= sums.addresses * percent / 100);
}

TEST(x86_64_glibc)
{
    compare_library(ARCH_X86_64, "/lib/x86_64-linux-gnu/libc.so.6",
                    "/usr/x86_64-linux-gnu/lib/libc.so.6", 98);
}

/* Its string functions have wrong rows, and some functions pop an argument as they return. */
TEST(i386_glibc)
{
    compare_library(ARCH_I386, "/lib32/libc.so.6", "/lib/i386-linux-gnu/libc.so.6", 90);
}

TEST(arm64_glibc)
{
    compare_library(ARCH_ARM64, "/lib/aarch64-linux-gnu/libc.so.6",
                    "/usr/aarch64-linux-gnu/lib/libc.so.6", 96);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(x86_64_glibc),
        cmocka_unit_test(i386_glibc),
        cmocka_unit_test(arm64_glibc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
