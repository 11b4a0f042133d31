#include "solvers/amica/histogram.h"

void histogram_from_counts(const uint64_t *counts, struct histogram *histogram) {
    uint64_t total = 0;
    for (int node = 0; node < GRID_NODES; node++)
        total += counts[node];
    double each = 1 / (double)total;
    for (int node = 0; node < GRID_NODES; node++)
        histogram->shares[node] = (float)((double)(int64_t)counts[node] * each);

    /* A neighbour's part may have been rounded to nothing, so one more node counts at each end. */
    int first = 1, last = GRID_NODES - 1;
    while (first < last && counts[first] == 0 && counts[first + 1] == 0)
        first++;
    while (last > first && counts[last] == 0 && counts[last - 1] == 0)
        last--;
    histogram->first = first;
    histogram->end = last + 1;
}

double histogram_quantile(const struct histogram *histogram, double share) {
    int node = histogram->first;
    double below = histogram->shares[node];
    while (below < share && node + 1 < histogram->end)
        below += histogram->shares[++node];
    return grid_node(node);
}

static double moment(const struct histogram *histogram, double centre, int power) {
    double sum = 0;
    for (int node = histogram->first; node < histogram->end; node++) {
        double term = histogram->shares[node];
        for (int k = 0; k < power; k++)
            term *= grid_node(node) - centre;
        sum += term;
    }
    return sum;
}

double histogram_kurtosis(const struct histogram *histogram) {
    double mean = moment(histogram, 0, 1), variance = moment(histogram, mean, 2);
    return moment(histogram, mean, 4) / (variance * variance) - 3;
}

/* A node's share is spread evenly to halfway to its neighbours. */
void histogram_rebin(const struct histogram *histogram, double low, double high, int bins,
                     double *heights) {
    double width = (high - low) / bins;
    for (int bin = 0; bin < bins; bin++)
        heights[bin] = 0;
    for (int node = 2; node + 1 < GRID_NODES; node++) {
        double from = ((grid_node(node - 1) + grid_node(node)) / 2 - low) / width;
        double to = ((grid_node(node) + grid_node(node + 1)) / 2 - low) / width;
        for (int bin = (int)fmin(fmax(from, 0), bins); bin < bins && bin < to; bin++)
            heights[bin] += histogram->shares[node] / width *
                            (fmin(to, bin + 1) - fmax(from, bin)) / (to - from);
    }
}
