/* When a recording began, by the recorder's own clock. */
#ifndef CUDAICA_DATE_H
#define CUDAICA_DATE_H

#include <stdbool.h>

/* All zeros if unknown. */
struct date {
    int year, month, day, hour, minute, second, microsecond;
};

static inline bool date_is_known(struct date date) {
    return date.year != 0;
}

/* These give an unknown date for anything that is none. */

/* From the year down to the seconds, which may have a fraction. */
struct date date_from_numbers(const double numbers[6]);

/* 2020-01-31T23:59:59.5; any time zone is ignored. */
struct date date_from_iso(const char *text);

/* Digits alone, from the year's four to the microseconds' six. */
struct date date_from_digits(const char *text);

#endif
