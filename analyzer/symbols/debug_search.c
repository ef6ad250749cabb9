#include "symbols/debug_search.h"

#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/folder.h"
#include "experiment/binary_excerpt.h"
#include "experiment/experiment.h"
#include "symbols/decompress.h"

enum { MAX_SEARCHED_LIBRARIES = 64 };

void debug_folders_read(struct string_pool *folders)
{
    const char *setting = getenv("HOTSPAN_DEBUG_PATH");
    char *list = memory_string(setting ? setting : ""), *rest = list;
    for (char *folder; (folder = strsep(&rest, ":"));)
        if (folder[0])
            string_pool_add(folders, folder);
    free(list);
    string_pool_add(folders, "/usr/lib/debug");
}

void debug_search_free(struct debug_search *search)
{
    array_each (found, &search->found) {
        elf_file_close(found->file);
        free(found->archive_name);
    }
    array_free(&search->found);
    free(search->stale_debug_path);
    search->stale_debug_path = NULL;
}

bool debug_search_changed(const struct debug_search *search)
{
    array_each (found, &search->found)
        if (elf_file_changed(found->file))
            return true;
    return false;
}

/* Candidates are tried in turn until one is accepted. */
struct file_lookup {
    struct debug_search *search;
    bool (*accept)(const struct elf_file *file, void *context);
    void *context;
    const char *role; /* what follows the binary's key in the name of an archived copy */
    struct elf_file *file;
};

static char *archive_name(const struct file_lookup *lookup)
{
    return memory_format("%s%s", experiment_archive_key(lookup->search->object).text, lookup->role);
}

static void offer(struct file_lookup *lookup, struct elf_file *file)
{
    if (file && lookup->accept(file, lookup->context)) {
        array_push(&lookup->search->found, (struct found_file){file, archive_name(lookup)});
        lookup->file = file;
    } else if (file) {
        elf_file_close(file);
        errno = ESTALE;
    }
}

/* Takes over `path`. A failure leaves its cause in errno. */
static void try_path(struct file_lookup *lookup, char *path)
{
    if (!lookup->file)
        offer(lookup, elf_file_open(AT_FDCWD, path));
    int cause = errno;
    free(path);
    errno = cause;
}

static void try_archive(struct file_lookup *lookup, bool excerpt)
{
    int archive_fd = lookup->search->archive_fd;
    if (lookup->file || archive_fd < 0)
        return;
    char *name = archive_name(lookup);
    char *path = memory_format(EXPERIMENT_BINARIES "/%s%s", name, excerpt ? EXCERPT_SUFFIX : "");
    offer(lookup, (excerpt ? elf_file_open_excerpt : elf_file_open)(archive_fd, path));
    free(path);
    free(name);
}

static void try_build_id(struct file_lookup *lookup, const struct build_id *id, const char *ending)
{
    if (!id->text[0])
        return;
    array_each (folder, &lookup->search->folders->strings)
        try_path(lookup,
                 memory_format("%s/.build-id/%.2s/%s%s", *folder, id->text, id->text + 2, ending));
}

static void try_in_folders(struct file_lookup *lookup, const char *name, const char *ending)
{
    array_each (folder, &lookup->search->folders->strings)
        try_path(lookup, memory_format("%s/%s%s", *folder, name, ending));
}

static void try_fetched(struct file_lookup *lookup)
{
    array_each (path, &lookup->search->fetched->strings)
        try_path(lookup, memory_string(*path));
}

/* With its last slash. */
static int folder_length(const char *path)
{
    return (int)(file_base_name(path) - path);
}

static bool has_code(const struct elf_file *file)
{
    array_each (section, &file->sections)
        if (section->header.sh_flags & SHF_EXECINSTR)
            return section->header.sh_type != SHT_NOBITS;
    return true;
}

static bool is_archived_binary(const struct elf_file *file, void *context)
{
    const struct object_record *object = ((const struct debug_search *)context)->object;
    return !object->build_id[0] || strcmp(object->build_id, file->build_id.text) == 0;
}

static bool is_recorded_binary(const struct elf_file *file, void *context)
{
    const struct object_record *object = ((const struct debug_search *)context)->object;
    if (object->build_id[0])
        return strcmp(object->build_id, file->build_id.text) == 0 && has_code(file);
    const struct timespec *time = &file->status.st_mtim;
    return (!object->size_bytes || object->size_bytes == file->status.st_size) &&
           (!object->modified_ns || (object->modified_ns / NS_PER_SECOND == time->tv_sec &&
                                     object->modified_ns % NS_PER_SECOND == time->tv_nsec));
}

