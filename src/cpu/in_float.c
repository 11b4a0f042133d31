typedef float real;
#define ARITHMETIC arithmetic_in_float
#include "arithmetic_template.h"
