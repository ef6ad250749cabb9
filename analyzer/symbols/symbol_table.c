#include "symbols/symbol_table.h"

#include "symbols/processor.h"

enum { VERSION_HIDDEN = 0x8000, MAX_NAMESAKES = 256, MAX_NAME_SHARING = 64 };

/* The section of code that a function's symbol lies in, or NULL for any other symbol. */
static const GElf_Shdr *code_section(const struct elf_file *file, const GElf_Sym *entry)
{
    unsigned type = GELF_ST_TYPE(entry->st_info);
    if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
        entry->st_shndx >= MIN(file->sections.count, SHN_LORESERVE))
        return NULL;
    const GElf_Shdr *section = &file->sections.items[entry->st_shndx].header;
    bool inside = entry->st_value - section->sh_addr < section->sh_size;
    return (section->sh_flags & SHF_EXECINSTR) && inside ? section : NULL;
}

static bool is_outdated(const char *name, Elf_Data *versions, int index)
{
    GElf_Versym version;
    if (versions && gelf_getversym(versions, index, &version))
        return version & VERSION_HIDDEN;
    const char *at = strchr(name, '@');
    return at && at[1] != '@';
}

static Elf_Data *version_data(const struct elf_file *file, uint32_t table_type)
{
    const struct elf_section *section = elf_file_section_of_type(file, SHT_GNU_versym);
    return table_type == SHT_DYNSYM && section ? elf_getdata(section->handle, NULL) : NULL;
}

static struct symbol make_symbol(const GElf_Sym *entry, const GElf_Shdr *code, bool stripped,
                                 const char *source_file)
{
    bool local = GELF_ST_BIND(entry->st_info) == STB_LOCAL;
    /* What follows an export of no size is, as likely as not, a stripped neighbour. */
    bool sized = entry->st_size || stripped;
    return (struct symbol){
        .start = entry->st_value,
        .end = sized ? entry->st_value + MAX(entry->st_size, 1) : code->sh_addr + code->sh_size,
        .file = local && GELF_ST_VISIBILITY(entry->st_other) == STV_DEFAULT ? source_file : NULL,
        .local = local,
        .weak = GELF_ST_BIND(entry->st_info) == STB_WEAK,
        .label = local && !sized && GELF_ST_TYPE(entry->st_info) == STT_NOTYPE,
        .sized = sized,
        .indirect = GELF_ST_TYPE(entry->st_info) == STT_GNU_IFUNC,
    };
}

void symbol_table_add(struct symbol_table *table, const struct elf_file *file, uint32_t type)
{
    const struct elf_section *section = elf_file_section_of_type(file, type);
    if (!section || section->header.sh_link >= file->sections.count)
        return;
    struct cursor names = elf_file_contents(file, &file->sections.items[section->header.sh_link]);
    Elf_Data *entries = elf_getdata(section->handle, NULL), *versions = version_data(file, type);
    const char *source_file = NULL;
    table->has_locals |= type == SHT_SYMTAB;
    /* Names share their bytes, but only a table made to waste time reads them over and over. */
    size_t left_bytes = MAX_NAME_SHARING * (cursor_left(&names) + SECTION_STRING_MAX_BYTES);
    GElf_Sym entry;
    for (int i = 0; entries && left_bytes && gelf_getsym(entries, i, &entry); i++) {
        const GElf_Shdr *code = code_section(file, &entry);
        bool names_file = GELF_ST_TYPE(entry.st_info) == STT_FILE;
        if (!code && !names_file)
            continue;
        const char *name = section_string(names, entry.st_name);
        left_bytes -= MIN(left_bytes, name ? strlen(name) : SECTION_STRING_MAX_BYTES);
        if (names_file)
            source_file = name && name[0] ? name : NULL;
        /* `$x` and `.L1` are assemblers' marks. */
        if (!code || !name || !name[0] || name[0] == '$' || strncmp(name, ".L", 2) == 0)
            continue;
        struct symbol symbol = make_symbol(&entry, code, !table->has_locals, source_file);
        symbol.name = name;
        symbol.outdated = is_outdated(name, versions, i);
        array_push(&table->symbols, symbol);
    }
}

