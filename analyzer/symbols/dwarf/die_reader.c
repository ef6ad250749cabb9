#include "symbols/dwarf/die_reader.h"

#include <dwarf.h>
#include <elf.h>
#include <libdwarf.h>
#include <pthread.h>

#include "symbols/dwarf/abbreviations.h"

/* The releases that are numbered by date do not define this. */
#ifdef DW_LIBDWARF_VERSION_MAJOR
typedef Dwarf_Small byte_order;
typedef Dwarf_Obj_Access_Section_a section_info;
typedef Dwarf_Obj_Access_Interface_a object_interface;
#define LITTLE_ENDIAN_ORDER DW_END_little
#else
typedef Dwarf_Endianness byte_order;
typedef Dwarf_Obj_Access_Section section_info;
typedef Dwarf_Obj_Access_Interface object_interface;
#define LITTLE_ENDIAN_ORDER DW_OBJECT_LSB
#endif

#if defined DW_LIBDWARF_VERSION_MAJOR && \
    (DW_LIBDWARF_VERSION_MAJOR > 0 || DW_LIBDWARF_VERSION_MINOR >= 7)
typedef Dwarf_Unsigned section_index;
#else
typedef Dwarf_Half section_index;
#endif

enum { SECTION_COUNT = 7 };

/* libdwarf allows one call at a time in a process, even for different files. */
static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

struct die_reader {
    struct {
        const char *name;
        struct cursor bytes;
    } sections[SECTION_COUNT];
    object_interface interface;
    Dwarf_Debug debug;
    Dwarf_Error error;
};

static int get_section_info(void *object, section_index index, section_info *info, int *error)
{
    (void)error;
    const struct die_reader *reader = object;
    if (index >= SECTION_COUNT)
        return DW_DLV_NO_ENTRY;
    const char *name = reader->sections[index].name;
    size_t size_bytes = cursor_left(&reader->sections[index].bytes);
    unsigned type = index ? SHT_PROGBITS : SHT_NULL;
#ifdef DW_LIBDWARF_VERSION_MAJOR
    *info = (section_info){.as_name = name, .as_type = type, .as_size = size_bytes};
#else
    *info = (section_info){.name = name, .type = type, .size = size_bytes};
#endif
    return DW_DLV_OK;
}

static int load_section(void *object, section_index index, Dwarf_Small **bytes, int *error)
{
    (void)error;
    const struct die_reader *reader = object;
    /* Section 0 is what libdwarf asks for in place of one that is missing. */
    if (!index || index >= SECTION_COUNT)
        return DW_DLV_NO_ENTRY;
    *bytes = (Dwarf_Small *)reader->sections[index].bytes.next;
    return DW_DLV_OK;
}

static byte_order get_byte_order(void *object)
{
    (void)object;
    return LITTLE_ENDIAN_ORDER;
}

/* A default for both lengths and pointers: the unit's header states its own. */
static Dwarf_Small get_word_size(void *object)
{
    (void)object;
    return 8;
}

static Dwarf_Unsigned get_section_count(void *object)
{
    (void)object;
    return SECTION_COUNT;
}

/* Takes the result of any call that was given `&reader->error`. */
static bool succeeded(struct die_reader *reader, int result)
{
    if (result == DW_DLV_ERROR)
        dwarf_dealloc_error(reader->debug, reader->error);
    reader->error = NULL;
    return result == DW_DLV_OK;
}

#ifdef DW_LIBDWARF_VERSION_MAJOR
static Dwarf_Unsigned get_file_size(void *object)
{
    const struct die_reader *reader = object;
    Dwarf_Unsigned size_bytes = sizeof(Elf64_Ehdr);
    for (size_t i = 0; i < SECTION_COUNT; i++)
        size_bytes += cursor_left(&reader->sections[i].bytes);
    return size_bytes;
}

static const Dwarf_Obj_Access_Methods_a methods = {
    .om_get_section_info = get_section_info,
    .om_get_byte_order = get_byte_order,
    .om_get_length_size = get_word_size,
    .om_get_pointer_size = get_word_size,
    .om_get_filesize = get_file_size,
    .om_get_section_count = get_section_count,
    .om_load_section = load_section,
};

