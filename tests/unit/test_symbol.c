/* Address spaces, symbol tables, kallsyms, JIT maps and demangling. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "support/memory.h"
#include "symbol/demangle.h"
#include "symbol/jit.h"
#include "symbol/lines.h"
#include "symbol/name_query.h"
#include "symbol/space.h"
#include "symbol/symbol_table.h"
#include "testing.h"

static char root[] = "/tmp/tacho-symbol-XXXXXX";
static struct binaries *binaries;
static struct spaces *spaces;

static const char *in_root(const char *name)
{
    static char path[256];
    snprintf(path, sizeof path, "%s/%s", root, name);
    return path;
}

static const char *write_file(const char *name, const char *mode, const char *text)
{
    FILE *file = fopen(in_root(name), mode);
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
    return in_root(name);
}

static void start(struct binaries_options options)
{
    spaces_free(spaces);
    binaries_free(binaries);
    options.symfs = root;
    binaries = binaries_new(&options);
    spaces = spaces_new(binaries);
}

static void map(uint32_t pid, uint64_t start, uint64_t size, uint64_t offset, const char *path)
{
    spaces_map(spaces, &(struct new_mapping){pid, start, size, offset, path, .inode = 0});
}

static struct place place_at(uint32_t pid, uint64_t address)
{
    return space_locate(spaces_of(spaces, pid), address);
}

static void assert_place(uint32_t pid, uint64_t address, const char *name, uint64_t offset)
{
    struct place place = place_at(pid, address);
    assert_string_equal(place.binary ? binary_name(place.binary) : "nothing", name);
    assert_int_equal(place.offset, offset);
}

static const char *name_of(struct place place)
{
    struct function function;
    return binary_function(place.binary, place.offset, &function) ? function.name : "unknown";
}

TEST(a_mapping_replaces_what_it_overlaps)
{
    start((struct binaries_options){0});
    map(1, 0x1000, 0x4000, 0x100, "/lib/a.so");
    map(1, 0x2000, 0x1000, 0, "/lib/b.so (deleted)");
    assert_place(1, 0xfff, "nothing", 0xfff);
    assert_place(1, 0x1fff, "a.so", 0x10ff);
    assert_place(1, 0x2000, "b.so", 0);
    assert_place(1, 0x3000, "a.so", 0x2100);
    map(1, 0x1800, UINT64_MAX, 0, "/lib/c.so");
    assert_place(1, 0x17ff, "a.so", 0x8ff);
    assert_place(1, 0x5000, "c.so", 0x3800);
}

/* Each address holds the number of the last mapping that covered it, as its offset. */
TEST(thousands_of_mappings_overlap_as_an_array_of_addresses_says)
{
    enum { ADDRESSES = 20000, STEPS = 12000, PARENT = 1, CHILD = 2 };
    static uint64_t offsets[CHILD + 1][ADDRESSES];
    unsigned short seed[3] = {0};
    start((struct binaries_options){0});
    map(PARENT, 0, ADDRESSES, 0, "/lib/a.so");
    for (uint64_t step = 1; step <= STEPS; step++) {
        if (step % 4000 == 3000) {
            spaces_fork(spaces, PARENT, CHILD, CHILD);
            memcpy(offsets[CHILD], offsets[PARENT], sizeof *offsets);
        }
        uint32_t pid = step > 3000 && step % 2 ? CHILD : PARENT;
        uint64_t size = 1 + (uint64_t)nrand48(seed) % (step % 901 ? 4 : 5000);
        uint64_t first = (uint64_t)nrand48(seed) % (ADDRESSES - size);
        map(pid, first, size, step * ADDRESSES + first, "/lib/a.so");
        for (uint64_t at = first; at < first + size; at++)
            offsets[pid][at] = step * ADDRESSES;
    }
    for (uint32_t pid = PARENT; pid <= CHILD; pid++)
        for (uint64_t at = 0; at < ADDRESSES; at++)
            assert_place(pid, at, "a.so", offsets[pid][at] + at);
}

TEST(a_child_starts_as_a_copy_and_an_exec_starts_empty)
{
    start((struct binaries_options){0});
    map(1, 0x1000, 0x1000, 0, "/bin/sh");
    spaces_fork(spaces, 1, 2, 2);
    assert_int_equal(space_version(spaces_of(spaces, 2)), space_version(spaces_of(spaces, 1)));
    map(2, 0x1000, 0x1000, 0, "/lib/plugin.so");
    assert_int_not_equal(space_version(spaces_of(spaces, 2)), space_version(spaces_of(spaces, 1)));
    assert_place(1, 0x1000, "sh", 0);
    assert_place(2, 0x1000, "plugin.so", 0);
    spaces_exec(spaces, 2);
    assert_place(2, 0x1000, "nothing", 0x1000);
}

