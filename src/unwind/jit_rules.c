#include "unwind/jit_rules.h"

#include "symbol/eh_frame.h"
#include "symbol/section_view.h"
#include "unwind/cfi.h"

bool jit_rule(struct rule *rule, enum arch arch, const struct jit_frames *frames)
{
    struct elf_file like = {.header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3,
                                                   arch == ARCH_I386 ? ELFCLASS32 : ELFCLASS64,
                                                   ELFDATA2LSB, EV_CURRENT},
                                       .e_machine = elf_machine_of(arch)}};
    struct section_view section = {".eh_frame", frames->eh_frame.at, frames->eh_frame.left,
                                   frames->eh_frame_address};
    struct elf_file *file = elf_file_of_sections(&like, &section, 1);
    bool found = file && cfi_rule(rule, arch, elf_file_eh_frame(file), frames->address);
    elf_file_close(file);
    return found;
}