static void finish(struct die_reader *reader)
{
    dwarf_object_finish(reader->debug);
}
#else
static const Dwarf_Obj_Access_Methods methods = {
    .get_section_info = get_section_info,
    .get_byte_order = get_byte_order,
    .get_length_size = get_word_size,
    .get_pointer_size = get_word_size,
    .get_section_count = get_section_count,
    .load_section = load_section,
};

static void finish(struct die_reader *reader)
{
    dwarf_object_finish(reader->debug, &reader->error);
}
#endif

/* Old releases take the size of one address from the section's to find their bound, unchecked. */
static struct cursor at_least_one_address(struct cursor addresses)
{
    static const uint64_t none;
    return cursor_left(&addresses) < sizeof none ? cursor_over(&none, sizeof none) : addresses;
}

struct die_reader *die_reader_open(const struct die_sections *sections)
{
    struct die_reader *reader = memory_zeroed(1, sizeof *reader);
    *reader = (struct die_reader){
        .sections = {{"", cursor_over(NULL, 0)},
                     {".debug_info", sections->unit},
                     {".debug_abbrev", sections->abbreviations},
                     {".debug_str", sections->strings},
                     {".debug_line_str", sections->line_strings},
                     {".debug_str_offsets", sections->string_offsets},
                     {".debug_addr", at_least_one_address(sections->addresses)}},
        .interface = {reader, &methods},
    };
    pthread_mutex_lock(&library_lock);
    bool opened =
        succeeded(reader, dwarf_object_init_b(&reader->interface, NULL, NULL, DW_GROUPNUMBER_BASE,
                                              &reader->debug, &reader->error));
    pthread_mutex_unlock(&library_lock);
    if (opened)
        return reader;
    free(reader);
    return NULL;
}

void die_reader_close(struct die_reader *reader)
{
    if (!reader)
        return;
    pthread_mutex_lock(&library_lock);
    finish(reader);
    pthread_mutex_unlock(&library_lock);
    free(reader);
}

static enum die_field field_of(Dwarf_Half attribute)
{
    static const Dwarf_Half attributes[DIE_FIELD_COUNT][2] = {
        [DIE_NAME] = {DW_AT_name},
        [DIE_LINKAGE_NAME] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name},
        [DIE_LOW_PC] = {DW_AT_low_pc, DW_AT_call_return_pc},
        [DIE_HIGH_PC] = {DW_AT_high_pc},
        [DIE_RANGES] = {DW_AT_ranges},
        [DIE_ORIGIN] = {DW_AT_abstract_origin, DW_AT_call_origin},
        [DIE_SPECIFICATION] = {DW_AT_specification},
        [DIE_EXTERNAL] = {DW_AT_external},
        [DIE_DECLARATION] = {DW_AT_declaration},
        [DIE_DECL_FILE] = {DW_AT_decl_file},
        [DIE_DECL_LINE] = {DW_AT_decl_line},
        [DIE_CALL_FILE] = {DW_AT_call_file},
        [DIE_CALL_LINE] = {DW_AT_call_line},
        [DIE_LANGUAGE] = {DW_AT_language},
        [DIE_LINE_TABLE] = {DW_AT_stmt_list},
        [DIE_BUILD_FOLDER] = {DW_AT_comp_dir},
        [DIE_SPLIT_NAME] = {DW_AT_dwo_name, DW_AT_GNU_dwo_name},
        [DIE_SPLIT_ID] = {DW_AT_GNU_dwo_id},
        [DIE_ADDRESS_BASE] = {DW_AT_addr_base, DW_AT_GNU_addr_base},
        [DIE_STRING_BASE] = {DW_AT_str_offsets_base},
        [DIE_RANGE_LIST_BASE] = {DW_AT_rnglists_base},
        [DIE_SPLIT_RANGES_BASE] = {DW_AT_GNU_ranges_base},
    };
    for (enum die_field field = 0; attribute && field < DIE_FIELD_COUNT; field++)
        if (attributes[field][0] == attribute || attributes[field][1] == attribute)
            return field;
    return DIE_FIELD_COUNT;
}

