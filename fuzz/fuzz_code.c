/* Machine code that has no call frame information. The first byte chooses the architecture, and
 * the second the address. */
#include <stdlib.h>

#include "fuzz.h"
#include "unwind/code_rule.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct rule rule;
    if (size < 2)
        return 0;
    struct code code = {ARCH_X86_64 + data[0] % 3, data + 2, size - 2};
    uint64_t at = data[1] * code.size / UINT8_MAX;
    for (int way = 0; way < 3; way++) {
        rule_clear(&rule);
        bool found =
            way == 2 ? frameless_code_rule(&rule, &code, at) : code_rule(&rule, &code, at, way);
        if (found ? rule.saved_count > REGISTER_COUNT || rule.operation_count > OPERATIONS_MAX
                  : rule.kind || rule.saved_count || rule.operation_count)
            abort();
    }
    return 0;
}
