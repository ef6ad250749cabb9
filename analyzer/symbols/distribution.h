/* Where this machine's distribution keeps the debug files of its packages. */
#pragma once

/* Each returns text for the caller to free, or NULL if it is not known. */

/* The package that has the debug file for an installed file. Reads dpkg's lists of files. */
char *distribution_debug_package(const char *path);
/* The addresses of its debuginfod servers, or those in HOTSPAN_SYMBOL_SERVER. */
char *distribution_debuginfod_urls(void);
