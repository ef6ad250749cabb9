#include "analysis/statistics.h"

#include <math.h>

double moments_variance(struct moments moments, size_t count)
{
    double length = (double)count;
    if (count < 2)
        return 0;
    return fmax(0, (moments.squares - moments.sum * moments.sum / length) / (length - 1));
}

struct rate rate_of(struct rate_sums sums, struct moments lengths)
{
    if (!(lengths.sum > 0))
        return (struct rate){0};
    double value = sums.amounts.sum / lengths.sum;
    double residue =
        sums.amounts.squares - 2 * value * sums.products + value * value * lengths.squares;
    return (struct rate){value, fmax(0, residue) / (lengths.sum * lengths.sum)};
}

/* Bonferroni's correction, by bisection of the normal distribution's two tails. */
double statistics_critical_score(size_t comparisons)
{
    double chance = 0.05 / fmax(1, (double)comparisons), low = 0, high = 10;
    while (high - low > 1e-9) {
        double middle = (low + high) / 2;
        *(erfc(middle / M_SQRT2) > chance ? &low : &high) = middle;
    }
    return high;
}

double statistics_t95(double degrees_of_freedom)
{
    static const double few[] = {12.706, 4.303, 3.182, 2.776, 2.571};
    if (!(degrees_of_freedom >= 2))
        return few[0];
    if (degrees_of_freedom < 6)
        return few[(int)degrees_of_freedom - 1];
    double inverse = 1 / degrees_of_freedom; /* Fisher's expansion */
    return 1.959964 + inverse * (2.372272 + inverse * (2.822499 + inverse * 2.555850));
}

static double surprise(double count, double expected)
{
    return count > 0 ? count * log(count / expected) : 0;
}

/* The signed root of the likelihood ratio, given the sum of the two counts. */
double statistics_rate_score(double count, double exposure, double other_count,
                             double other_exposure)
{
    double rate = (count + other_count) / (exposure + other_exposure);
    if (!(rate > 0 && exposure > 0 && other_exposure > 0))
        return 0;
    double ratio = surprise(count, rate * exposure) + surprise(other_count, rate * other_exposure);
    return copysign(sqrt(fmax(0, 2 * ratio)), count - rate * exposure);
}

int64_t statistics_round(double value)
{
    if (isnan(value))
        return 0;
    return llround(fmax(-0x1p62, fmin(0x1p62, value)));
}
