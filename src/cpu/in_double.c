#include "cpu/cpu.h"

typedef double real;
#define ARITHMETIC arithmetic_in_double
#include "cpu/arithmetic_template.h"
