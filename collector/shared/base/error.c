#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

static PRINTF_LIKE(4, 0) void fill(struct error *error, enum error_kind kind, int code,
                                   const char *format, va_list arguments)
{
    error->kind = kind;
    error->system_code = code;
    vsnprintf(error->message, sizeof error->message, format, arguments);
}

bool error_set(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fill(error, ERROR_FAILED, 0, format, arguments);
    va_end(arguments);
    return false;
}

bool error_malformed(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fill(error, ERROR_MALFORMED, 0, format, arguments);
    va_end(arguments);
    return false;
}

bool error_system(struct error *error, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fill(error, ERROR_FAILED, code, format, arguments);
    va_end(arguments);
    return error_append(error, ": %s", strerror(code));
}

bool error_context(struct error *error, const char *format, ...)
{
    struct error inner = *error;
    va_list arguments;
    va_start(arguments, format);
    fill(error, inner.kind, inner.system_code, format, arguments);
    va_end(arguments);
    return error_append(error, ": %s", inner.message);
}

bool error_append(struct error *error, const char *format, ...)
{
    size_t used = strlen(error->message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message + used, sizeof error->message - used, format, arguments);
    va_end(arguments);
    return false;
}

int error_report(const struct error *error, const char *program)
{
    text_notice(program, "%s", error->message);
    return error->kind == ERROR_MALFORMED ? ERROR_MALFORMED : ERROR_FAILED;
}
