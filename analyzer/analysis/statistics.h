/* The statistics that tell a difference from noise. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Of a series whose zeros need not be added. A zeroed one is empty. */
struct moments {
    double sum, squares;
};

static inline void moments_add(struct moments *moments, double value)
{
    moments->sum += value;
    moments->squares += value * value;
}

/* Between the values of a series that is `count` long; 0 if that is below 2. */
double moments_variance(struct moments moments, size_t count);

/* An amount measured in each of several stretches of time. Zeros need not be added. */
struct rate_sums {
    struct moments amounts;
    double products; /* of each amount and its stretch's length */
};

static inline void rate_sums_add(struct rate_sums *sums, double amount, double length)
{
    moments_add(&sums->amounts, amount);
    sums->products += amount * length;
}

struct rate {
    double value, variance;
};

/* The ratio of the amounts to the lengths of all the stretches; 0 if they have none. */
struct rate rate_of(struct rate_sums sums, struct moments lengths);

/* The score that chance alone gives to any of so many comparisons, up or down, once in twenty. */
double statistics_critical_score(size_t comparisons);
/* Student's t for a 95% confidence interval. */
double statistics_t95(double degrees_of_freedom);

/* How far a count exceeds what another predicts, in standard deviations, if each is a Poisson count
 * in proportion to its exposure. Unlike the usual formula, it holds for small counts. */
double statistics_rate_score(double count, double exposure, double other_count,
                             double other_exposure);

/* The nearest value that fits; 0 for one that is not a number. */
int64_t statistics_round(double value);
