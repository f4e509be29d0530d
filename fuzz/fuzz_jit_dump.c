/* A jitdump file, which the measured program writes. */
#include <fcntl.h>
#include <unistd.h>

#include "fuzz.h"
#include "jit_check.h"
#include "symbol/jit_dump.h"
#include "unwind/jit_rules.h"

static void read_rules(void *context UNUSED, const struct jit_entry *entry,
                       const struct jit_line *lines UNUSED)
{
    struct rule rule;
    rule_clear(&rule);
    uint64_t after = entry->start + roundup(entry->end - entry->start, 8);
    if (entry->eh_frame.left)
        jit_rule(&rule, ARCH_X86_64,
                 &(struct jit_frames){entry->eh_frame, after, .address = entry->end - 2});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* It is read when half written, and again when whole. */
    struct jit_dump dump = {0};
    struct jit_code code = {0};
    for (size_t halves = 1; halves <= 2; halves++) {
        dump.file.fd = open(fuzz_file(data, size * halves / 2), O_RDONLY);
        jit_dump_follow(&dump, &code, halves);
        close(dump.file.fd);
        check_jit_code(&code);
        uint64_t sampled = code.entries.len ? code.entries.at[0].start : 0;
        jit_code_tell(&code, &sampled, 1, halves == 2, read_rules, NULL);
    }
    jit_dump_free(&dump);
    jit_code_free(&code);
    return 0;
}
