#include "symbol/elf_file.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "support/memory.h"

static void choose_version(void)
{
    elf_version(EV_CURRENT);
}

static void start_libelf(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_version);
}

static void read_notes(struct elf_file *file, uint64_t offset, uint64_t size)
{
    if (!file->build_id.size && offset < file->size && size <= file->size - offset)
        file->build_id = build_id_in_notes(file->bytes + offset, size);
}

static void read_headers(struct elf_file *file)
{
    /* Sections first: a separate debug file keeps the program headers of the file it came from. */
    GElf_Shdr section;
    for (Elf_Scn *at = NULL; !file->build_id.size && (at = elf_nextscn(file->elf, at));)
        if (gelf_getshdr(at, &section) && section.sh_type == SHT_NOTE)
            read_notes(file, section.sh_offset, section.sh_size);
    GElf_Phdr segment;
    for (int i = 0; i < file->header.e_phnum && gelf_getphdr(file->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
            VEC_PUSH(&file->code, {segment.p_vaddr, segment.p_offset, segment.p_filesz});
        else if (segment.p_type == PT_NOTE)
            read_notes(file, segment.p_offset, segment.p_filesz);
    }
}

static struct elf_file *adopt(Elf *elf)
{
    struct elf_file *file = NEW(struct elf_file);
    file->elf = unless_out_of_memory(elf);
    if (elf_kind(elf) != ELF_K_ELF || !gelf_getehdr(elf, &file->header) ||
        !(file->bytes = unless_out_of_memory(elf_rawfile(elf, &file->size)))) {
        elf_file_close(file);
        return NULL;
    }
    read_headers(file);
    file->is_go = elf_file_section(file, ".go.buildinfo", NULL) ||
                  elf_file_section(file, ".note.go.buildid", NULL);
    return file;
}

int elf_file_open(struct elf_file **file, const char *path)
{
    *file = NULL;
    int fd = file_open_regular(path);
    if (fd < 0)
        return fd;
    start_libelf();
    struct stat status;
    /* The kernel's own files, some of which never end or block when read, claim to be empty. */
    errno = 0;
    if (fstat(fd, &status) == 0 && status.st_size > 0)
        *file = adopt(elf_begin(fd, ELF_C_READ_MMAP, NULL));
    if (*file) {
        (*file)->path = text_copy(path);
        (*file)->status = status;
        elf_cntl((*file)->elf, ELF_C_FDDONE);
    }
    close(fd);
    return *file ? 0 : -ENOEXEC;
}

struct elf_file *elf_file_from_bytes(void *bytes, size_t size)
{
    start_libelf();
    errno = 0;
    struct elf_file *file = adopt(elf_memory(bytes, size));
    if (file)
        file->owned_bytes = bytes;
    else
        free(bytes);
    return file;
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    for (size_t i = 0; i < COUNT_OF(file->frame_tables); i++)
        elf_file_close(file->frame_tables[i]);
    dwarf_cfi_end(file->eh_frame);
    dwarf_end(file->dwarf);
    elf_end(file->elf);
    VEC_FREE(&file->code);
    free(file->go_table);
    free(file->owned_bytes);
    free(file->owned_section);
    free(file->path);
    free(file);
}

bool elf_file_overwritten(struct elf_file *file)
{
    struct stat now;
    const struct stat *then = &file->status;
    if (!file->path || stat(file->path, &now) < 0 || now.st_dev != then->st_dev ||
        now.st_ino != then->st_ino)
        return false;
    if (now.st_size != then->st_size)
        return true;
    if (now.st_mtim.tv_sec == then->st_mtim.tv_sec && now.st_mtim.tv_nsec == then->st_mtim.tv_nsec)
        return false;
    struct elf_file *again;
    bool same_build = elf_file_open(&again, file->path) == 0 && file->build_id.size &&
                      build_id_equal(&again->build_id, &file->build_id);
    elf_file_close(again);
    if (same_build)
        file->status = now;
    return !same_build;
}

bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
    VEC_EACH(segment, &file->code) {
        if (offset - segment->offset < segment->size) {
            *address = offset - segment->offset + segment->address;
            return true;
        }
    }
    return false;
}

bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
    VEC_EACH(segment, &file->code) {
        if (address - segment->address < segment->size) {
            *offset = address - segment->address + segment->offset;
            return true;
        }
    }
    return false;
}

const char *elf_section_name(const struct elf_file *file, const GElf_Shdr *header)
{
    size_t names;
    if (elf_getshdrstrndx(file->elf, &names) < 0)
        return "";
    return elf_strptr(file->elf, names, header->sh_name) ?: "";
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    GElf_Shdr unwanted;
    header = header ? header : &unwanted;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
            text_equal(elf_section_name(file, header), name))
            return section;
    return NULL;
}

bool elf_file_has_debug(const struct elf_file *file, const char *name)
{
    char plain[32], compressed[32];
    snprintf(plain, sizeof plain, ".debug_%s", name);
    snprintf(compressed, sizeof compressed, ".zdebug_%s", name);
    return elf_file_section(file, plain, NULL) || elf_file_section(file, compressed, NULL);
}

/* libdw inflates every section at once. These are large, and only a debugger needs them. */
static void hide_unused_sections(struct elf_file *file)
{
    static const char *const unused[] = {".debug_loc", ".debug_loclists", ".debug_macro",
                                         ".debug_pubnames", ".debug_aranges"};
    for (size_t i = 0; i < COUNT_OF(unused); i++) {
        GElf_Shdr header;
        Elf_Scn *section = elf_file_section(file, unused[i], &header);
        if (section && header.sh_flags & SHF_COMPRESSED) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header); /* in libelf's copy */
        }
    }
}

Dwarf *elf_file_dwarf(struct elf_file *file)
{
    if (!file->dwarf_tried) {
        hide_unused_sections(file);
        errno = 0;
        file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
        if (errno == ENOMEM) /* it passes over a section that it has no room to inflate */
            out_of_memory();
        if (file->dwarf)
            dwarf_new_oom_handler(file->dwarf, out_of_memory);
    }
    file->dwarf_tried = true;
    return file->dwarf;
}
