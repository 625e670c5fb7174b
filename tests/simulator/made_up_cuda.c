/* Stands in for libcuda.so.1, with one GPU. It refuses what CUDA's documentation forbids, and
 * prints what it is asked to do. Where NVIDIA's header is installed, the compiler compares the
 * signatures with it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if __has_include(<cuda.h>) && !defined(__clang_analyzer__)
#include <cuda.h>
#else
typedef int CUresult, CUdevice, CUdevice_attribute;
typedef unsigned long long CUdeviceptr;
typedef void *CUcontext, *CUmodule, *CUfunction, *CUstream;
#endif

enum { invalid_value = 1, no_device = 100, invalid_context = 201, not_found = 500 };

/* Both are above 32 bits, so that a truncated argument shows. */
static void* const object = (void*)0x7f0000001000;
static const CUdeviceptr memory = 0x7e0000000000;
static void* current;

CUresult cuInit(unsigned flags) {
  const char* const value = getenv("CUDA_VISIBLE_DEVICES");
  setvbuf(stdout, NULL, _IOLBF, 0);
  if (flags != 0) return invalid_value;
  if (value == NULL || strncmp(value, "GPU-9e37", 8) == 0) return 0;
  return value[0] == '0' ? 0 : no_device;
}

CUresult cuDeviceGetCount(int* count) { return *count = 1, 0; }

CUresult cuDeviceGet(CUdevice* device, int ordinal) { return *device = 7, ordinal != 0; }

CUresult cuDeviceGetPCIBusId(char* text, int size, CUdevice device) {
  return snprintf(text, (size_t)size, "0000:1A:00.0"), device != 7;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return *value = 132, attribute != 16 || device != 7;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return *context = object, device != 7;
}

CUresult cuCtxSetCurrent(CUcontext context) { return current = context, 0; }

CUresult cuCtxSynchronize(void) { return current == object ? 0 : invalid_context; }

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  *module = object;
  return strstr(image, ".entry spin(") == NULL ? invalid_value : cuCtxSynchronize();
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  *function = object;
  return module == object && strcmp(name, "spin") == 0 ? 0 : not_found;
}

CUresult cuMemAlloc_v2(CUdeviceptr* address, size_t size) {
  return printf("allocate %zu\n", size), *address = memory, cuCtxSynchronize();
}

CUresult cuMemAllocHost_v2(void** address, size_t size) {
  return *address = malloc(size), cuCtxSynchronize();
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void* from, size_t size) {
  return printf("to the GPU %zu\n", size), to != memory || from == NULL;
}

CUresult cuMemcpyDtoH_v2(void* to, CUdeviceptr from, size_t size) {
  return memset(to, 0, size), printf("to the host %zu\n", size), from != memory;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                        CUstream stream, void** parameters, void** extra) {
  printf("launch %u x %u for %llu ns\n", grid_x * grid_y * grid_z, block_x * block_y * block_z,
         *(unsigned long long*)parameters[0]);
  return function != object || shared != 0 || stream != NULL || extra != NULL ||
         *(CUdeviceptr*)parameters[1] != memory;
}
