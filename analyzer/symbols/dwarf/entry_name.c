#include "symbols/dwarf/entry_name.h"

#include <dwarf.h>

#include "base/buffer.h"
#include "base/search.h"
#include "symbols/dwarf/unit_source.h"

enum { MAX_LINKS = 16, MAX_NESTING = 64, MAX_PART_BYTES = 16384, MAX_NAME_BYTES = 32768 };

/* What an entry and those that it completes say between them. */
struct declaration {
    const char *name, *linkage_name;
    bool external;
    struct die_reference first; /* the entry that stands inside its namespace or class */
    struct unit *file_unit;
    uint64_t file_number;
    uint32_t line;
};

static struct die_reference earlier_entry(struct unit *unit, const struct die *die)
{
    const struct die_value *values = die->values;
    return unit_follow(unit, values[values[DIE_ORIGIN].kind ? DIE_ORIGIN : DIE_SPECIFICATION]);
}

static struct declaration read_declaration(struct die_reference at)
{
    struct declaration found = {0};
    struct die die;
    for (unsigned links = 0; links < MAX_LINKS && at.unit && unit_read(at.unit, at.offset, &die);
         links++) {
        const struct die_value *values = die.values;
        if (!found.name)
            found.name = unit_string(at.unit, values[DIE_NAME]);
        if (!found.linkage_name)
            found.linkage_name = unit_string(at.unit, values[DIE_LINKAGE_NAME]);
        if (!found.file_unit && values[DIE_DECL_FILE].kind) {
            found.file_unit = at.unit;
            found.file_number = values[DIE_DECL_FILE].number;
        }
        if (!found.line)
            found.line = (uint32_t)values[DIE_DECL_LINE].number;
        found.external |= values[DIE_EXTERNAL].number != 0;
        found.first = at;
        at = earlier_entry(at.unit, &die);
    }
    return found;
}

static bool is_type(unsigned tag)
{
    return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_enumeration_type;
}

/* The nearest namespace, type or function around an entry. DWARF has no links upwards. */
static bool find_holder(struct die_reference inner, struct die_child *holder)
{
    uint64_t offset = inner.unit->header.root_offset, end_offset = unit_end_offset(inner.unit);
    bool found = false;
    for (unsigned depth = 0; depth < MAX_NESTING; depth++) {
        struct die_children children = unit_kept_children(inner.unit, offset, end_offset);
        size_t low = search_first(i, children.count, children.items[i].offset > inner.offset);
        if (!low || children.items[low - 1].offset == inner.offset)
            break;
        struct die_child child = children.items[low - 1];
        if (is_type(child.tag) || child.tag == DW_TAG_namespace || child.tag == DW_TAG_module ||
            child.tag == DW_TAG_subprogram) {
            *holder = child;
            found = true;
        }
        offset = child.offset;
        end_offset = low < children.count ? children.items[low].offset : end_offset;
    }
    return found;
}

static bool is_mangled(const struct declaration *declaration)
{
    return declaration->linkage_name && source_name_is_mangled(declaration->linkage_name);
}

/* False too where the demangler fails, as it does on C++20's constraints. */
static bool demangle(struct string_pool *pool, const struct declaration *declaration,
                     struct source_name *name)
{
    if (!is_mangled(declaration))
        return false;
    *name = source_name_of_symbol(pool, declaration->linkage_name);
    return !source_name_is_mangled(name->function);
}

enum naming {
    NAMING_PLAIN,      /* C, Go, and whatever is not known */
    NAMING_OVERLOADED, /* C++ */
    NAMING_NESTED,     /* Rust and Fortran: every function has a path of its own */
    NAMING_DOTTED,     /* D and Pascal: as C++, with dots between the parts */
    NAMING_UNSTATED,
};

static enum naming naming_of(unsigned language);
static void add_qualified_name(struct buffer *out, const struct declaration *declaration,
                               const char *name, unsigned depth);

static void add_holder_name(struct buffer *out, struct unit *unit, const struct die_child *holder,
                            const char *inner_name, unsigned depth)
{
    struct declaration outer = read_declaration((struct die_reference){unit, holder->offset});
    const char *name = outer.name;
    struct source_name demangled;
    if (holder->tag == DW_TAG_subprogram &&
        demangle(unit->file->context->pool, &outer, &demangled)) {
        buffer_add_text(out, demangled.function);
        return;
    }
    if (!name && holder->tag == DW_TAG_namespace)
        name = "(anonymous namespace)";
    else if (!name)
        name = strncmp(inner_name, "operator()", strlen("operator()")) == 0 ? "{lambda}"
                                                                            : "{unnamed type}";
    add_qualified_name(out, &outer, name, depth + 1);
}

static void add_qualified_name(struct buffer *out, const struct declaration *declaration,
                               const char *name, unsigned depth)
{
    struct die_child holder;
    if (depth < MAX_NESTING && declaration->first.unit &&
        find_holder(declaration->first, &holder)) {
        add_holder_name(out, declaration->first.unit, &holder, name, depth);
        bool dotted = naming_of(declaration->first.unit->language) == NAMING_DOTTED;
        buffer_add_text(out, dotted ? "." : "::");
    }
    buffer_add(out, name, strnlen(name, MAX_PART_BYTES));
    out->count = MIN(out->count, MAX_NAME_BYTES);
}

