#include "binding/interop/dlpack.h"

#include "binding/base/arguments.h"

/* The structures of DLPack 1.x. */

typedef struct {
  void *data;
  int32_t device_type, device_id;
  int32_t rank;
  uint8_t code, bits;
  uint16_t lanes;
  int64_t *shape, *strides; /* in elements; no strides means C order */
  uint64_t byte_offset;
} Array;

typedef struct Legacy {
  Array array;
  void *owner;
  void (*deleter)(struct Legacy *self);
} Legacy;

typedef struct Versioned {
  uint32_t major, minor;
  void *owner;
  void (*deleter)(struct Versioned *self);
  uint64_t flags;
  Array array;
} Versioned;

enum { DEVICE_CUDA = 2, FLAG_IS_COPIED = 2 };

static const char LEGACY_NAME[] = "dltensor", VERSIONED_NAME[] = "dltensor_versioned";

/* TpKinds by DLPack's type code, or 0. */
static const int kinds[] = {[0] = TP_KIND_SIGNED,
                            [1] = TP_KIND_UNSIGNED,
                            [2] = TP_KIND_FLOAT,
                            [5] = TP_KIND_COMPLEX,
                            [6] = TP_KIND_BOOL};

typedef struct {
  union {
    Legacy legacy;
    Versioned versioned;
  };
  TpCudaMemory *memory;
  int64_t shape[TP_MAX_RANK], strides[TP_MAX_RANK];
} Export;

static void delete_export(Export *export) {
  tp_cuda_memory_release(export->memory);
  free(export);
}

static void delete_legacy(Legacy *self) { delete_export(self->owner); }
static void delete_versioned(Versioned *self) { delete_export(self->owner); }

/* A consumer renames the capsule that it takes over. */
static void delete_if_unused(PyObject *capsule) {
  if (PyCapsule_IsValid(capsule, LEGACY_NAME) || PyCapsule_IsValid(capsule, VERSIONED_NAME))
    delete_export(PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)));
}

PyObject *tp_dlpack_wrap(TpCudaMemory *memory, TpDType dtype, const TpView *view, bool versioned,
                         bool copied) {
  Export *export = tp_allocate(sizeof *export);
  if (!export) return tp_raise();
  tp_refs_add(&memory->refs);
  export->memory = memory;
  TpView dense = tp_view_dense(view);
  for (int axis = 0; axis < view->rank; axis++) {
    export->shape[axis] = dense.shape[axis];
    export->strides[axis] = dense.strides[axis];
  }
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address on the GPU.
  Array array = {.data = (void *)(uintptr_t)memory->address,
                 .device_type = DEVICE_CUDA,
                 .device_id = memory->cuda->ordinal,
                 .rank = view->rank,
                 .bits = (uint8_t)(8 * tp_dtype_size(dtype)),
                 .lanes = 1,
                 .shape = export->shape,
                 .strides = export->strides};
  while (kinds[array.code] != (int)tp_dtypes[dtype].kind) array.code++;
  if (versioned)
    export->versioned =
        (Versioned){1, 0, export, delete_versioned, copied ? FLAG_IS_COPIED : 0, array};
  else
    export->legacy = (Legacy){array, export, delete_legacy};
  PyObject *capsule =
      PyCapsule_New(export, versioned ? VERSIONED_NAME : LEGACY_NAME, delete_if_unused);
  if (!capsule) delete_export(export);
  return capsule;
}

static const Array *open_capsule(PyObject *capsule) {
  if (PyCapsule_IsValid(capsule, LEGACY_NAME))
    return &((Legacy *)PyCapsule_GetPointer(capsule, LEGACY_NAME))->array;
  if (!PyCapsule_IsValid(capsule, VERSIONED_NAME)) {
    PyErr_Format(PyExc_BufferError, "from_dlpack: __dlpack__ gave %R, not an unused DLPack capsule",
                 capsule);
    return NULL;
  }
  const Versioned *versioned = PyCapsule_GetPointer(capsule, VERSIONED_NAME);
  if (versioned->major == 1) return &versioned->array;
  PyErr_Format(PyExc_BufferError, "from_dlpack: __dlpack__ gave DLPack %u, where 1 was asked for",
               versioned->major);
  return NULL;
}

static PyObject *tuple_of(const int64_t *numbers, int count) {
  PyObject *tuple = PyTuple_New(count);
  for (int i = 0; tuple && i < count; i++) {
    PyObject *number = PyLong_FromLongLong(numbers[i]);
    if (!number || PyTuple_SetItem(tuple, i, number) < 0) Py_CLEAR(tuple);
  }
  return tuple;
}

PyObject *tp_dlpack_describe(PyObject *capsule) {
  const Array *array = open_capsule(capsule);
  if (!array) return NULL;
  bool plain = array->code < TP_COUNT_OF(kinds) && array->lanes == 1 && array->bits % 8 == 0;
  TpDType dtype = plain ? tp_dtype_find(kinds[array->code], array->bits / 8) : TP_DTYPE_COUNT;
  if (dtype == TP_DTYPE_COUNT)
    return PyErr_Format(PyExc_BufferError,
                        "from_dlpack: tensorpy has no dtype for DLPack's type %d of %d bits%s; "
                        "cast the array first",
                        array->code, array->bits * array->lanes,
                        array->code == 4 ? ", which is bfloat16" : "");
  return Py_BuildValue("KONN", (unsigned long long)(uintptr_t)array->data + array->byte_offset,
                       tp_dtype_descr(dtype), tuple_of(array->shape, array->rank),
                       array->strides ? tuple_of(array->strides, array->rank) : Py_NewRef(Py_None));
}
