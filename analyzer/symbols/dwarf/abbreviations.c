#include "symbols/dwarf/abbreviations.h"

#include <dwarf.h>

#include "base/search.h"

enum {
    INSERTED_BYTES = 3, /* the code of an attribute, and its form */
    THIRD_BYTE_ATTRIBUTES = THIRD_BYTE_LAST_ATTRIBUTE - THIRD_BYTE_FIRST_ATTRIBUTE + 1,
};

/* The form to show in place of this one, or 0. */
static unsigned substitute_for(uint64_t form)
{
    return form == DW_FORM_ref_sup4   ? DW_FORM_data4
           : form == DW_FORM_ref_sup8 ? DW_FORM_data8
           : form == DW_FORM_strx3    ? DW_FORM_strx2
           : form == DW_FORM_addrx3   ? DW_FORM_addrx2
                                      : 0;
}

static void copy_up_to(struct abbreviations *abbreviations, const uint8_t *end)
{
    size_t copied =
        abbreviations->rewritten.count - INSERTED_BYTES * abbreviations->insertions.count;
    const uint8_t *start = abbreviations->bytes.next + copied;
    buffer_add(&abbreviations->rewritten, start, (size_t)(end - start));
}

static void add_third_byte(struct abbreviations *abbreviations, const uint8_t *place)
{
    size_t turn = abbreviations->insertions.count % THIRD_BYTE_ATTRIBUTES;
    buffer_add_varint(&abbreviations->rewritten, THIRD_BYTE_FIRST_ATTRIBUTE + turn);
    buffer_add_byte(&abbreviations->rewritten, DW_FORM_data1);
    array_push(&abbreviations->insertions, (uint64_t)(place - abbreviations->bytes.next));
}

static void rewrite_attributes(struct abbreviations *abbreviations, struct cursor *rest)
{
    for (bool more = true; more;) {
        more = cursor_varint(rest) != 0;
        const uint8_t *place = rest->next;
        uint64_t form = cursor_varint(rest);
        if (form == DW_FORM_implicit_const)
            cursor_sleb128(rest);
        if (!substitute_for(form) || rest->next != place + 1)
            continue;
        copy_up_to(abbreviations, place);
        buffer_add_byte(&abbreviations->rewritten, substitute_for(form));
        if (form == DW_FORM_strx3 || form == DW_FORM_addrx3)
            add_third_byte(abbreviations, place);
    }
}

void abbreviations_rewrite(struct abbreviations *abbreviations)
{
    for (struct cursor rest = abbreviations->bytes; cursor_left(&rest);) {
        if (!cursor_varint(&rest))
            continue;         /* the end of one unit's table */
        cursor_varint(&rest); /* the tag */
        cursor_u8(&rest);     /* whether it has children */
        rewrite_attributes(abbreviations, &rest);
    }
    if (!abbreviations->rewritten.count)
        return;
    copy_up_to(abbreviations, abbreviations->bytes.end);
    abbreviations->bytes =
        cursor_over(abbreviations->rewritten.items, abbreviations->rewritten.count);
}

struct cursor abbreviations_for(const struct abbreviations *abbreviations, uint64_t table_offset)
{
    size_t low = search_first(i, abbreviations->insertions.count,
                              abbreviations->insertions.items[i] >= table_offset);
    struct cursor section = abbreviations->bytes;
    cursor_slice(&section, INSERTED_BYTES * low);
    return section;
}

void abbreviations_free(struct abbreviations *abbreviations)
{
    buffer_free(&abbreviations->rewritten);
    array_free(&abbreviations->insertions);
}
