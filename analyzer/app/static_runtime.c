/* What the archive's static `hotspan` would otherwise take from the system: the UTF-8 locale,
 * descriptions of terminals, and name services.
 *
 * The linker sends every call of getenv and setlocale here, also those in the C library, ncurses
 * and readline. So they find the archive's files, while the environment, which a recorded command
 * inherits, stays as the user set it. */
#include <locale.h>
#include <nss.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/program.h"

char *__real_getenv(const char *name);
char *__wrap_getenv(const char *name);
char *__real_setlocale(int category, const char *name);
char *__wrap_setlocale(int category, const char *name);

static char *locale_folder, *terminfo_folders;

__attribute__((constructor)) static void find_bundled_files(void)
{
    const char *users = __real_getenv("TERMINFO_DIRS");
    char *share = program_share_folder();
    terminfo_folders =
        memory_format("%s:/etc/terminfo:/lib/terminfo:/usr/share/terminfo:%s/hotspan/terminfo",
                      users ? users : "", share);
    locale_folder = memory_format("%s/hotspan/locale", share);
    free(share);
    /* Any other service is a shared library, built for another C library than ours. */
    __nss_configure_lookup("passwd", "files");
}

char *__wrap_getenv(const char *name)
{
    return strcmp(name, "LOCPATH") == 0         ? locale_folder
           : strcmp(name, "TERMINFO_DIRS") == 0 ? terminfo_folders
                                                : __real_getenv(name);
}

/* Only the character set matters to hotspan, so one locale stands for all that use UTF-8. */
char *__wrap_setlocale(int category, const char *name)
{
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG", NULL};
    if (!name)
        return __real_setlocale(category, NULL);
    for (const char *const *variable = variables; *variable && !(name && *name); variable++)
        name = __real_getenv(*variable);
    bool utf8 =
        category == LC_CTYPE && name && (strcasestr(name, "UTF-8") || strcasestr(name, "utf8"));
    return __real_setlocale(category, utf8 ? "C.utf8" : "C");
}