/* Lower for a name that a programmer is likelier to have written. */
static unsigned obscurity(const struct symbol *symbol)
{
    size_t underscores = source_name_is_mangled(symbol->name) ? 0 : strspn(symbol->name, "_");
    return (unsigned)!symbol->sized << 5 | (unsigned)symbol->indirect << 4 |
           (unsigned)symbol->local << 3 | (unsigned)symbol->outdated << 2 |
           (unsigned)MIN(underscores, 3);
}

static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    if (obscurity(a) != obscurity(b))
        return COMPARE(obscurity(a), obscurity(b));
    size_t a_length = strcspn(a->name, "@"), b_length = strcspn(b->name, "@");
    return a_length != b_length ? COMPARE(a_length, b_length) : strcmp(a->name, b->name);
}

static bool starts_unwind_entry(struct module *entries, uint64_t address, uint64_t *end)
{
    struct unwind_entry entry;
    if (!unwind_entries_find(entries, address, &entry) || entry.code.start != address)
        return false;
    *end = entry.code.end;
    return true;
}

/* Assembly often states no sizes, and its labels look like functions. In a run of such symbols, a
 * label starts a function only if it has an unwind entry or something in the run calls it. */
struct unsized_run {
    uint64_t end;
    struct id_map called;
};

static void begin_run(struct unsized_run *run, const struct symbol_table *table,
                      const struct symbol *first, const struct elf_file *code)
{
    const struct symbol *next = first, *last = array_last(&table->symbols);
    bool has_labels = false;
    for (; next <= last && !next->sized && next->start < first->end; next++)
        has_labels |= next->label;
    run->end = next <= last ? MIN(next->start, first->end) : first->end;
    if (has_labels && code && processor_of(code))
        processor_of(code)->add_inner_calls(code, (struct address_range){first->start, run->end},
                                            &run->called);
}

void symbol_table_seal(struct symbol_table *table, const struct elf_file *code,
                       struct module *unwind_entries)
{
    array_sort(&table->symbols, compare_symbols);
    uint64_t sized_reach = 0, entry_end;
    struct unsized_run run = {0};
    struct symbol *open = NULL; /* of no size, so it ends where the next function starts */
    for (size_t i = 0; i < table->symbols.count; i++) {
        struct symbol *best = &table->symbols.items[i];
        if ((i && best[-1].start == best->start) || (!best->sized && best->start < sized_reach))
            continue;
        if (open && best->label && best->start < open->end &&
            id_map_get(&run.called, best->start) == NO_ID &&
            !starts_unwind_entry(unwind_entries, best->start, &entry_end))
            continue;
        if (open)
            array_last(&table->ranges)->end = open->end = MIN(open->end, best->start);
        open = best->sized || best->end <= best->start ? NULL : best;
        if (open && best->start >= run.end)
            begin_run(&run, table, best, code);
        if (best->sized && best->end == best->start + 1) /* an export of no size */
            starts_unwind_entry(unwind_entries, best->start, &best->end);
        if (best->sized)
            sized_reach = MAX(sized_reach, best->end);
        range_map_add(&table->ranges, best->start, best->end, (uint32_t)i);
    }
    id_map_free(&run.called);
    range_map_seal(&table->ranges);
}

void symbol_table_free(struct symbol_table *table)
{
    array_free(&table->symbols);
    array_free(&table->ranges);
    hash_index_free(&table->by_name);
    *table = (struct symbol_table){0};
}

struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
    const struct range_entry *entry = range_map_find(&table->ranges, address);
    return entry ? &table->symbols.items[entry->id] : NULL;
}

const char *symbol_table_indirect_name(const struct symbol_table *table, uint64_t address)
{
    const struct symbol *alias = symbol_table_find(table, address);
    for (; alias && alias <= array_last(&table->symbols) && alias->start == address; alias++)
        if (alias->indirect)
            return alias->name;
    return NULL;
}

