/* For headers that both the C compiler and nvcc read. */
#ifndef CUDAICA_BASE_LINKAGE_H
#define CUDAICA_BASE_LINKAGE_H

#ifdef __CUDACC__
#define HOST_AND_DEVICE __host__ __device__
#define BEGIN_C_LINKAGE extern "C" {
#define END_C_LINKAGE }
#else
#define HOST_AND_DEVICE
#define BEGIN_C_LINKAGE
#define END_C_LINKAGE
#endif

#endif
