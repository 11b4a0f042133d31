typedef float real;
#define ARITHMETIC arithmetic_in_float
#include "cpu/arithmetic_template.h"
