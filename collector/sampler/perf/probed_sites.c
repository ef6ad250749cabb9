#include "sampler/perf/probed_sites.h"

enum { USUAL_PROBES = 24, DORMANT_MISSES = 20, MAX_MISSES = 100, MAX_LONG_MISSES = 1000 };
/* A site that was taken over from another thread, and never reached, is soon given up. */
enum { UNUSED_MISSES = 10 };

struct probed_site *probed_sites_find(const struct probed_sites *sites, uint64_t address)
{
    array_each (site, sites)
        if (site->address == address)
            return site;
    return NULL;
}

struct probed_site *probed_sites_adopt(struct probed_sites *sites, uint64_t address, int64_t now_ns)
{
    struct probed_site *site = probed_sites_find(sites, address);
    if (site)
        return site;
    if (sites->count < MAX_PROBED_SITES) {
        array_push(sites, (struct probed_site){0});
        site = array_last(sites);
    } else {
        site = array_last(sites);
        array_each (other, sites)
            if (!site_is_fault(other->address) && other->inside_share < site->inside_share)
                site = other;
    }
    *site = (struct probed_site){address, now_ns, address == SITE_MAJOR_FAULT ? 0 : 0.1};
    return site;
}

void probed_sites_count(struct probed_sites *sites, struct probed_site *site, bool inside)
{
    site->probes++;
    site->inside_share += (inside - site->inside_share) / MIN(site->probes + 3, USUAL_PROBES);
    site->misses = inside ? 0 : site->misses + (site->used ? 1 : UNUSED_MISSES);
    if (!site_is_fault(site->address) &&
        site->misses > (site->long_calls ? MAX_LONG_MISSES : MAX_MISSES))
        *site = sites->items[--sites->count];
}

/* The error is least when a site's rate of probes goes with the root of its share. */
const struct probed_site *probed_sites_most_due(const struct probed_sites *sites, int64_t now_ns,
                                                double syscall_scale, double fault_scale)
{
    const struct probed_site *due = NULL;
    double highest = 0;
    array_each (site, sites) {
        double waited_ns = (double)(now_ns - site->probed_to_ns) *
                           (site_is_fault(site->address) ? fault_scale : syscall_scale);
        bool dormant = site->address == SITE_MAJOR_FAULT || site->misses > DORMANT_MISSES;
        double urgency = waited_ns * waited_ns * (site->inside_share + (dormant ? 0.002 : 0.02));
        if (urgency > highest) {
            highest = urgency;
            due = site;
        }
    }
    return due;
}