/* Fills in the value of any form that one of the fields can have. */
static int read_form(Dwarf_Attribute attribute, Dwarf_Half form, struct die_value *value,
                     Dwarf_Error *error)
{
    Dwarf_Unsigned number = 0;
    Dwarf_Signed signed_number = 0;
    Dwarf_Bool flag = 0;
    char *text = NULL;
    int result = DW_DLV_NO_ENTRY;
    enum die_value_kind kind = VALUE_NUMBER;
    switch (form) {
    case DW_FORM_data1:
    case DW_FORM_data2:
    case DW_FORM_data4:
    case DW_FORM_data8:
    case DW_FORM_udata:
        result = dwarf_formudata(attribute, &number, error);
        break;
    case DW_FORM_sdata:
    case DW_FORM_implicit_const:
        result = dwarf_formsdata(attribute, &signed_number, error);
        number = (Dwarf_Unsigned)signed_number;
        break;
    case DW_FORM_flag:
    case DW_FORM_flag_present:
        result = dwarf_formflag(attribute, &flag, error);
        number = flag != 0;
        break;
    case DW_FORM_sec_offset:
        result = dwarf_global_formref(attribute, &number, error);
        break;
    case DW_FORM_rnglistx:
        kind = VALUE_LIST_INDEX;
        result = dwarf_formudata(attribute, &number, error);
        break;
    case DW_FORM_addr:
        kind = VALUE_ADDRESS;
        result = dwarf_formaddr(attribute, &number, error);
        break;
    case DW_FORM_addrx:
    case DW_FORM_addrx1:
    case DW_FORM_addrx2:
    case DW_FORM_addrx4:
    case DW_FORM_GNU_addr_index:
        kind = VALUE_ADDRESS_INDEX;
        result = dwarf_get_debug_addr_index(attribute, &number, error);
        break;
    case DW_FORM_string:
    case DW_FORM_strp:
    case DW_FORM_line_strp:
        kind = VALUE_STRING;
        result = dwarf_formstring(attribute, &text, error);
        break;
    case DW_FORM_strx:
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx4:
    case DW_FORM_GNU_str_index:
        kind = VALUE_STRING_INDEX;
        result = dwarf_get_debug_str_index(attribute, &number, error);
        break;
    case DW_FORM_GNU_strp_alt:
    case DW_FORM_strp_sup:
        kind = VALUE_SHARED_STRING;
        result = dwarf_global_formref(attribute, &number, error);
        break;
    case DW_FORM_ref1:
    case DW_FORM_ref2:
    case DW_FORM_ref4:
    case DW_FORM_ref8:
    case DW_FORM_ref_udata:
        kind = VALUE_UNIT_REFERENCE;
        result = dwarf_global_formref(attribute, &number, error);
        break;
    case DW_FORM_ref_addr:
        kind = VALUE_FILE_REFERENCE;
        result = dwarf_global_formref(attribute, &number, error);
        break;
    case DW_FORM_GNU_ref_alt:
        kind = VALUE_SHARED_REFERENCE;
        result = dwarf_global_formref(attribute, &number, error);
        break;
    default:
        break;
    }
    if (result == DW_DLV_OK)
        *value = (struct die_value){kind, number, text};
    return result;
}

static void add_third_byte(struct die_reader *reader, Dwarf_Attribute attribute,
                           struct die_value *index)
{
    Dwarf_Unsigned byte;
    if (succeeded(reader, dwarf_formudata(attribute, &byte, &reader->error)))
        index->number |= byte << 16;
}