struct elf_file *debug_search_binary(struct debug_search *search)
{
    const struct object_record *object = search->object;
    struct file_lookup lookup = {search, is_archived_binary, search, ""};
    search->build_id = build_id_from_text(object->build_id);
    try_archive(&lookup, false);
    lookup.accept = is_recorded_binary;
    try_path(&lookup, memory_string(object->path));
    search->binary_errno = lookup.file ? 0 : errno;
    /* Elsewhere a name alone proves nothing. */
    if (object->build_id[0] || object->modified_ns) {
        try_build_id(&lookup, &search->build_id, "");
        try_in_folders(&lookup, file_base_name(object->path), "");
        try_in_folders(&lookup, object->path, "");
        try_fetched(&lookup);
    }
    /* An excerpt comes last, since it must be unpacked and has only part of the code. */
    lookup.accept = is_archived_binary;
    try_archive(&lookup, true);
    if (lookup.file)
        search->build_id = lookup.file->build_id;
    return lookup.file;
}

struct debug_file_query {
    struct debug_search *search;
    const char *section; /* that it must have */
    const char *link;    /* the name in .gnu_debuglink, or NULL */
    uint32_t link_checksum;
};

static bool is_debug_file(const struct elf_file *file, void *context)
{
    const struct debug_file_query *query = context;
    struct debug_search *search = query->search;
    if (!elf_file_section(file, query->section))
        return false;
    /* An archived one was checked before it was copied, and an excerpt has another checksum. */
    bool matches = search->build_id.text[0] && file->build_id.text[0]
                       ? strcmp(search->build_id.text, file->build_id.text) == 0
                       : file->folder_fd == search->archive_fd ||
                             (query->link && libdeflate_crc32(0, file->bytes, file->size_bytes) ==
                                                 query->link_checksum);
    if (!matches && !search->stale_debug_path && query->link &&
        strcmp(file_base_name(file->path), query->link) == 0)
        search->stale_debug_path = memory_string(file->path);
    return matches;
}

static void read_debug_link(const struct elf_file *binary, struct debug_file_query *query)
{
    struct cursor link = elf_file_named_contents(binary, ".gnu_debuglink");
    const char *name = cursor_string(&link);
    cursor_bytes(&link, 3 - strlen(name) % 4);
    query->link_checksum = cursor_u32(&link);
    query->link = link.failed ? NULL : name;
}

bool debug_search_is_from_memory(const struct elf_file *binary)
{
    return binary && elf_file_section(binary, EXPERIMENT_COPIED_CODE_SECTION);
}

/* Takes over `folder`. */
static void try_libraries_in(struct file_lookup *lookup, char *folder)
{
    struct folder_names names = {0};
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0) {
        folder_list(fd, &names);
        close(fd);
    }
    size_t tried = 0;
    array_each (name, &names)
        if (strstr(*name, ".so") && tried++ < MAX_SEARCHED_LIBRARIES)
            try_path(lookup, memory_format("%s/%s", folder, *name));
    folder_names_free(&names);
    free(folder);
}

/* A library that was deleted once it was loaded is often a temporary copy of one with another name.
 */
static void try_originals(struct file_lookup *lookup)
{
    const char *path = lookup->search->object->path;
    try_path(lookup, memory_string(path));
    try_libraries_in(lookup, memory_substring(path, (size_t)MAX(folder_length(path), 1) - 1));
    array_each (folder, &lookup->search->folders->strings)
        try_libraries_in(lookup, memory_string(*folder));
}

static void try_debug_places(struct file_lookup *lookup, const struct elf_file *binary,
                             const char *link)
{
    const char *path = lookup->search->object->path;
    try_archive(lookup, false);
    try_build_id(lookup, &lookup->search->build_id, ".debug");
    if (link) {
        try_path(lookup, memory_format("%.*s%s", folder_length(path), path, link));
        try_path(lookup, memory_format("%.*s.debug/%s", folder_length(path), path, link));
        array_each (folder, &lookup->search->folders->strings)
            try_path(lookup, memory_format("%s%.*s%s", *folder, folder_length(path), path, link));
        try_in_folders(lookup, link, "");
    }
    try_path(lookup, memory_format("%s.debug", path));
    try_in_folders(lookup, path, ".debug");
    try_in_folders(lookup, file_base_name(path), ".debug");
    try_in_folders(lookup, file_base_name(path), "");
    try_fetched(lookup);
    if (!lookup->file && debug_search_is_from_memory(binary) && binary->build_id.text[0])
        try_originals(lookup);
    try_archive(lookup, true);
}

