/* vector_exp and vector_log against the C library's, in every set that this processor runs. */
#include "base/vectors.h"

#include <float.h>
#include <stdio.h>

enum { COUNT = 200000 };

static double inputs[COUNT], outputs[COUNT];

enum function { EXP, EXP_FLOAT, LOG, LOG_FLOAT };

static WIDEST_VECTORS(void, evaluate, (enum function function, int count), (function, count)) {
#pragma omp simd
    for (int i = 0; i < count; i++) {
        double x = inputs[i];
        outputs[i] = function == EXP         ? vector_exp(x)
                     : function == EXP_FLOAT ? vector_exp((float)x)
                     : function == LOG       ? vector_log(x)
                                             : vector_log((float)x);
    }
}

/* Over exponents from -reach to reach, which for log are those of its argument. */
static bool is_accurate(enum function function, double reach) {
    bool is_float = function == EXP_FLOAT || function == LOG_FLOAT, is_log = function >= LOG;
    for (int i = 0; i < COUNT; i++) {
        double x = reach * (2 * (i + 0.5) / COUNT - 1);
        x = is_log ? exp(x) : x;
        inputs[i] = is_float ? (float)x : x;
    }
    evaluate(function, COUNT);
    for (int i = 0; i < COUNT; i++) {
        long double exact = is_log ? logl(inputs[i]) : expl(inputs[i]);
        if (!(fabsl(outputs[i] - exact) <=
              2 * (is_float ? FLT_EPSILON : DBL_EPSILON) * fabsl(exact))) {
            printf("set %d, function %d of %a gives %a\n", vector_set, function, inputs[i],
                   outputs[i]);
            return false;
        }
    }
    return true;
}

static bool gives(enum function function, double input, double expected) {
    enum { PAST_ONE_VECTOR = 19 };
    for (int i = 0; i < PAST_ONE_VECTOR; i++)
        inputs[i] = input;
    evaluate(function, PAST_ONE_VECTOR);
    for (int i = 0; i < PAST_ONE_VECTOR; i++)
        if (isnan(expected) ? !isnan(outputs[i]) : outputs[i] != expected) {
            printf("set %d, function %d of %g gives %g\n", vector_set, function, input, outputs[i]);
            return false;
        }
    return true;
}

int main(void) {
    bool right = true;
    for (int set = (int)vector_set; set >= VECTORS_BASELINE; set--) {
        vector_set = (enum vector_set)set;
        for (enum function f = EXP; f <= LOG_FLOAT; f++)
            right &= is_accurate(f, 1e-3) && is_accurate(f, 2) &&
                     is_accurate(f, f == EXP || f == LOG ? 708 : 87) && gives(f, NAN, NAN);
        for (enum function f = EXP; f <= EXP_FLOAT; f++)
            right &= gives(f, 0, 1) && gives(f, -1e30, 0) && gives(f, -INFINITY, 0) &&
                     gives(f, 1e30, INFINITY) && gives(f, INFINITY, INFINITY);
        for (enum function f = LOG; f <= LOG_FLOAT; f++)
            right &= gives(f, 1, 0) && gives(f, INFINITY, NAN);
    }
    return !right;
}