TEST(a_process_is_forgotten_only_well_after_its_last_thread)
{
    start((struct binaries_options){0});
    for (uint32_t pid = 1; pid <= 3; pid++)
        map(pid, 0x1000, 0x1000, 0, "/bin/old");
    spaces_fork(spaces, 1, 1, 9);
    for (uint32_t pid = 1; pid <= 3; pid++)
        spaces_exit(spaces, pid, pid);
    assert_place(2, 0x1000, "old", 0);
    spaces_fork(spaces, 1, 3, 3);
    for (uint32_t pid = 100; pid < 10100; pid++) {
        spaces_fork(spaces, 1, pid, pid);
        spaces_exit(spaces, pid, pid);
    }
    assert_place(1, 0x1000, "old", 0);
    assert_place(2, 0x1000, "nothing", 0x1000);
    assert_place(3, 0x1000, "old", 0);
}

TEST(a_narrowed_table_answers_as_the_whole_one_does)
{
    static const char *const names[] = {"a", "_b", "longer", "__c"};
    uint64_t offsets[40];
    for (size_t i = 0; i < COUNT_OF(offsets); i++)
        offsets[i] = 53 * i;
    struct symbol_table whole = {0}, narrow = {0};
    symbol_table_narrow(&narrow, offsets, COUNT_OF(offsets));
    for (uint64_t i = 0; i < 400; i++) {
        uint64_t random = (i + 1) * 0x9e3779b97f4a7c15 >> 20, at = random % 500 * 4;
        struct symbol symbol = {at, at + (random >> 10) % 40 + 1, names[random >> 16 & 3],
                                (enum binding)((random >> 18) % 3), .sized = random >> 24 & 1};
        symbol_table_add(&whole, symbol);
        symbol_table_add(&narrow, symbol);
    }
    symbol_table_sort(&whole);
    symbol_table_sort(&narrow);
    size_t found = 0;
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        const struct symbol *a = symbol_table_find(&whole, offsets[i]),
                            *b = symbol_table_find(&narrow, offsets[i]);
        assert_int_equal(a ? a->order : 0, b ? b->order : 0);
        assert_int_equal(a ? a->end : 0, b ? b->end : 0);
        found += a != NULL;
    }
    assert_in_range(found, 20, 40);
    symbol_table_free(&whole);
    symbol_table_free(&narrow);
}

#define KALLSYMS                       \
    "ffffffff81000000 T _text\n"       \
    "ffffffff81000100 t __do_sys_x\n"  \
    "ffffffff81000100 T __x64_sys_x\n" \
    "ffffffff81000200 T schedule\n"    \
    "ffffffff82000000 D jiffies\n"     \
    "ffffffffc0000040 t fs_open\t[my_fs]\n"

TEST(kallsyms_names_the_kernel_and_its_modules)
{
    start((struct binaries_options){.kallsyms = write_file("kallsyms", "w", KALLSYMS)});
    map(KERNEL_PID, 0xffffffff81000000, 0x1000, 0xffffffff81000000, "[kernel.kallsyms]_text");
    map(KERNEL_PID, 0xffffffffc0000000, 0x1000, 0, "/lib/modules/6.1/my-fs.ko.xz");
    assert_string_equal(name_of(place_at(KERNEL_PID, 0xffffffff810001ff)), "__x64_sys_x");
    assert_string_equal(name_of(place_at(KERNEL_PID, 0xffffffff82000000)), "unknown");
    assert_place(KERNEL_PID, 0xffffffffc0000050, "[my_fs]", 0xffffffffc0000050);
    assert_string_equal(name_of(place_at(KERNEL_PID, 0xffffffffc0000050)), "fs_open");
}

TEST(after_a_reboot_the_kernel_is_shifted_and_modules_are_not_guessed)
{
    start((struct binaries_options){.kallsyms = write_file("kallsyms", "w", KALLSYMS)});
    map(KERNEL_PID, 0xffffffff91000000, 0x1000, 0xffffffff91000000, "[kernel.kallsyms]_text");
    assert_string_equal(name_of(place_at(KERNEL_PID, 0xffffffff91000200)), "schedule");
    assert_string_equal(name_of(place_at(KERNEL_PID, 0xffffffffc0000050)), "unknown");
    assert_string_equal(name_of(place_at(KERNEL_PID, 0xffffffffd0000050)), "unknown");
}

