/* A density's loss and derivatives on a histogram. The host spends most of its time here, so it
 * works on blocks of nodes, in float32. */
#include "solvers/amica/density.h"

#include "base/vectors.h"

#include <string.h>

enum { BLOCK = 128 };

#define FOR_EACH_NODE _Pragma("omp simd") for (int k = 0; k < BLOCK; k++)

struct term {
    float alpha, mu, beta, rho;
    float log_height, log_height_by_rho;
};

/* With y = beta (u - mu): y^2, ln |y|, |y|^rho, and the term's height over the largest term's. */
struct term_values {
    float squares[BLOCK], log_sizes[BLOCK], powers[BLOCK], heights[BLOCK];
};

struct block {
    float values[BLOCK], blurs[BLOCK], shares[BLOCK], losses[BLOCK], total_heights[BLOCK];
    struct term_values terms[MOST_TERMS];
    float scores[MOST_PARAMETERS][BLOCK];
};

/* The recurrence, then the asymptotic series; good to 1e-9 from 1 on. */
static double digamma(double x) {
    double sum = 0;
    for (int k = 0; k < 6; k++)
        sum -= 1 / (x + k);
    double y = x + 6, r = 1 / (y * y);
    return sum + log(y) - 0.5 / y - r * (1.0 / 12 - r * (1.0 / 120 - r / 252));
}

struct log_term density_log_term(const double *parameters) {
    double area = 2 * tgamma(1 + 1 / parameters[RHO]);
    return (struct log_term){parameters[LOG_ALPHA] + parameters[LOG_BETA] - log(area),
                             parameters[MU], exp(parameters[LOG_BETA]), parameters[RHO]};
}

static struct term expand_term(const double *parameters) {
    struct log_term term = density_log_term(parameters);
    return (struct term){
        .alpha = (float)exp(parameters[LOG_ALPHA]),
        .mu = (float)term.mu,
        .beta = (float)term.beta,
        .rho = (float)term.rho,
        .log_height = (float)term.log_height,
        .log_height_by_rho = (float)(digamma(1 + 1 / term.rho) / (term.rho * term.rho)),
    };
}

/* A node stands for the values around it, so a squared distance from it gains the squared spacing.
 * That rounds the cusp at rho = 1, and keeps a term from shrinking onto one node. */
static WIDEST_VECTORS(void, load_block,
                      (const struct fit_target *target, int first, int count, struct block *block),
                      (target, first, count, block)) {
    float smoothing = (float)target->smoothing;
    memset(block->shares, 0, sizeof block->shares);
    memcpy(block->shares, target->histogram->shares + first, (size_t)count * sizeof(float));
    FOR_EACH_NODE {
        float value = grid_node(first + (k < count ? k : 0)), distance = 2 + fabsf(value);
        float spacing = distance * distance / (2 * GRID_SIDE);
        block->values[k] = value;
        block->blurs[k] = spacing * spacing + smoothing * smoothing;
    }
}

/* Each exp or log has a loop to itself, as its constants fill the registers. */
static WIDEST_VECTORS(void, find_losses, (const struct term *terms, int count, struct block *block),
                      (terms, count, block)) {
    float least[BLOCK];
    FOR_EACH_NODE {
        least[k] = INFINITY;
        block->total_heights[k] = 0;
    }
    for (int j = 0; j < count; j++) {
        struct term term = terms[j];
        struct term_values *y = &block->terms[j];
        FOR_EACH_NODE {
            float distance = block->values[k] - term.mu;
            y->squares[k] = term.beta * term.beta * (distance * distance + block->blurs[k]);
        }
        FOR_EACH_NODE {
            y->log_sizes[k] = vector_log(y->squares[k]) / 2;
        }
        FOR_EACH_NODE {
            y->powers[k] = vector_exp(term.rho * y->log_sizes[k]);
        }
        FOR_EACH_NODE {
            float loss = y->heights[k] = y->powers[k] - term.log_height;
            least[k] = loss < least[k] ? loss : least[k];
        }
    }
    for (struct term_values *y = block->terms; y < block->terms + count; y++) {
        FOR_EACH_NODE { /* the floor avoids underflow, which is slow */
            float exponent = least[k] - y->heights[k];
            y->heights[k] = exponent > -60 ? exponent : -60;
        }
        FOR_EACH_NODE {
            y->heights[k] = vector_exp(y->heights[k]);
        }
        FOR_EACH_NODE {
            y->heights[k] = y->heights[k] > 1e-10F ? y->heights[k] : 0;
            block->total_heights[k] += y->heights[k];
        }
    }
    FOR_EACH_NODE {
        block->losses[k] = least[k] - vector_log(block->total_heights[k]);
    }
}

