#include "disasm/disassembler.h"

#include <elf.h>

struct disassembler *disassembler_open(unsigned machine, enum assembly_syntax syntax,
                                       const char **cause)
{
    switch (machine) {
    case EM_X86_64:
    case EM_386:
        *cause = "the Zydis library, " ZYDIS_SONAME ", is not installed";
        return x86_disassembler_open(machine == EM_X86_64, syntax);
    case EM_AARCH64:
        *cause = "the Capstone library, " CAPSTONE_SONAME ", is not installed";
        return arm64_disassembler_open();
    default:
        *cause = "tacho decodes only x86 and arm64";
        return NULL;
    }
}
