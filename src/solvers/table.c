#include "solvers/amica/amica.h"
#include "solvers/infomax/infomax.h"
#include "solvers/picard/picard.h"

#include <string.h>

static const struct solver *const solvers[] = {&infomax_solver, &picard_solver, &amica_solver};
enum { SOLVER_COUNT = sizeof solvers / sizeof(struct solver *) };

const struct solver *solver_at(int64_t index) {
    return index < SOLVER_COUNT ? solvers[index] : NULL;
}

static bool lists(const struct solver *solver, const char *option) {
    for (const char *const *name = solver->options; *name; name++)
        if (strcmp(*name, option) == 0)
            return true;
    return false;
}

int64_t solver_index(const struct solver *solver) {
    int64_t index = 0;
    while (index < SOLVER_COUNT && solvers[index] != solver)
        index++;
    return index;
}

bool solver_heeds(const struct solver *solver, const char *option) {
    for (int row = 0; row < SOLVER_COUNT; row++)
        if (lists(solvers[row], option))
            return lists(solver, option);
    return true;
}