/* Returns the attribute's field, or DIE_FIELD_COUNT. `previous` is that of the one before it. */
static enum die_field read_attribute(struct die_reader *reader, Dwarf_Attribute attribute,
                                     enum die_field previous, struct die *die)
{
    Dwarf_Half name, form;
    if (!succeeded(reader, dwarf_whatattr(attribute, &name, &reader->error)))
        return DIE_FIELD_COUNT;
    if (name >= THIRD_BYTE_FIRST_ATTRIBUTE && name <= THIRD_BYTE_LAST_ATTRIBUTE &&
        previous != DIE_FIELD_COUNT)
        add_third_byte(reader, attribute, &die->values[previous]);
    enum die_field field = field_of(name);
    if (field != DIE_FIELD_COUNT &&
        succeeded(reader, dwarf_whatform(attribute, &form, &reader->error)))
        succeeded(reader, read_form(attribute, form, &die->values[field], &reader->error));
    if ((field == DIE_ORIGIN || field == DIE_SPECIFICATION) &&
        die->values[field].kind == VALUE_NUMBER)
        die->values[field].kind = VALUE_SHARED_REFERENCE;
    return field;
}

static bool find_entry(struct die_reader *reader, uint64_t offset, Dwarf_Die *entry)
{
    return succeeded(reader, dwarf_offdie_b(reader->debug, offset, true, entry, &reader->error));
}

static bool read_entry(struct die_reader *reader, uint64_t offset, struct die *die)
{
    *die = (struct die){.offset = offset};
    Dwarf_Die entry;
    if (!find_entry(reader, offset, &entry))
        return false;
    Dwarf_Half tag;
    if (succeeded(reader, dwarf_tag(entry, &tag, &reader->error)))
        die->tag = tag;
    Dwarf_Attribute *attributes;
    Dwarf_Signed count;
    if (succeeded(reader, dwarf_attrlist(entry, &attributes, &count, &reader->error))) {
        enum die_field field = DIE_FIELD_COUNT;
        for (Dwarf_Signed i = 0; i < count; i++) {
            field = read_attribute(reader, attributes[i], field, die);
            dwarf_dealloc_attribute(attributes[i]);
        }
        dwarf_dealloc(reader->debug, attributes, DW_DLA_LIST);
    }
    dwarf_dealloc_die(entry);
    return die->tag != 0;
}

bool die_reader_read(struct die_reader *reader, uint64_t offset, struct die *die)
{
    pthread_mutex_lock(&library_lock);
    bool read = read_entry(reader, offset, die);
    pthread_mutex_unlock(&library_lock);
    return read;
}

static bool has_attribute(struct die_reader *reader, Dwarf_Die entry, Dwarf_Half attribute)
{
    Dwarf_Bool present;
    return succeeded(reader, dwarf_hasattr(entry, attribute, &present, &reader->error)) && present;
}

static bool describe_child(struct die_reader *reader, Dwarf_Die entry, struct die_child *child)
{
    Dwarf_Off offset;
    Dwarf_Half tag, has_children;
    if (!succeeded(reader, dwarf_dieoffset(entry, &offset, &reader->error)) ||
        !succeeded(reader, dwarf_tag(entry, &tag, &reader->error)) ||
        dwarf_die_abbrev_children_flag(entry, &has_children) != DW_DLV_OK)
        return false;
    *child = (struct die_child){
        .offset = offset,
        .tag = tag,
        .has_children = has_children,
        .has_code = tag == DW_TAG_subprogram && (has_attribute(reader, entry, DW_AT_low_pc) ||
                                                 has_attribute(reader, entry, DW_AT_ranges)),
    };
    return true;
}

static void list_children(struct die_reader *reader, uint64_t offset, uint64_t end_offset,
                          struct die_children *children)
{
    Dwarf_Die entry, next;
    if (!find_entry(reader, offset, &entry))
        return;
    bool more = succeeded(reader, dwarf_child(entry, &next, &reader->error));
    while (more) {
        dwarf_dealloc_die(entry);
        entry = next;
        struct die_child child;
        if (!describe_child(reader, entry, &child) || child.offset <= offset ||
            child.offset >= end_offset)
            break;
        array_push(children, child);
        offset = child.offset;
        more =
            succeeded(reader, dwarf_siblingof_b(reader->debug, entry, true, &next, &reader->error));
    }
    dwarf_dealloc_die(entry);
}

void die_reader_children(struct die_reader *reader, uint64_t offset, uint64_t end_offset,
                         struct die_children *children)
{
    pthread_mutex_lock(&library_lock);
    list_children(reader, offset, end_offset, children);
    pthread_mutex_unlock(&library_lock);
}
