#include "symbols/source_name.h"

#include <ctype.h>
#include <setjmp.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> /* as Fedora and RHEL install it */
#endif

#include "base/buffer.h"

enum {
    MAX_MANGLED_BYTES = 4096, /* the demangler's use of the stack grows with this */
    MAX_NAME_BYTES = 32768,
    MAX_D_TYPE_REFERENCES = 24, /* each can multiply the length of the result */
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
           (symbol[1] == 'Z' || (symbol[1] == 'R' && isupper((unsigned char)symbol[2])) ||
            (symbol[1] == 'D' &&
             (isdigit((unsigned char)symbol[2]) || strcmp(symbol, "_Dmain") == 0)));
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

/* `Q` and a number in base 26, whose last digit is in lower case, stand for the name or the type
 * that begins that far back. Names begin with their length. */
static unsigned count_d_type_references(const char *symbol)
{
    unsigned count = 0;
    for (const char *mark = symbol; (mark = strchr(mark, 'Q')); mark++) {
        size_t distance = 0;
        const char *digit = mark + 1;
        for (; isupper((unsigned char)*digit) && distance < MAX_MANGLED_BYTES; digit++)
            distance = 26 * (distance + (size_t)(*digit - 'A'));
        distance += (size_t)(*digit - 'a');
        count += islower((unsigned char)*digit) && distance <= (size_t)(mark - symbol) &&
                 !isdigit((unsigned char)*(mark - distance));
    }
    return count;
}

/* The parameters are in the last brackets, unless those hold a template's arguments. */
static const char *find_d_parameters(const char *text)
{
    const char *at = strrchr(text, ')');
    if (!at || strchr(at, '.'))
        return NULL;
    for (size_t depth = 0; at > text; at--) {
        depth += *at == ')';
        if (*at == '(' && --depth == 0)
            return at[-1] == '!' ? NULL : at;
    }
    return NULL;
}

static bool demangle_d(struct string_pool *pool, const char *symbol, struct source_name *name)
{
    if (symbol[1] != 'D' || count_d_type_references(symbol) > MAX_D_TYPE_REFERENCES)
        return false;
    char *text = dlang_demangle(symbol, 0);
    bool demangled = text && strlen(text) <= MAX_NAME_BYTES;
    if (demangled) {
        const char *parameters = find_d_parameters(text);
        if (parameters) {
            name->scope = string_pool_keep(pool, parameters);
            text[parameters - text] = '\0';
        }
        name->function = string_pool_keep(pool, text);
    }
    free(text);
    return demangled;
}

/* OCaml writes `camlMODULE__FUNCTION_NUMBER`; since 5.1 a dot or a dollar sign ends the module.
 * `$` and two hexadecimal digits stand for a character of an operator. The number tells namesakes
 * apart, such as the anonymous functions, which are all called `fun`. */
static bool demangle_ocaml(struct string_pool *pool, const char *symbol, struct source_name *name)
{
    if (strncmp(symbol, "caml", 4) != 0 || !isupper((unsigned char)symbol[4]) ||
        (!strstr(symbol, "__") && !strpbrk(symbol, ".$")))
        return false;
    const char *end = strrchr(symbol, '_');
    if (end && end[1] && end[-1] != '_' && !end[1 + strspn(end + 1, "0123456789")])
        name->scope = string_pool_keep(pool, end + 1);
    else
        end = strchr(symbol, '\0');
    struct buffer text = {0};
    bool in_module = true;
    for (const char *at = symbol + 4; at < end; at++) {
        size_t separator = strncmp(at, "__", 2) == 0 ? 2 : *at == '.' || *at == '$';
        if (in_module && separator) {
            buffer_add_byte(&text, '.');
            in_module = isupper((unsigned char)at[separator]);
            at += separator - 1;
        } else if (*at == '$' && strspn(at + 1, "0123456789abcdef") >= 2 && at[1] >= '2') {
            buffer_add_byte(&text, (unsigned)strtoul((char[]){at[1], at[2], '\0'}, NULL, 16));
            at += 2;
        } else {
            buffer_add_byte(&text, (unsigned char)*at);
        }
    }
    name->function = string_pool_keep(pool, buffer_text(&text));
    buffer_free(&text);
    return true;
}

/* Free Pascal writes `UNIT$_$CLASS_$__$$_METHOD$PARAMETER...$$RESULT`, all in capitals, with `P$`
 * before the name of a program. A nested routine has those around it in the class's place. */
static bool demangle_pascal(struct string_pool *pool, const char *symbol, struct source_name *name)
{
    const char *routine = strstr(symbol, "_$$_");
    if (!routine || routine == symbol)
        return false;
    struct buffer text = {0};
    const char *at = symbol + (strncmp(symbol, "P$", 2) == 0 ? 2 : 0);
    while (at < routine) {
        if (strncmp(at, "$_$", 3) != 0 && strncmp(at, "_$_", 3) != 0) {
            buffer_add_byte(&text, (unsigned char)*at++);
        } else if ((at += 3) < routine) {
            buffer_add_byte(&text, '.');
        }
    }
    routine += strlen("_$$_");
    size_t length = routine[0] ? 1 + strcspn(routine + 1, "$") : 0;
    buffer_format(&text, ".%.*s", (int)length, routine);
    name->function = string_pool_keep(pool, buffer_text(&text));
    if (routine[length])
        name->scope = string_pool_keep(pool, routine + length + 1);
    buffer_free(&text);
    return true;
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
                     (demangle_rust(pool, stem, &name) || demangle_cxx(pool, stem, &name) ||
                      demangle_d(pool, stem, &name));
    if (!demangled && !demangle_fortran(pool, stem, &name) && !demangle_ocaml(pool, stem, &name) &&
        !demangle_pascal(pool, stem, &name))
        name.function = string_pool_keep(pool, stem);
    free(stem);
    return name;
}
