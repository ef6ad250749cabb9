#include "profile/recorded_names.h"

#include <ctype.h>
#include <string.h>

#include "profile/name_match.h"

struct name_parts {
    const char *function, *file;
    int function_bytes, file_bytes;
    uint32_t first_line, line;
};

/* Where `:DIGITS` begins, if the text from `start` to `end` ends so. */
static const char *number_before(const char *start, const char *end)
{
    const char *colon = end;
    while (colon > start && isdigit((unsigned char)colon[-1]))
        colon--;
    return colon < end && colon > start && colon[-1] == ':' ? colon - 1 : NULL;
}

/* `JS:*total /srv/cart.js:12:8`, where the mark tells the compiler's tier. Older versions have
 * other words before the colon and no column. */
static bool split_v8(const char *name, struct name_parts *parts)
{
    const char *function = name_after_prefix(
        name,
        ANY_OF("JS:", "LazyCompile:", "InterpretedFunction:", "Function:", "Script:", "Eval:"));
    if (!function)
        return false;
    function += strspn(function, "*~^+'");
    bool accessor = (strncmp(function, "get ", 4) == 0 || strncmp(function, "set ", 4) == 0) &&
                    function[4] != '/' && strchr(function + 4, ' ');
    const char *space = strchr(function + 4 * accessor, ' ');
    const char *line = space ? number_before(space, space + strlen(space)) : NULL;
    if (!line)
        return false;
    if (number_before(space, line))
        line = number_before(space, line);
    const char *file = space + 1 + (strncmp(space + 1, "file://", 7) == 0 ? 7 : 0);
    uint32_t number = (uint32_t)strtoul(line + 1, NULL, 10);
    *parts = (struct name_parts){function, file,  (int)(space - function), (int)MAX(line - file, 0),
                                 number,   number};
    return true;
}

struct symbol_frame recorded_name_of(const struct profile_location *location,
                                     struct buffer *scratch)
{
    const char *name = location->name;
    struct name_parts parts;
    if (name && location->file)
        parts = (struct name_parts){name,
                                    location->file,
                                    (int)strlen(name),
                                    (int)strlen(location->file),
                                    (uint32_t)location->address,
                                    location->line};
    else if (!name || !split_v8(name, &parts))
        return (struct symbol_frame){.function = name};
    scratch->count = 0;
    buffer_format(scratch, "%.*s%c%.*s%c%.*s:%u", parts.function_bytes, parts.function, 0,
                  parts.file_bytes, parts.file, 0, parts.file_bytes, parts.file, parts.first_line);
    const char *function = buffer_text(scratch), *file = function + parts.function_bytes + 1;
    bool placed = parts.file_bytes;
    return (struct symbol_frame){
        .function = *function ? function : "(anonymous)",
        .scope = placed && parts.first_line ? file + parts.file_bytes + 1 : NULL,
        .file = placed && parts.line ? file : NULL,
        .line = placed ? parts.line : 0,
        .defined_in = placed ? file : NULL,
        .defined_at = parts.first_line,
    };
}
