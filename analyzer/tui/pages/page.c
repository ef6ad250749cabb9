#include "tui/pages/page.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"

enum { REST_FACTOR = 20 };

struct page *page_create(const struct page_kind *kind, size_t bytes, uint64_t situation)
{
    assert(kind->draw && bytes >= sizeof(struct page));
    struct page *page = memory_zeroed(1, bytes);
    *page = (struct page){
        .kind = kind, .situation = situation, .title = memory_string(""), .state = PAGE_STALE};
    return page;
}

int64_t page_next_build_ns(int64_t began_cpu_ns)
{
    return clock_monotonic_ns() +
           REST_FACTOR * (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_cpu_ns);
}

void page_destroy(struct page *page)
{
    if (!page)
        return;
    if (page->kind->release)
        page->kind->release(page);
    free(page->title);
    free(page);
}

void page_set_title(struct page *page, const char *format, ...)
{
    char title[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(title, sizeof title, format, arguments);
    va_end(arguments);
    free(page->title);
    page->title = memory_string(title);
}
