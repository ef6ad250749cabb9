#include "symbols/distribution.h"

#include <fcntl.h>
#include <glob.h>
#include <string.h>

#include "base/file.h"

enum { MAX_FILE_BYTES = 16 << 20 };

/* So that every line has a newline before it. */
static char *read_lines(const char *path, struct buffer *text)
{
    text->count = 0;
    buffer_add_byte(text, '\n');
    file_read(AT_FDCWD, path, MAX_FILE_BYTES, text);
    return buffer_text(text);
}

static char *debug_package_of_list(const char *list_path)
{
    const char *name = file_base_name(list_path);
    int length = (int)MIN(strcspn(name, ":"), strlen(name) - strlen(".list"));
    if (strncmp(name, "libc6:", strlen("libc6:")) == 0)
        return memory_string("libc6-dbg");
    if (strncmp(name, "python3.", strlen("python3.")) == 0)
        return memory_format("%.*s-dbg", (int)strcspn(name, "-:"), name);
    return memory_format("%.*s-dbgsym", length, name);
}

char *distribution_debug_package(const char *path)
{
    /* Packages may still list /bin and /lib, which are now links into /usr. */
    const char *unmerged = strncmp(path, "/usr/", 5) == 0 ? path + 4 : path;
    char *line = memory_format("\n%s\n", path), *old_line = memory_format("\n%s\n", unmerged);
    char *package = NULL;
    struct buffer text = {0};
    glob_t lists = {0};
    glob("/var/lib/dpkg/info/*.list", GLOB_NOSORT, NULL, &lists);
    for (size_t i = 0; i < lists.gl_pathc && !package; i++)
        if (strstr(read_lines(lists.gl_pathv[i], &text), line) || strstr(text.items, old_line))
            package = debug_package_of_list(lists.gl_pathv[i]);
    globfree(&lists);
    buffer_free(&text);
    free(line);
    free(old_line);
    return package;
}

char *distribution_debuginfod_urls(void)
{
    static const struct {
        const char *id, *url;
    } servers[] = {
        {"debian", "https://debuginfod.debian.net"},
        {"ubuntu", "https://debuginfod.ubuntu.com"},
        {"fedora", "https://debuginfod.fedoraproject.org"},
        {"centos", "https://debuginfod.centos.org"},
        {"arch", "https://debuginfod.archlinux.org"},
        {"opensuse", "https://debuginfod.opensuse.org"},
    };
    const char *setting = getenv("HOTSPAN_SYMBOL_SERVER");
    if (setting && setting[0])
        return memory_string(setting);
    struct buffer text = {0};
    const char *id = strstr(read_lines("/etc/os-release", &text), "\nID=");
    id = id ? id + strspn(id, "\nID=\"") : "";
    char *urls = NULL;
    for (size_t i = 0; i < COUNT_OF(servers) && !urls; i++)
        if (strncmp(id, servers[i].id, strlen(servers[i].id)) == 0)
            urls = memory_string(servers[i].url);
    buffer_free(&text);
    return urls;
}