static void index_names(struct symbol_table *table)
{
    for (uint32_t i = 0; i < table->symbols.count; i++) {
        const char *name = table->symbols.items[i].name;
        uint32_t hash = hash_bytes(name, strcspn(name, "@")), id, namesakes = 0;
        struct hash_probe probe = hash_probe_for(hash);
        while (hash_index_next(&table->by_name, &probe, &id))
            namesakes++;
        if (namesakes < MAX_NAMESAKES)
            hash_index_add(&table->by_name, hash, i);
    }
}

/* The symbol that `name` means in the source file `file`, which may be NULL. */
static struct symbol *find_named(struct symbol_table *table, const char *name, size_t length,
                                 const char *file)
{
    if (!table->by_name.count)
        index_names(table);
    struct symbol *found = NULL;
    uint32_t id;
    for (struct hash_probe probe = hash_probe_for(hash_bytes(name, length));
         hash_index_next(&table->by_name, &probe, &id);) {
        struct symbol *symbol = &table->symbols.items[id];
        if (strcspn(symbol->name, "@") != length || memcmp(symbol->name, name, length) != 0)
            continue;
        if (file && symbol->file == file)
            return symbol;
        if ((!file || !symbol->file) && (!found || obscurity(symbol) < obscurity(found)))
            found = symbol;
    }
    return found;
}

const struct symbol *symbol_table_whole_function(struct symbol_table *table,
                                                 const struct symbol *symbol)
{
    size_t length = source_name_stem_length(symbol->name);
    const struct symbol *named =
        symbol->name[length] == '.' ? find_named(table, symbol->name, length, symbol->file) : NULL;
    const struct symbol *best = named ? symbol_table_find(table, named->start) : NULL;
    return best ? best : symbol;
}

struct source_name symbol_table_own_name(const struct symbol *symbol, struct string_pool *pool)
{
    struct source_name name = source_name_of_symbol(pool, symbol->name);
    if (symbol->file && strncmp(symbol->name, "_R", 2) != 0) {
        char *scope = name.scope ? memory_format("%s in %s", name.scope, symbol->file)
                                 : memory_string(symbol->file);
        name.scope = string_pool_keep(pool, scope);
        free(scope);
    }
    return name;
}

struct source_name symbol_table_source_name(struct symbol_table *table, struct symbol *symbol,
                                            struct string_pool *pool)
{
    if (!symbol->shown.function)
        symbol->shown = symbol_table_own_name(symbol_table_whole_function(table, symbol), pool);
    return symbol->shown;
}

struct symbol *symbol_table_public_alias(struct symbol_table *table, const char *name)
{
    /* Other aliases are different functions that the linker folded into one. */
    if (name[0] != '_')
        return NULL;
    const struct symbol *named = find_named(table, name, strlen(name), NULL);
    struct symbol *best = named ? symbol_table_find(table, named->start) : NULL;
    return best && best->start == named->start && !best->local && obscurity(best) < obscurity(named)
               ? best
               : NULL;
}

const char *symbol_table_find_variable(const struct elf_file *file, uint64_t address,
                                       GElf_Sym *entry)
{
    bool is_loaded = false;
    array_each (segment, &file->segments)
        is_loaded |= segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_memsz;
    const struct elf_section *section = elf_file_section_of_type(file, SHT_SYMTAB);
    section = section ? section : elf_file_section_of_type(file, SHT_DYNSYM);
    if (!is_loaded || !section || section->header.sh_link >= file->sections.count)
        return NULL;
    struct cursor names = elf_file_contents(file, &file->sections.items[section->header.sh_link]);
    Elf_Data *entries = elf_getdata(section->handle, NULL);
    for (int i = 0; entries && gelf_getsym(entries, i, entry); i++)
        if (GELF_ST_TYPE(entry->st_info) == STT_OBJECT &&
            address - entry->st_value < entry->st_size)
            return section_string(names, entry->st_name);
    return NULL;
}
