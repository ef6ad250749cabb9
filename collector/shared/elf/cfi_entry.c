#include "elf/cfi_entry.h"

enum { HEAD_BYTES = 96 }; /* holds everything that comes before an entry's program */

struct cfi_reader cfi_reader_at(const struct module *module, uint64_t address, void *scratch,
                                size_t length)
{
    struct cursor bytes = module_view(module, address, scratch, length);
    return (struct cfi_reader){bytes, address + cursor_left(&bytes), module->layout.narrow};
}

static uint64_t read_form(struct cfi_reader *reader, unsigned form)
{
    struct cursor *bytes = &reader->bytes;
    switch (form) {
    case POINTER_WORD:
        return cursor_unsigned(bytes, reader->narrow ? 4 : 8);
    case POINTER_ULEB128:
        return cursor_varint(bytes);
    case POINTER_U16:
        return cursor_u16(bytes);
    case POINTER_U32:
        return cursor_u32(bytes);
    case POINTER_U64:
    case POINTER_S64:
        return cursor_u64(bytes);
    case POINTER_SLEB128:
        return (uint64_t)cursor_sleb128(bytes);
    case POINTER_S16:
        return (uint64_t)(int16_t)cursor_u16(bytes);
    case POINTER_S32:
        return (uint64_t)(int32_t)cursor_u32(bytes);
    default:
        cursor_fail(bytes);
        return 0;
    }
}

uint64_t cfi_read_pointer(struct cfi_reader *reader, unsigned encoding)
{
    uint64_t here = cfi_reader_address(reader);
    uint64_t value = read_form(reader, encoding & POINTER_FORM_MASK);
    unsigned base = encoding & ~(unsigned)POINTER_FORM_MASK;
    if (base == POINTER_FROM_HERE)
        value += here;
    else if (base)
        cursor_fail(&reader->bytes);
    return reader->narrow ? (uint32_t)value : value;
}

struct head {
    struct cfi_reader reader; /* at what follows the id */
    uint64_t end_address;
    bool is_common;
    uint64_t common_address;
};

static bool read_head(const struct module *module, struct module_range section, bool is_debug_frame,
                      uint64_t address, uint8_t scratch[HEAD_BYTES], struct head *head)
{
    uint64_t offset = address - section.address;
    if (offset >= section.size)
        return false;
    struct cfi_reader *reader = &head->reader;
    *reader = cfi_reader_at(module, address, scratch, HEAD_BYTES);
    uint64_t length = cursor_u32(&reader->bytes);
    bool wide = length == UINT32_MAX;
    if (wide)
        length = cursor_u64(&reader->bytes);
    uint64_t id_address = cfi_reader_address(reader);
    if (length > CFI_MAX_ENTRY_BYTES || id_address - address + length > section.size - offset)
        return false;
    head->end_address = id_address + length;
    if (length < cursor_left(&reader->bytes)) {
        reader->bytes = cursor_slice(&reader->bytes, length);
        reader->end_address = head->end_address;
    }
    uint64_t id = cursor_unsigned(&reader->bytes, wide && is_debug_frame ? 8 : 4);
    head->is_common = id == (!is_debug_frame ? 0 : wide ? UINT64_MAX : UINT32_MAX);
    head->common_address = is_debug_frame ? section.address + id : id_address - id;
    return !reader->bytes.failed;
}

/* The rest of the entry, after skipping `skipped` bytes. */
static bool take_program(const struct head *head, uint64_t skipped, struct module_range *program)
{
    uint64_t here = cfi_reader_address(&head->reader);
    uint64_t left = head->end_address - here;
    *program = (struct module_range){here + skipped, left - skipped};
    return !head->reader.bytes.failed && skipped <= left;
}

static bool read_augmentation(struct cfi_reader *reader, const char *letters,
                              struct cfi_common *common)
{
    struct cfi_reader data = *reader;
    data.bytes = cursor_slice(&reader->bytes, cursor_varint(&reader->bytes));
    for (; *letters; letters++) {
        if (*letters == 'R')
            common->pointer_encoding = cursor_u8(&data.bytes);
        else if (*letters == 'P')
            read_form(&data, cursor_u8(&data.bytes) & POINTER_FORM_MASK);
        else if (*letters == 'L')
            cursor_u8(&data.bytes);
        else if (*letters == 'S')
            common->signal_frame = true;
        else if (*letters != 'B' && *letters != 'G') /* AArch64's second key, and tagged stacks */
            return false;
    }
    return !data.bytes.failed;
}

static bool read_common(const struct module *module, struct module_range section,
                        bool is_debug_frame, uint64_t address, struct cfi_common *common)
{
    uint8_t scratch[HEAD_BYTES];
    struct head head;
    *common = (struct cfi_common){0};
    if (!read_head(module, section, is_debug_frame, address, scratch, &head) || !head.is_common)
        return false;
    struct cursor *bytes = &head.reader.bytes;
    unsigned version = cursor_u8(bytes);
    const char *letters = cursor_string(bytes);
    if (version != 1 && version != 3 && version != 4)
        return false;
    if (version == 4 && (cursor_u8(bytes) != module_word_bytes(module) || cursor_u8(bytes) != 0))
        return false;
    common->code_factor = cursor_varint(bytes);
    common->data_factor = cursor_sleb128(bytes);
    common->return_register = version == 1 ? cursor_u8(bytes) : cursor_varint(bytes);
    common->augmented = letters[0] == 'z';
    if (common->augmented) {
        if (!read_augmentation(&head.reader, letters + 1, common))
            return false;
    } else if (strcmp(letters, "S") == 0) {
        common->signal_frame = true;
    } else if (letters[0]) {
        return false;
    }
    if (!take_program(&head, 0, &common->program))
        return false;
    common->address = address;
    return true;
}

enum cfi_entry_kind cfi_entry_read(const struct module *module, struct module_range section,
                                   bool is_debug_frame, uint64_t *address,
                                   struct cfi_description *description)
{
    uint8_t scratch[HEAD_BYTES];
    struct head head;
    if (!read_head(module, section, is_debug_frame, *address, scratch, &head))
        return CFI_END;
    *address = head.end_address;
    if (head.is_common)
        return CFI_OTHER;
    struct cfi_common *common = &description->common;
    if ((!common->address || common->address != head.common_address) &&
        !read_common(module, section, is_debug_frame, head.common_address, common))
        return CFI_OTHER;
    description->code.address = cfi_read_pointer(&head.reader, common->pointer_encoding);
    description->code.size = read_form(&head.reader, common->pointer_encoding & POINTER_FORM_MASK);
    uint64_t skipped = common->augmented ? cursor_varint(&head.reader.bytes) : 0;
    return take_program(&head, skipped, &description->program) ? CFI_DESCRIPTION : CFI_OTHER;
}
