#include "tools/synthesizer/stack_table.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"

static void add_build_id(Elf_Data *notes, struct buffer *build_id)
{
    GElf_Nhdr note;
    size_t name_at, value_at;
    for (size_t at = 0; (at = gelf_getnote(notes, at, &note, &name_at, &value_at));) {
        const uint8_t *bytes = notes->d_buf;
        if (note.n_type != NT_GNU_BUILD_ID || strcmp((const char *)bytes + name_at, "GNU") != 0)
            continue;
        for (size_t i = 0; i < note.n_descsz; i++)
            buffer_format(build_id, "%02x", bytes[value_at + i]);
    }
}

static void find_symbol(Elf *elf, const GElf_Shdr *header, Elf_Data *symbols, const char *name,
                        uint64_t *address)
{
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
        const char *found = elf_strptr(elf, header->sh_link, symbol.st_name);
        if (found && symbol.st_value && strcmp(found, name) == 0)
            *address = symbol.st_value;
    }
}

static void read_elf(int fd, const char *symbol, uint64_t *address, struct buffer *build_id)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header))
            continue;
        if (header.sh_type == SHT_NOTE)
            add_build_id(elf_getdata(section, NULL), build_id);
        else if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
            find_symbol(elf, &header, elf_getdata(section, NULL), symbol, address);
    }
    elf_end(elf);
}

static bool parse_elf_frame(struct stack_table *table, const char *path, char *place,
                            struct frame_record *frame, struct error *error)
{
    char whole_path[PATH_MAX];
    struct stat status;
    int fd = realpath(path, whole_path) && stat(path, &status) == 0 ? open(path, O_RDONLY) : -1;
    if (fd < 0)
        return error_system(error, errno, "cannot open %s", path);

    const char *symbol = strsep(&place, "+");
    struct buffer build_id = {0};
    frame->address = strtoull(symbol, NULL, 0);
    read_elf(fd, symbol, &frame->address, &build_id);
    close(fd);

    struct object_record object = {
        .kind = OBJECT_ELF,
        .path = whole_path,
        .build_id = buffer_text(&build_id),
        .size_bytes = status.st_size,
        .modified_ns = status.st_mtim.tv_sec * NS_PER_SECOND + status.st_mtim.tv_nsec,
    };
    frame->object = stream_writer_object(table->writer, &object);
    buffer_free(&build_id);
    if (!frame->address)
        return error_set(error, "%s has no symbol \"%s\"", path, symbol);
    frame->address += place ? strtoull(place, NULL, 0) : 0;
    return true;
}

static bool parse_frame(struct stack_table *table, char *text, struct frame_record *frame,
                        struct error *error)
{
    const char *path = "";
    char *mark = strchr(text, '!');
    if (mark) {
        *mark = '\0';
        path = text;
        text = mark + 1;
    }
    if (strchr(path, '/'))
        return parse_elf_frame(table, path, text, frame, error);

    struct object_record object = {
        .kind = strcmp(path, "[kernel]") == 0 ? OBJECT_KERNEL : OBJECT_NAMED,
        .path = *path ? path : table->default_object,
    };
    frame->object = stream_writer_object(table->writer, &object);
    if (strncmp(text, "0x", 2) == 0) {
        frame->address = strtoull(text, NULL, 16);
    } else {
        char *at = strrchr(text, '@'), *colon = at ? strrchr(at, ':') : NULL;
        if (colon) {
            *at = *colon = '\0';
            frame->file = string_pool_keep(&table->names, at + 1);
            frame->line = (uint32_t)strtoul(colon + 1, NULL, 10);
        }
        frame->name = string_pool_keep(&table->names, text);
        frame->address = frame->file ? 0 : (uint64_t)hash_text(text) << 4;
    }
    return true;
}

static enum stack_root take_root(char **rest)
{
    static const char *const names[ROOT_COUNT] = {"", "[truncated]", "[kernel]", "[unsampled]"};
    size_t length = strcspn(*rest, ";");
    for (enum stack_root root = 0; root < ROOT_COUNT; root++) {
        if (length == strlen(names[root]) && strncmp(*rest, names[root], length) == 0) {
            strsep(rest, ";");
            return root;
        }
    }
    return ROOT_WHOLE;
}

static bool parse_stack(struct stack_table *table, char *rest, struct stack_record *stack,
                        struct error *error)
{
    stack->estimated = *rest == '~';
    rest += stack->estimated;
    stack->root = take_root(&rest);
    for (const char *next = rest; next; next = strchr(next + (*next != '\0'), ';'))
        stack->depth++;
    struct frame_record *frames = memory_zeroed(stack->depth + 1, sizeof *frames);
    stack->frames = frames;
    for (uint32_t i = stack->depth; rest && i-- > 0;)
        if (!parse_frame(table, strsep(&rest, ";"), &frames[i], error))
            return false;
    return true;
}

uint32_t stack_table_add(struct stack_table *table, const char *text, struct error *error)
{
    uint32_t id = string_pool_add(&table->texts, text);
    if (id < table->stacks.count)
        return id;
    array_resize(&table->stacks, id + 1);
    char *copy = memory_string(text);
    bool parsed = parse_stack(table, copy, &table->stacks.items[id], error);
    free(copy);
    return parsed ? id : NO_ID;
}

void stack_table_free(struct stack_table *table)
{
    array_each (stack, &table->stacks)
        free((void *)stack->frames);
    array_free(&table->stacks);
    string_pool_free(&table->texts);
    string_pool_free(&table->names);
    free(table->default_object);
}
