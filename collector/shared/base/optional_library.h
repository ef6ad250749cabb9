/* A library that is loaded on first use, because it is large and seldom needed. The static
 * programs of the archive can load nothing, and have it linked in. */
#pragma once

#ifdef HOTSPAN_STATIC
#define optional_library_open(soname) ((void *)(soname))
#define optional_library_function(library, name) ((void)(library), name)
#define optional_library_error() ""
#else
#include <dlfcn.h>
/* NULL if it cannot be loaded. It stays loaded. */
#define optional_library_open(soname) dlopen(soname, RTLD_LAZY | RTLD_LOCAL)
/* The function that is declared as `name`, or NULL. */
#define optional_library_function(library, name) ((typeof(name) *)dlsym(library, #name))
#define optional_library_error() dlerror()
#endif
