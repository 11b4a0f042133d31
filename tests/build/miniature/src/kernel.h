#ifndef KERNEL_H
#define KERNEL_H

#ifdef __cplusplus
extern "C" {
#endif

void launch_clear(double *value);

#ifdef __cplusplus
}
#endif

#endif