static void assert_lack(struct place place, const char *part)
{
    assert_string_equal(name_of(place), "unknown");
    const char *lack = binary_lack(place.binary, NULL);
    assert_contains(lack ? lack : "", part);
}

TEST(a_kernel_without_names_says_why)
{
    start((struct binaries_options){.kallsyms = write_file("kallsyms", "w", "0000 T _text\n")});
    assert_lack(place_at(KERNEL_PID, 0xffffffff81000000), "hides");
    start((struct binaries_options){.kallsyms = root});
    assert_lack(place_at(KERNEL_PID, 0xffffffff81000000), "kallsyms");
    start((struct binaries_options){.same_kernel = false});
    assert_lack(place_at(KERNEL_PID, 0xffffffff81000000), "not the kernel that runs here");
}

TEST(a_path_that_is_no_elf_file_cannot_hang)
{
    start((struct binaries_options){0});
    assert_int_equal(mkfifo(in_root("fifo"), 0600), 0);
    write_file("text", "w", "not ELF");
    map(1, 0x1000, 0x1000, 0, "/fifo");
    map(1, 0x2000, 0x1000, 0, "/text");
    map(1, 0x3000, 0x1000, 0, "/missing");
    assert_lack(place_at(1, 0x1000), "not an ELF file");
    assert_lack(place_at(1, 0x2000), "not an ELF file");
    assert_lack(place_at(1, 0x3000), "not on this machine");
}

/* No process has this number, so nothing is learnt about it from /proc. */
enum { JIT_PID = 0x7ffffff0 };
#define JIT_MAP "tmp/perf-2147483632.map"

static struct place jit_place(uint64_t address)
{
    map(JIT_PID, 0x1000, 0x1000, 0, "//anon");
    return place_at(JIT_PID, address);
}

TEST(a_jit_map_is_read_however_it_was_saved)
{
    start((struct binaries_options){0});
    char *too_long = text_format("1300 10 %0*d\n", SYMBOL_LINE_MAX, 1);
    write_file(JIT_MAP, "w",
               "\xef\xbb\xbf"
               "1000 100 old\r\n\r\n  0x1080\t0X1A  new one \r\nnonsense\n");
    write_file(JIT_MAP, "a", too_long);
    write_file(JIT_MAP, "a", "ffffffffffffffff 10 wraps\n1200 10 unended");
    free(too_long);
    assert_string_equal(name_of(jit_place(0x107f)), "old");
    assert_string_equal(name_of(jit_place(0x1099)), "new one");
    assert_string_equal(name_of(jit_place(0x1200)), "unended");
    assert_string_equal(name_of(jit_place(0x1300)), "unknown");
}

TEST(each_program_of_a_pid_keeps_its_own_jit_names)
{
    unlink(in_root(JIT_MAP));
    start((struct binaries_options){.live = true});
    struct place before = jit_place(0x1000), later = jit_place(0x1100);
    write_file(JIT_MAP, "w", "1000 10 first\n1100 10 ha");
    binaries_follow_jit(binaries);
    write_file(JIT_MAP, "a", "lves\n");
    binaries_follow_jit(binaries);
    /* The recorder sees the new file before it comes to the record of the exec. */
    spaces_set_time(spaces, clock_now_ns());
    write_file(JIT_MAP, "w", "1000 10 second, in a file that is longer than the first\n");
    binaries_follow_jit(binaries);
    spaces_exec(spaces, JIT_PID);
    struct place after = jit_place(0x1000);
    binaries_follow_jit(binaries);
    assert_string_equal(name_of(before), "first");
    assert_string_equal(name_of(later), "halves");
    assert_true(text_starts_with(name_of(after), "second"));
}

static const char *jit_name_at(uint64_t time, uint32_t pid, uint64_t address)
{
    spaces_set_time(spaces, time);
    return name_of(place_at(pid, address));
}

