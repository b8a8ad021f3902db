/* DLPack's capsules, for CUDA memory. NumPy makes and reads those of host memory. */
#ifndef TP_BINDING_INTEROP_DLPACK_H
#define TP_BINDING_INTEROP_DLPACK_H

#include "binding/base/binding.h"
#include "gpu/api/cuda.h"

/* A capsule of a C-ordered array that retains the memory. Its deleter needs no interpreter. */
PyObject *tp_dlpack_wrap(TpCudaMemory *memory, TpDType dtype, const TpView *view, bool versioned,
                         bool copied);
/* (address, dtype, shape, strides or None). The capsule is not consumed: it keeps the memory alive
 * for as long as the caller keeps it. */
PyObject *tp_dlpack_describe(PyObject *capsule);

#endif
