#include "formats/date.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

struct date date_from_numbers(const double numbers[6]) {
    static const double least[] = {1, 1, 1, 0, 0, 0}, beyond[] = {10000, 13, 32, 24, 60, 60};
    static const int days[] = {31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    int whole[6];
    for (int i = 0; i < 6; i++) {
        if (!(numbers[i] >= least[i] && numbers[i] < beyond[i]))
            return (struct date){0};
        whole[i] = (int)numbers[i];
    }
    bool is_leap = whole[0] % 4 == 0 && (whole[0] % 100 != 0 || whole[0] % 400 == 0);
    if (whole[2] > days[whole[1] - 1] - (whole[1] == 2 && !is_leap))
        return (struct date){0};
    int microsecond = (int)fmin(round(1e6 * (numbers[5] - whole[5])), 999999);
    return (struct date){whole[0], whole[1], whole[2], whole[3], whole[4], whole[5], microsecond};
}

struct date date_from_iso(const char *text) {
    double numbers[6] = {0};
    char *rest = (char *)text;
    for (int i = 0; i < 6 && strspn(rest, DIGITS) > 0; i++) {
        numbers[i] = i < 5 ? (double)strtol(rest, &rest, 10) : strtod(rest, &rest);
        rest += *rest != '\0';
    }
    return date_from_numbers(numbers);
}

struct date date_from_digits(const char *text) {
    static const int widths[] = {4, 2, 2, 2, 2, 8};
    double numbers[6] = {0};
    if (strspn(text, DIGITS) != 20)
        return (struct date){0};
    for (int i = 0; i < 6; i++)
        for (int place = 0; place < widths[i]; place++)
            numbers[i] = 10 * numbers[i] + (*text++ - '0');
    numbers[5] /= 1e6;
    return date_from_numbers(numbers);
}
