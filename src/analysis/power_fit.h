/* Fits cost = factor * size^exponent, by least squares on the logarithms. */
#pragma once

#include <stddef.h>

/* A fit that misses some cost by more than this is a poor one. */
#define POOR_FIT_PERCENT 3.0

enum fit_quality {
    FIT_NONE,     /* fewer than two sizes have a cost, so there is no exponent */
    FIT_POOR,     /* it misses a cost by too much, or some size has none */
    FIT_UNTESTED, /* there are two sizes, which any power passes through */
    FIT_GOOD,
};

struct power_fit {
    enum fit_quality quality;
    /* These are NAN with FIT_NONE. */
    double exponent;
    double at_largest;            /* the fitted cost at the largest size */
    double miss;                  /* the worst, in percent */
    double first_step, last_step; /* the exponents between the two smallest and the two largest */
};

/* `sizes` are above 0 and rise. Costs of 0 or less are left out. */
struct power_fit power_fit(const double *sizes, const double *costs, size_t count);

/* "good", "poor", "untested" or "none". */
const char *fit_quality_text(enum fit_quality quality);
