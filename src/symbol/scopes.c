#include "symbol/scopes.h"

#include <dwarf.h>

#include "support/memory.h"

enum { NESTING_MAX = 512 };

bool nested_ranges_add(struct nested_ranges *ranges, Dwarf_Die *entry, uint32_t number)
{
    size_t before = ranges->all.len;
    Dwarf_Addr base = 0, start, end;
    bool is_list = ranges->base && dwarf_hasattr(entry, DW_AT_ranges);
    for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;) {
        uint64_t shift = is_list && !base ? ranges->base : 0;
        /* Linkers put discarded code at 0, 1 or the very end. */
        if (start + shift > 1 && start < end)
            VEC_PUSH(&ranges->all, {start + shift, end + shift, number, NO_SCOPE});
    }
    return ranges->all.len > before;
}

static int outermost_first(const void *left, const void *right)
{
    const struct nested_range *a = left, *b = right;
    return COMPARE(a->start, b->start) ?: COMPARE(b->end, a->end) ?: COMPARE(a->number, b->number);
}

/* From a range that starts at or before the address, outwards to one that holds it. */
static uint32_t holder(const struct nested_ranges *ranges, uint32_t index, uint64_t address)
{
    while (index != NO_SCOPE && ranges->all.at[index].end <= address)
        index = ranges->all.at[index].enclosing;
    return index;
}

void nested_ranges_sort(struct nested_ranges *ranges)
{
    VEC_SORT(&ranges->all, outermost_first);
    for (uint32_t i = 1; i < ranges->all.len; i++)
        ranges->all.at[i].enclosing = holder(ranges, i - 1, ranges->all.at[i].start);
}

uint32_t nested_ranges_find(const struct nested_ranges *ranges, uint64_t address)
{
    size_t low = 0, high = ranges->all.len;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (ranges->all.at[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    uint32_t index = low ? holder(ranges, (uint32_t)low - 1, address) : NO_SCOPE;
    return index == NO_SCOPE ? NO_SCOPE : ranges->all.at[index].number;
}

static bool may_hold_functions(int tag)
{
    switch (tag) {
    case DW_TAG_subprogram:
    case DW_TAG_inlined_subroutine:
    case DW_TAG_lexical_block:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        return true;
    default:
        return false;
    }
}

static uint32_t add_scope(struct scopes *scopes, Dwarf_Die *entry, uint32_t caller)
{
    uint32_t number = (uint32_t)scopes->all.len;
    if (!nested_ranges_add(&scopes->ranges, entry, number))
        return NO_SCOPE;
    VEC_PUSH(&scopes->all, {*entry, caller});
    return number;
}

static void add_children(struct scopes *scopes, Dwarf_Die *parent, uint32_t around, unsigned depth)
{
    Dwarf_Die entry;
    if (depth == NESTING_MAX || dwarf_child(parent, &entry) != 0)
        return;
    do {
        int tag = dwarf_tag(&entry);
        uint32_t inside = around;
        if (tag == DW_TAG_subprogram)
            inside = add_scope(scopes, &entry, NO_SCOPE);
        else if (tag == DW_TAG_inlined_subroutine && around != NO_SCOPE)
            inside = add_scope(scopes, &entry, around);
        if (may_hold_functions(tag))
            add_children(scopes, &entry, inside, depth + 1);
    } while (dwarf_siblingof(&entry, &entry) == 0);
}

void scopes_load(struct scopes *scopes, struct image *image, Dwarf_Die *unit)
{
    uint8_t type;
    Dwarf_Die split;
    bool is_skeleton = dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
                       type == DW_UT_skeleton;
    if (is_skeleton && split.addr) {
        unit = &split;
    } else if (is_skeleton && image_package(image) &&
               dwarf_package_unit(image->package, unit, &split)) {
        dwarf_lowpc(unit, &scopes->ranges.base);
        unit = &split;
    }
    add_children(scopes, unit, NO_SCOPE, 0);
    nested_ranges_sort(&scopes->ranges);
}

void scopes_free(struct scopes *scopes)
{
    VEC_FREE(&scopes->all);
    VEC_FREE(&scopes->ranges.all);
}

const char *scope_name(struct scope *scope)
{
    static const unsigned attributes[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    const char *name = NULL;
    Dwarf_Attribute room;
    for (size_t i = 0; !name && i < COUNT_OF(attributes); i++)
        name = dwarf_formstring(dwarf_attr_integrate(&scope->entry, attributes[i], &room));
    return name;
}