TEST(generated_code_has_the_name_of_its_time)
{
    unlink(in_root(JIT_MAP));
    start((struct binaries_options){0});
    struct binary *jit = jit_place(0x1000).binary;
    jit_carry(jit, &(struct jit_entry){0x1000, 0x1100, .time = 10, "old"});
    jit_carry(jit, &(struct jit_entry){0x1080, 0x1800, .time = 30, "newest"});
    jit_carry(jit, &(struct jit_entry){0x1040, 0x10c0, .time = 20, "new"});
    spaces_set_time(spaces, 25);
    spaces_fork(spaces, JIT_PID, 7, 7);
    assert_string_equal(jit_name_at(5, JIT_PID, 0x1090), "old");
    assert_string_equal(jit_name_at(19, JIT_PID, 0x1090), "old");
    assert_string_equal(jit_name_at(20, JIT_PID, 0x1090), "new");
    assert_string_equal(jit_name_at(30, JIT_PID, 0x1090), "newest");
    assert_string_equal(jit_name_at(30, JIT_PID, 0x1050), "new");
    assert_string_equal(jit_name_at(30, 7, 0x1090), "new");
}

TEST(names_that_come_too_late_to_tell_samples_apart_are_not_given)
{
    start((struct binaries_options){0});
    spaces_set_time(spaces, 100);
    struct place reused = jit_place(0x1000), plain = jit_place(0x1100);
    jit_carry(reused.binary, &(struct jit_entry){0x1000, 0x1200, 10, "a", .is_from_dump = true});
    jit_carry(reused.binary, &(struct jit_entry){0x1000, 0x1010, 20, "b", .is_from_dump = true});
    assert_string_equal(name_of(reused), "unknown");
    assert_string_equal(name_of(plain), "a");
}

TEST(a_jit_map_that_could_be_planted_is_not_read)
{
    char *real = text_copy(write_file("elsewhere", "w", "1000 10 planted\n"));
    int (*const planters[])(const char *, const char *) = {symlink, link};
    for (size_t i = 0; i < COUNT_OF(planters); i++) {
        start((struct binaries_options){0});
        unlink(in_root(JIT_MAP));
        assert_int_equal(planters[i](real, in_root(JIT_MAP)), 0);
        assert_lack(jit_place(0x1000), "another user");
    }
    unlink(real);
    free(real);
    if (chown(in_root(JIT_MAP), 65534, 65534) != 0 || geteuid() != 0)
        skip_because("only root can give a file away");
    start((struct binaries_options){0});
    assert_lack(jit_place(0x1000), "another user");
}

TEST(carried_names_need_no_file)
{
    start((struct binaries_options){0});
    map(1, 0x1000, 0x1000, 0, "/gone");
    const struct function functions[] = {{0x20, 0x30, "gone+0x20"}, {0, 0x10, "kept"}};
    binary_carry(place_at(1, 0x1000).binary, functions, COUNT_OF(functions));
    assert_string_equal(name_of(place_at(1, 0x100f)), "kept");
    assert_null(binary_lack(place_at(1, 0x1000).binary, NULL));
    assert_string_equal(name_of(place_at(1, 0x1020)), "gone+0x20");
    assert_string_equal(binary_lack(place_at(1, 0x1000).binary, NULL), "it is stripped");
}

static void assert_text(char *text, const char *expected)
{
    assert_string_equal(text, expected);
    free(text);
}

TEST(names_are_demangled)
{
    assert_text(demangle("_ZN3app4Grid5solveEi", NAME_PLAIN), "app::Grid::solve");
    assert_text(demangle("_ZN3app4Grid5solveEi", NAME_FULL), "app::Grid::solve(int)");
    assert_text(demangle("_Znwm@plt", NAME_PLAIN), "operator new@plt");
    assert_text(demangle("_ZN4core3fmt5write17h0123456789abcdefE", NAME_PLAIN), "core::fmt::write");
    assert_text(demangle("_RNvCs1234_7mycrate3foo", NAME_PLAIN), "mycrate::foo");
    assert_text(demangle("_Zebra", NAME_PLAIN), "_Zebra");
}

TEST(a_fortran_procedure_is_named_with_or_without_its_module)
{
    static const struct {
        const char *typed;
        enum name_fit fit;
    } cases[] = {{"__solver_MOD_relax", FIT_EXACT},
                 {"solver::relax", FIT_QUALIFIED},
                 {"relax", FIT_UNQUALIFIED},
                 {"lax", FIT_NONE},
                 {"solver", FIT_NONE},
                 {"mesh::relax", FIT_NONE}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct name_query query = name_query_new(cases[i].typed);
        assert_int_equal(name_query_fit(&query, "__solver_MOD_relax"), cases[i].fit);
        assert_int_equal(name_query_fit(&query, "__solver_MOD_relax.constprop.0"), cases[i].fit);
        name_query_free(&query);
    }
}

