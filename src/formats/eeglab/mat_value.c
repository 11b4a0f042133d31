#include "formats/eeglab/mat_value.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

double mat_count(const matvar_t *variable) {
    if (!variable || variable->rank < 1 || !variable->dims)
        return 0;
    double count = 1;
    for (int d = 0; d < variable->rank; d++)
        count *= (double)variable->dims[d];
    return count;
}

bool mat_is_struct(const matvar_t *variable) {
    return variable && variable->class_type == MAT_C_STRUCT && variable->data &&
           mat_count(variable) > 0;
}

matvar_t *mat_member(matvar_t *parent, const char *name, int64_t index) {
    return mat_is_struct(parent) ? Mat_VarGetStructFieldByName(parent, name, (size_t)index) : NULL;
}

bool mat_is_real(const matvar_t *variable) {
    return variable && !variable->isComplex && variable->class_type >= MAT_C_DOUBLE &&
           variable->class_type <= MAT_C_UINT64;
}

double mat_element(const matvar_t *variable, int64_t index) {
    switch (variable->data_type) {
#define CASE(code, type)                                                                           \
    case code:                                                                                     \
        return (double)((const type *)variable->data)[index]
        CASE(MAT_T_DOUBLE, double);
        CASE(MAT_T_SINGLE, float);
        CASE(MAT_T_INT64, int64_t);
        CASE(MAT_T_UINT64, uint64_t);
        CASE(MAT_T_INT32, int32_t);
        CASE(MAT_T_UINT32, uint32_t);
        CASE(MAT_T_INT16, int16_t);
        CASE(MAT_T_UINT16, uint16_t);
        CASE(MAT_T_INT8, int8_t);
        CASE(MAT_T_UINT8, uint8_t);
    default:
        return NAN;
    }
}

double mat_number(const matvar_t *variable) {
    bool is_one = mat_is_real(variable) && mat_count(variable) == 1 && variable->data;
    return is_one ? mat_element(variable, 0) : NAN;
}

const char *mat_text(struct context *cx, const matvar_t *variable) {
    if (mat_count(variable) == 0 || variable->class_type != MAT_C_CHAR || !variable->data)
        return "";
    const char *text = variable->data;
    size_t length = variable->nbytes;
    if (variable->data_size == sizeof(uint16_t)) {
        text = text_from_utf16(cx, variable->data, length / sizeof(uint16_t));
        length = text ? strlen(text) : 0;
    }
    while (length > 0 && text[length - 1] == ' ')
        length--;
    const char *copy = length ? context_format(cx, "%.*s", (int)length, text) : NULL;
    return copy ? copy : "";
}
