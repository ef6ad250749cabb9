#include "analysis/call_site.h"

#include <string.h>

static const char *after_prefix(const char *text, const char *const prefixes[])
{
    for (; *prefixes; prefixes++)
        if (strncmp(text, *prefixes, strlen(*prefixes)) == 0)
            return text + strlen(*prefixes);
    return NULL;
}

bool call_site_is_system(const struct profile *profile, uint32_t function)
{
    static const char *const names[] = {
        "libc.so", "libc-2.",   "libpthread", "librt.",   "libm.so", "libm-2.",     "ld-linux",
        "ld-musl", "libstdc++", "libc++",     "libgcc_s", "[vdso]",  "libgfortran", NULL};
    const struct profile_object *object =
        &profile->objects.items[profile->functions.items[function].object];
    return object->record.kind == OBJECT_KERNEL || after_prefix(object->name, names);
}

bool call_site_is_nameless(const struct profile *profile, uint32_t function)
{
    return profile->functions.items[function].name[0] == '[';
}

size_t call_site_of_wait(const struct profile *profile, const struct function_list *path)
{
    size_t place = path->count - 1;
    if (!call_site_is_system(profile, path->items[place]))
        return place;
    while (place > 0 && call_site_is_system(profile, path->items[place - 1]))
        place--;
    return place;
}

uint32_t call_site_caller(const struct profile *profile, const struct function_list *path,
                          size_t place)
{
    for (size_t above = place; above-- > 0;) {
        uint32_t function = path->items[above];
        if (function != path->items[place] && !call_site_is_system(profile, function) &&
            !call_site_is_nameless(profile, function))
            return function;
    }
    return NO_ID;
}

void call_site_add_name(struct buffer *out, const struct profile *profile, uint32_t function)
{
    static const char *const prefixes[] = {"__GI___libc_", "__GI___", "__GI_", "__libc_",
                                           "___",          "__",      NULL};
    const char *name = function_name(profile, function);
    const char *public_name = after_prefix(name, prefixes);
    if (call_site_is_nameless(profile, function))
        buffer_add_text(out, name);
    else if (public_name && *public_name && call_site_is_system(profile, function))
        function_add_bare_name(out, public_name);
    else
        function_add_bare_name(out, name);
}
