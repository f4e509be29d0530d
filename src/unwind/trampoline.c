#include "unwind/trampoline.h"

#include "base/text.h"
#include "unwind/idioms.h"

/* sub $8, %rsp; call *%rcx; add $8, %rsp; ret. An endbr64 may come first. */
static const char stub[] = "\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3";

enum {
    STUB_SIZE = sizeof stub - 1,
    CALL_AT = 4,
    RETURN_AT = 10,
    ENDBR_SIZE = 4,
    SMALLEST_PAGE = 4096
};

/* Each gives the address of the stub's first byte, or 0. */

static uint64_t find_by_bytes(uint64_t address, memory_reader *read_memory, uint32_t tid)
{
    char bytes[RETURN_AT + ENDBR_SIZE + STUB_SIZE];
    uint64_t from = address - RETURN_AT;
    size_t size = read_memory(tid, from, bytes, sizeof bytes);
    if (!size && address % SMALLEST_PAGE < RETURN_AT) {
        from = address - address % SMALLEST_PAGE;
        size = read_memory(tid, from, bytes, address - from + ENDBR_SIZE + STUB_SIZE);
    }
    const char *found = memmem(bytes, size, stub, STUB_SIZE);
    return found ? from + (uint64_t)(found - bytes) : 0;
}

static uint64_t find_by_name(struct place place)
{
    struct function function;
    if (!binary_function(place.binary, place.offset, &function) ||
        !text_starts_with(function.name, "py::"))
        return 0;
    uint64_t size = function.end - function.start;
    return size == STUB_SIZE || size == ENDBR_SIZE + STUB_SIZE ? function.end - STUB_SIZE : 0;
}

bool trampoline_rule(struct rule *rule, struct place place, memory_reader *read_memory,
                     uint32_t tid)
{
    uint64_t start =
        read_memory ? find_by_bytes(place.offset, read_memory, tid) : find_by_name(place);
    if (!start)
        return false;
    bool has_pushed = place.offset >= start + CALL_AT && place.offset < start + RETURN_AT;
    frameless_rule(rule, ARCH_X86_64, has_pushed ? 8 : 0);
    return true;
}
