#include "symbols/source_name.h"

#include <ctype.h>
#include <setjmp.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "base/buffer.h"

enum {
    MAX_MANGLED_BYTES = 4096, /* the demangler's use of the stack grows with this */
    MAX_NAME_BYTES = 32768,
};

static bool ends_with(const char *text, size_t length, const char *ending)
{
    size_t ending_length = strlen(ending);
    return length > ending_length &&
           memcmp(text + length - ending_length, ending, ending_length) == 0;
}

static size_t without_one_ending(const char *symbol, size_t length)
{
    static const char *const plain[] = {".cold", ".localalias", ".abi0"};
    static const char *const numbered[] = {
        ".cold.", ".isra.",   ".constprop.", ".part.",       ".lto_priv.",
        ".llvm.", ".__uniq.", ".__part.",    ".localalias.", ".specialized."};
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        if (ends_with(symbol, length, plain[i]))
            return length - strlen(plain[i]);
    size_t digits_at = length;
    while (digits_at && isdigit((unsigned char)symbol[digits_at - 1]))
        digits_at--;
    for (size_t i = 0; digits_at < length && i < COUNT_OF(numbered); i++)
        if (ends_with(symbol, digits_at, numbered[i]))
            return digits_at - strlen(numbered[i]);
    return length;
}

size_t source_name_stem_length(const char *symbol)
{
    size_t length = strnlen(symbol, MAX_NAME_BYTES);
    const char *version = memchr(symbol, '@', length);
    if (version && version != symbol)
        length = (size_t)(version - symbol);
    for (size_t shorter; (shorter = without_one_ending(symbol, length)) < length;)
        length = shorter;
    return length;
}

bool source_name_is_mangled(const char *symbol)
{
    return symbol[0] == '_' &&
           (symbol[1] == 'Z' || (symbol[1] == 'R' && isupper((unsigned char)symbol[2])));
}

struct demangling {
    struct buffer *out;
    jmp_buf too_long;
};

/* Back references let a short symbol stand for gigabytes, and the demanglers offer no way to stop
 * them but this. Their callback forms keep their state on the stack. */
static void add_piece(const char *piece, size_t length, void *context)
{
    struct demangling *demangling = context;
    if (demangling->out->count + length > MAX_NAME_BYTES)
        longjmp(demangling->too_long, 1);
    buffer_add(demangling->out, piece, length);
}

typedef int demangler(const char *symbol, int options, demangle_callbackref add, void *context);

static bool demangle(demangler *run, const char *symbol, int options, struct buffer *out)
{
    struct demangling demangling = {.out = out};
    out->count = 0;
    if (setjmp(demangling.too_long))
        return false;
    return run(symbol, options, add_piece, &demangling) && out->count;
}

static void drop_abi_tags(char *name)
{
    for (char *tag = name, *end; (tag = strstr(tag, "[abi:")) && (end = strchr(tag, ']'));)
        memmove(tag, end + 1, strlen(end + 1) + 1);
}

static bool demangle_cxx(struct string_pool *pool, const char *symbol, struct source_name *name)
{
    /* libiberty's own limit refuses symbols of a length that templates do reach. */
    const int options = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT;
    struct buffer bare = {0}, full = {0};
    bool demangled = demangle(cplus_demangle_v3_callback, symbol, options, &bare);
    if (demangled) {
        char *function = buffer_text(&bare);
        if (demangle(cplus_demangle_v3_callback, symbol, options | DMGL_PARAMS | DMGL_RET_DROP,
                     &full) &&
            full.count > bare.count && memcmp(full.items, function, bare.count) == 0)
            name->scope = string_pool_keep(pool, buffer_text(&full) + bare.count);
        drop_abi_tags(function);
        name->function = string_pool_keep(pool, function);
    }
    buffer_free(&bare);
    buffer_free(&full);
    return demangled;
}

static bool demangle_rust(struct string_pool *pool, const char *symbol, struct source_name *name)
{
    struct buffer text = {0};
    bool demangled = demangle(rust_demangle_callback, symbol, 0, &text);
    if (demangled)
        name->function = string_pool_keep(pool, buffer_text(&text));
    buffer_free(&text);
    return demangled;
}

/* gfortran writes `__MODULE_MOD_PROCEDURE`, with both names in lower case. */
static bool demangle_fortran(struct string_pool *pool, const char *symbol, struct source_name *name)
{
    const char *marker = strstr(symbol, "_MOD_");
    if (!marker || strncmp(symbol, "__", 2) != 0 || !islower((unsigned char)symbol[2]))
        return false;
    char *text =
        memory_format("%.*s::%s", (int)(marker - symbol - 2), symbol + 2, marker + strlen("_MOD_"));
    name->function = string_pool_keep(pool, text);
    free(text);
    return true;
}

struct source_name source_name_of_symbol(struct string_pool *pool, const char *symbol)
{
    struct source_name name = {0};
    size_t length = source_name_stem_length(symbol);
    char *stem = memory_substring(symbol, length);
    /* Rust's older scheme is valid C++ too, so it goes first. */
    bool demangled = source_name_is_mangled(stem) && length <= MAX_MANGLED_BYTES &&
                     (demangle_rust(pool, stem, &name) || demangle_cxx(pool, stem, &name));
    if (!demangled && !demangle_fortran(pool, stem, &name))
        name.function = string_pool_keep(pool, stem);
    free(stem);
    return name;
}
