/* How well a binary's addresses can be named, and what the user can do about it. */
#include <errno.h>
#include <fcntl.h>

#include "base/buffer.h"
#include "symbols/binary.h"
#include "symbols/debuginfod_fetch.h"
#include "symbols/distribution.h"
#include "symbols/go_symbols.h"

static bool has_table(const struct elf_file *file, uint32_t type)
{
    return file && elf_file_section_of_type(file, type);
}

static enum symbol_level level_of(const struct binary_files *files)
{
    if (files->dwarf)
        return SYMBOLS_DWARF;
    if (has_table(files->code, SHT_SYMTAB) || has_table(files->debug, SHT_SYMTAB) ||
        has_table(files->embedded, SHT_SYMTAB) || (files->code && go_symbols_present(files->code)))
        return SYMBOLS_NAMES;
    return has_table(files->code, SHT_DYNSYM) ? SYMBOLS_EXPORTED : SYMBOLS_NONE;
}

static bool belongs_to_system(const char *path)
{
    static const char *const folders[] = {"/usr/", "/lib/", "/lib64/", "/bin/", "/sbin/"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (strncmp(path, folders[i], strlen(folders[i])) == 0)
            return strncmp(path, "/usr/local/", strlen("/usr/local/")) != 0;
    return false;
}

static void advise_on_missing_binary(const struct binary *binary, struct buffer *advice)
{
    int cause = binary->search.binary_errno;
    buffer_format(advice, "%s ", binary->object.path);
    if (cause == ESTALE)
        buffer_add_text(advice, "has changed since it was recorded");
    else if (cause == ENOEXEC || cause == EINVAL)
        buffer_add_text(advice, "is not an ELF file");
    else
        buffer_format(advice, "cannot be read (%s)", strerror(cause));
    if (binary->files.debug)
        buffer_add_text(advice, ", so only its debug file is used");
    buffer_add_text(advice, "; put the recorded build");
    if (binary->search.build_id.text[0])
        buffer_format(advice, " (build id %s)", binary->search.build_id.text);
    buffer_add_text(advice, " in a folder named by HOTSPAN_DEBUG_PATH");
    /* With no size, the collector never had the file to copy, as when it was already deleted. */
    if (binary->object.size_bytes)
        buffer_add_text(advice, ", or record again with --archive all");
}

static void advise_on_package(struct binary *binary, struct buffer *advice)
{
    if (!binary->debug_package) {
        char *package = distribution_debug_package(binary->object.path);
        binary->debug_package = string_pool_keep(&binary->pool, package ? package : "");
        free(package);
    }
    if (binary->debug_package[0])
        buffer_format(advice, "install the package %s", binary->debug_package);
    else
        buffer_add_text(advice, "install its debug package (-dbg, -dbgsym or -debuginfo)");
#ifdef HAVE_DEBUGINFOD
    if (debuginfod_is_wanted())
        return;
    char *urls = distribution_debuginfod_urls();
    if (urls)
        buffer_format(advice,
                      ", or download the symbols from %s with --fetch-symbols (M on the screen)",
                      urls);
    else
        buffer_add_text(advice, ", or set DEBUGINFOD_URLS to your distribution's server");
    free(urls);
#endif
}

static void advise_on_missing_dwarf(struct binary *binary, struct buffer *advice)
{
    const char *path = binary->object.path;
    buffer_format(
        advice, "%s %s; ", path,
        binary->status.level == SYMBOLS_NAMES
            ? "has no debug information, so lines and inlined functions are missing"
        : debug_search_is_from_memory(binary->files.code)
            ? "was deleted or replaced, so the functions that it does not export go by address"
            : "is stripped, so the functions that it does not export go by address");
    if (binary->search.stale_debug_path)
        buffer_format(advice, "%s belongs to another build; ", binary->search.stale_debug_path);
    if (debug_search_is_from_memory(binary->files.code) && !belongs_to_system(path))
        buffer_add_text(advice, "name a folder that holds the same build in HOTSPAN_DEBUG_PATH");
    else if (!belongs_to_system(path))
        buffer_add_text(advice, "build it with -g, or name the folder of its debug file in "
                                "HOTSPAN_DEBUG_PATH");
    else
        advise_on_package(binary, advice);
}

static void advise_on_dwarf(const struct binary *binary, struct buffer *advice)
{
    const char *path = binary->object.path;
    const char *shared_path = shared_link_of(binary->files.dwarf).path;
    const struct debug_info *info = binary->debug_info;
    const char *absent = shared_path && !binary->files.shared ? shared_path
                         : info                               ? debug_info_missing_split(info)
                                                              : NULL;
    if (absent)
        buffer_format(advice,
                      "%s keeps part of its debug information in %s, which is missing or belongs "
                      "to another build; name its folder in HOTSPAN_DEBUG_PATH",
                      path, absent);
    else if (info && debug_info_is_damaged(info))
        buffer_format(advice,
                      "the debug information of %s is damaged, so some lines and inlined functions "
                      "are missing; install or build it again",
                      path);
}

static const char *path_in_use(struct binary *binary)
{
    const struct elf_file *file = binary->files.debug ? binary->files.debug : binary->files.code;
    return file ? string_pool_keep(&binary->pool, file->path) : NULL;
}

void binary_assess(struct binary *binary)
{
    binary->status = (struct binary_status){level_of(&binary->files), path_in_use(binary)};
}

const char *binary_advice(struct binary *binary)
{
    struct buffer advice = {0};
    if (!binary->files.code)
        advise_on_missing_binary(binary, &advice);
    else if (binary->files.dwarf)
        advise_on_dwarf(binary, &advice);
    else
        advise_on_missing_dwarf(binary, &advice);
    if (advice.count && binary->fetch_outcome)
        buffer_format(&advice, " (debuginfod: %s)", binary->fetch_outcome);
    const char *kept = advice.count ? string_pool_keep(&binary->pool, buffer_text(&advice)) : NULL;
    buffer_free(&advice);
    return kept;
}