TEST(template_arguments_may_be_left_out_of_any_name)
{
    static const struct {
        const char *typed, *symbol;
        enum name_fit fit;
    } cases[] = {{"fill", "fill<long int>", FIT_QUALIFIED},
                 {"fill", "Grid<int>::fill<Pair<int, int> >", FIT_UNQUALIFIED},
                 {"Grid::fill", "Grid<int>::fill", FIT_QUALIFIED},
                 {"fill<int,int>", "fill<int, int>", FIT_QUALIFIED},
                 {"__fill", "__fill<int>", FIT_QUALIFIED},
                 {"my_operator", "my_operator<int>", FIT_QUALIFIED},
                 {"my_operator", "_Z11my_operatorIiEvv", FIT_QUALIFIED},
                 {"Grid::operator<", "Grid<int>::operator<", FIT_QUALIFIED},
                 {"fill<int>", "fill<long int>", FIT_NONE},
                 {"fill", "refill<int>", FIT_NONE},
                 {"fill", "run<app::fill>", FIT_NONE}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct name_query query = name_query_new(cases[i].typed);
        assert_int_equal(name_query_fit(&query, cases[i].symbol), cases[i].fit);
        name_query_free(&query);
    }
}

TEST(a_name_that_explodes_stays_mangled)
{
    char *name = text_copy("_Z1f1AIiiE");
    for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *digit; digit++)
        text_append(&name, "", "S_IS%c_S%c_E", *digit, *digit); /* each doubles the last */
    assert_text(demangle(name, NAME_FULL), name);
    free(name);
}

TEST(templates_fold_from_the_inside)
{
    const char *name = "std::vector<std::pair<int, long> >::operator<<";
    assert_text(name_shorten(name, 80), name);
    assert_text(name_shorten(name, 45), "std::vector<std::pair<...> >::operator<<");
    assert_text(name_shorten(name, 10), "std::vector<...>::operator<<");
    assert_text(name_shorten("<Vec<Element> as Drop>::drop", 10), "<Vec<...> as Drop>::drop");
    assert_text(name_shorten("a < b and more", 5), "a < b and more");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mapping_replaces_what_it_overlaps),
        cmocka_unit_test(thousands_of_mappings_overlap_as_an_array_of_addresses_says),
        cmocka_unit_test(a_child_starts_as_a_copy_and_an_exec_starts_empty),
        cmocka_unit_test(a_process_is_forgotten_only_well_after_its_last_thread),
        cmocka_unit_test(a_narrowed_table_answers_as_the_whole_one_does),
        cmocka_unit_test(kallsyms_names_the_kernel_and_its_modules),
        cmocka_unit_test(after_a_reboot_the_kernel_is_shifted_and_modules_are_not_guessed),
        cmocka_unit_test(a_kernel_without_names_says_why),
        cmocka_unit_test(a_path_that_is_no_elf_file_cannot_hang),
        cmocka_unit_test(a_jit_map_is_read_however_it_was_saved),
        cmocka_unit_test(each_program_of_a_pid_keeps_its_own_jit_names),
        cmocka_unit_test(generated_code_has_the_name_of_its_time),
        cmocka_unit_test(names_that_come_too_late_to_tell_samples_apart_are_not_given),
        cmocka_unit_test(a_jit_map_that_could_be_planted_is_not_read),
        cmocka_unit_test(carried_names_need_no_file),
        cmocka_unit_test(names_are_demangled),
        cmocka_unit_test(a_fortran_procedure_is_named_with_or_without_its_module),
        cmocka_unit_test(template_arguments_may_be_left_out_of_any_name),
        cmocka_unit_test(a_name_that_explodes_stays_mangled),
        cmocka_unit_test(templates_fold_from_the_inside),
    };
    if (!mkdtemp(root) || mkdir(in_root("tmp"), 0700) != 0)
        return 1;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    spaces_free(spaces);
    binaries_free(binaries);
    const char *const made[] = {JIT_MAP, "tmp", "kallsyms", "fifo", "text", ""};
    for (size_t i = 0; i < COUNT_OF(made); i++)
        remove(in_root(made[i]));
    return failures;
}