static WIDEST_VECTORS(void, find_scores, (const struct term *terms, int count, struct block *block),
                      (terms, count, block)) {
    for (int j = 0; j < count; j++) {
        struct term term = terms[j];
        const struct term_values *y = &block->terms[j];
        float(*scores)[BLOCK] = &block->scores[(size_t)j * TERM_PARAMETERS];
        FOR_EACH_NODE {
            float z = y->heights[k] / block->total_heights[k], pull = term.rho * y->powers[k];
            scores[LOG_ALPHA][k] = z - term.alpha;
            scores[MU][k] = z * pull * term.beta * (block->values[k] - term.mu) / y->squares[k];
            scores[LOG_BETA][k] = z * (1 - pull);
            scores[RHO][k] = z * (term.log_height_by_rho - y->powers[k] * y->log_sizes[k]);
        }
    }
}

/* A row takes a whole term's columns at once, so that four sums hide each other's latency. */
static WIDEST_VECTORS(void, add_derivatives,
                      (const struct block *block, int parameters, struct density_derivatives *sums),
                      (block, parameters, sums)) {
    for (int p = 0; p < parameters; p++) {
        float weighted[BLOCK], sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int k = 0; k < BLOCK; k++) {
            weighted[k] = block->shares[k] * block->scores[p][k];
            sum += weighted[k];
        }
        sums->gradient[p] += sum;
        for (int q = 0; q <= p; q += TERM_PARAMETERS) {
            float alpha = 0, mu = 0, beta = 0, rho = 0;
#pragma omp simd reduction(+ : alpha, mu, beta, rho)
            for (int k = 0; k < BLOCK; k++) {
                alpha += weighted[k] * block->scores[q + LOG_ALPHA][k];
                mu += weighted[k] * block->scores[q + MU][k];
                beta += weighted[k] * block->scores[q + LOG_BETA][k];
                rho += weighted[k] * block->scores[q + RHO][k];
            }
            sums->information[p][q + LOG_ALPHA] += alpha;
            sums->information[p][q + MU] += mu;
            sums->information[p][q + LOG_BETA] += beta;
            sums->information[p][q + RHO] += rho;
        }
    }
}

static WIDEST_VECTORS(double, sum_losses, (const struct block *block), (block)) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int k = 0; k < BLOCK; k++)
        sum += (double)block->shares[k] * block->losses[k];
    return sum;
}

void density_evaluate(const struct source_density *density, const struct fit_target *target,
                      struct loss_table *loss, struct density_derivatives *derivatives) {
    const struct histogram *histogram = target->histogram;
    struct term terms[MOST_TERMS];
    struct block block;
    for (int j = 0; j < target->terms; j++)
        terms[j] = expand_term(density->terms[j]);
    if (derivatives)
        memset(derivatives, 0, sizeof *derivatives);
    loss->mean = 0;
    for (int first = histogram->first; first < histogram->end; first += BLOCK) {
        int count = histogram->end - first < BLOCK ? histogram->end - first : BLOCK;
        load_block(target, first, count, &block);
        find_losses(terms, target->terms, &block);
        memcpy(loss->at + first, block.losses, (size_t)count * sizeof(float));
        loss->mean += sum_losses(&block);
        if (derivatives) {
            find_scores(terms, target->terms, &block);
            add_derivatives(&block, target->terms * TERM_PARAMETERS, derivatives);
        }
    }
}