struct elf_file *debug_search_debug_file(struct debug_search *search, const struct elf_file *binary)
{
    struct debug_file_query query = {.search = search, .section = ".debug_info"};
    struct file_lookup lookup = {search, is_debug_file, &query, ".debug"};
    if (binary)
        read_debug_link(binary, &query);
    try_debug_places(&lookup, binary, query.link);
    query.section = ".symtab";
    if (!binary || !elf_file_section(binary, query.section))
        try_debug_places(&lookup, binary, query.link);
    return lookup.file;
}

struct elf_file *debug_search_embedded(struct debug_search *search, const struct elf_file *binary)
{
    struct cursor packed = elf_file_named_contents(binary, ".gnu_debugdata");
    size_t size_bytes = 0;
    void *bytes = cursor_left(&packed) ? decompress_xz(packed, &size_bytes) : NULL;
    struct elf_file *file = bytes ? elf_file_adopt(bytes, size_bytes) : NULL;
    if (file)
        array_push(&search->found, (struct found_file){file});
    return file;
}

/* DWARF 5's .debug_sup: in the shared file it has no path, and the same checksum. */
static struct shared_link read_supplement(const struct elf_file *file, bool *is_shared_file)
{
    struct cursor section = elf_file_named_contents(file, ".debug_sup");
    cursor_u16(&section);
    *is_shared_file = cursor_u8(&section);
    const char *path = cursor_string(&section);
    struct cursor checksum = cursor_slice(&section, cursor_varint(&section));
    return (struct shared_link){section.failed ? NULL : path, build_id_from_bytes(checksum)};
}

struct shared_link shared_link_of(const struct elf_file *debug_file)
{
    struct cursor section = elf_file_named_contents(debug_file, ".gnu_debugaltlink");
    const char *path = cursor_string(&section);
    if (!section.failed)
        return (struct shared_link){path, build_id_from_bytes(section)};
    bool is_shared_file;
    struct shared_link link = read_supplement(debug_file, &is_shared_file);
    return is_shared_file ? (struct shared_link){0} : link;
}

static bool is_linked_shared_file(const struct elf_file *file, void *context)
{
    const struct shared_link *link = context;
    bool is_supplement;
    struct shared_link own = read_supplement(file, &is_supplement);
    return strcmp(link->build_id.text, is_supplement ? own.build_id.text : file->build_id.text) ==
           0;
}

struct elf_file *debug_search_shared(struct debug_search *search, const struct elf_file *debug_file)
{
    struct shared_link link = shared_link_of(debug_file);
    if (!link.path || !link.build_id.text[0])
        return NULL;
    struct file_lookup lookup = {search, is_linked_shared_file, &link, ".shared"};
    try_archive(&lookup, false);
    if (link.path[0] == '/') {
        try_path(&lookup, memory_string(link.path));
    } else {
        /* The path is relative to where the debug file really is, not to its build-id link. */
        char *real = realpath(debug_file->path, NULL);
        if (real)
            try_path(&lookup, memory_format("%.*s%s", folder_length(real), real, link.path));
        free(real);
        const char *recorded = search->object->path;
        try_path(&lookup, memory_format("%.*s%s", folder_length(recorded), recorded, link.path));
    }
    try_build_id(&lookup, &link.build_id, ".debug");
    const char *below_debug_folder = strstr(link.path, ".dwz/");
    try_in_folders(&lookup, below_debug_folder ? below_debug_folder : file_base_name(link.path),
                   "");
    try_fetched(&lookup);
    try_archive(&lookup, true);
    return lookup.file;
}

struct elf_file *debug_search_split(struct debug_search *search, const char *path,
                                    bool (*accept)(const struct elf_file *file, void *context),
                                    void *context)
{
    char role[32];
    snprintf(role, sizeof role, ".split-%08x", hash_text(path));
    struct file_lookup lookup = {search, accept, context, role};
    try_archive(&lookup, false);
    const char *recorded = search->object->path;
    try_path(&lookup, memory_string(path));
    /* A build folder that was moved keeps the end of the path. */
    for (const char *tail = path; tail && !lookup.file; tail = strchr(tail, '/')) {
        tail += strspn(tail, "/");
        try_path(&lookup, memory_format("%.*s%s", folder_length(recorded), recorded, tail));
        try_in_folders(&lookup, tail, "");
    }
    try_archive(&lookup, true);
    return lookup.file;
}