static enum naming naming_of(unsigned language)
{
    enum { CXX_17 = 0x2a, CXX_20 = 0x2b, FORTRAN_18 = 0x2d }; /* which older headers lack */
    switch (language) {
    case 0:
        return NAMING_UNSTATED;
    case DW_LANG_C_plus_plus:
    case DW_LANG_C_plus_plus_03:
    case DW_LANG_C_plus_plus_11:
    case DW_LANG_C_plus_plus_14:
    case CXX_17:
    case CXX_20:
        return NAMING_OVERLOADED;
    case DW_LANG_Rust:
    case DW_LANG_Fortran77:
    case DW_LANG_Fortran90:
    case DW_LANG_Fortran95:
    case DW_LANG_Fortran03:
    case DW_LANG_Fortran08:
    case FORTRAN_18:
        return NAMING_NESTED;
    case DW_LANG_D:
    case DW_LANG_Pascal83:
        return NAMING_DOTTED;
    default:
        return NAMING_PLAIN;
    }
}

static const char *function_name(struct entry_names *names, struct string_pool *pool,
                                 const struct declaration *declaration, enum naming naming)
{
    struct buffer text = {0};
    if (naming == NAMING_PLAIN)
        buffer_add(&text, declaration->name, strnlen(declaration->name, MAX_NAME_BYTES));
    else
        add_qualified_name(&text, declaration, declaration->name, 0);
    const char *name = string_pool_keep(pool, buffer_text(&text));
    buffer_free(&text);
    if (naming != NAMING_PLAIN || !declaration->external)
        return name;
    const char *linked = declaration->linkage_name ? declaration->linkage_name : name;
    struct symbol *alias =
        name[0] == '_' ? symbol_table_public_alias(names->symbols, linked) : NULL;
    return alias ? symbol_table_source_name(names->symbols, alias, pool).function : name;
}

/* File-local functions, and overloads of unknown parameters, go by where they are defined. */
static const char *local_scope(struct string_pool *pool, const struct entry_name *entry,
                               enum naming naming)
{
    if (naming != NAMING_OVERLOADED && naming != NAMING_DOTTED)
        return entry->file;
    char *place = memory_format("%s:%u", entry->file, entry->line);
    const char *kept = string_pool_keep(pool, place);
    free(place);
    return kept;
}

static struct entry_name make_name(struct entry_names *names, struct die_reference at,
                                   const struct unit *user)
{
    struct string_pool *pool = user->file->context->pool;
    struct declaration declaration = read_declaration(at);
    /* After link-time optimization the unit with the code may be of another language; dwz's
     * partial units state none. */
    enum naming naming = naming_of(declaration.first.unit ? declaration.first.unit->language : 0);
    if (naming == NAMING_UNSTATED)
        naming = naming_of(user->language);

    struct entry_name entry = {.line = declaration.line};
    if (declaration.file_unit)
        entry.file = unit_source_file(declaration.file_unit, declaration.file_number);
    bool demangled = demangle(pool, &declaration, &entry.name);
    if (!demangled && declaration.name && declaration.name[0])
        entry.name.function = function_name(names, pool, &declaration, naming);
    else if (!demangled && declaration.linkage_name)
        entry.name = source_name_of_symbol(pool, declaration.linkage_name);
    entry.terse = naming != NAMING_PLAIN && !declaration.linkage_name && !declaration.file_unit;
    bool lacks_parameters = is_mangled(&declaration) && !demangled;
    if ((!declaration.external || lacks_parameters) && entry.file && naming != NAMING_NESTED)
        entry.name.scope = local_scope(pool, &entry, naming);
    return entry;
}

static uint64_t key_of(struct die_reference at)
{
    return (uint64_t)(uintptr_t)at.unit->header.bytes.next + at.offset;
}

static uint32_t name_id(struct entry_names *names, struct die_reference at, const struct unit *user)
{
    uint32_t id = id_map_get(&names->ids, key_of(at));
    if (id == NO_ID) {
        id = (uint32_t)names->names.count;
        array_push(&names->names, make_name(names, at, user));
        id_map_put(&names->ids, key_of(at), id);
    }
    return id;
}

struct entry_name entry_names_get(struct entry_names *names, struct unit *unit, uint64_t offset)
{
    struct die_reference at = {unit, offset};
    uint32_t id = id_map_get(&names->ids, key_of(at));
    if (id == NO_ID) {
        /* Copies may have names of their own, such as `f.constprop`; their origin's is the one. */
        struct die die;
        struct die_reference origin = {0};
        if (unit_read(unit, offset, &die))
            origin = unit_follow(unit, die.values[DIE_ORIGIN]);
        id = name_id(names, origin.unit ? origin : at, unit);
        id_map_put(&names->ids, key_of(at), id);
    }
    return names->names.items[id];
}

void entry_names_free(struct entry_names *names)
{
    id_map_free(&names->ids);
    array_free(&names->names);
}
