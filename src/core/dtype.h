/* The dtypes and how they promote. */
#ifndef TP_CORE_DTYPE_H
#define TP_CORE_DTYPE_H

#include <stdbool.h>

typedef enum {
  TP_BOOL,
  TP_INT8,
  TP_INT16,
  TP_INT32,
  TP_INT64,
  TP_UINT8,
  TP_UINT16,
  TP_UINT32,
  TP_UINT64,
  TP_FLOAT16,
  TP_FLOAT32,
  TP_FLOAT64,
  TP_COMPLEX64,
  TP_COMPLEX128,
  TP_DTYPE_COUNT,
} TpDType;

/* One bit a kind, in order of promotion, so that a set of kinds is a mask. */
typedef enum {
  TP_KIND_BOOL = 1,
  TP_KIND_SIGNED = 2,
  TP_KIND_UNSIGNED = 4,
  TP_KIND_FLOAT = 8,
  TP_KIND_COMPLEX = 16,
  TP_KINDS_INTEGER = TP_KIND_SIGNED | TP_KIND_UNSIGNED,
  TP_KINDS_INTEGRAL = TP_KIND_BOOL | TP_KINDS_INTEGER,
  TP_KINDS_INEXACT = TP_KIND_FLOAT | TP_KIND_COMPLEX,
  TP_KINDS_ORDERED = TP_KINDS_INTEGRAL | TP_KIND_FLOAT,
  TP_KINDS_NUMBERS = TP_KINDS_INTEGER | TP_KINDS_INEXACT,
  TP_KINDS_ANY = TP_KIND_BOOL | TP_KINDS_NUMBERS,
} TpKinds;

enum { TP_MAX_ITEM_BYTES = 16 };

typedef struct {
  const char *name;
  const char *short_name; /* the suffix of GLSL functions */
  int size;
  TpKinds kind;
  TpDType arithmetic; /* the dtype whose functions a shader computes with: narrow ones have none */
} TpDTypeInfo;

extern const TpDTypeInfo tp_dtypes[TP_DTYPE_COUNT];

static inline int tp_dtype_size(TpDType dtype) { return tp_dtypes[dtype].size; }
static inline const char *tp_dtype_name(TpDType dtype) { return tp_dtypes[dtype].name; }
static inline bool tp_dtype_is(TpDType dtype, TpKinds kinds) {
  return (tp_dtypes[dtype].kind & kinds) != 0;
}

/* The dtype of one kind and size, or TP_DTYPE_COUNT if there is none. */
TpDType tp_dtype_find(TpKinds kind, int size);
/* The dtype of a complex dtype's parts; any other dtype is its own. */
TpDType tp_dtype_real(TpDType dtype);
/* The dtype of a Python value of this kind. */
TpDType tp_dtype_default(TpKinds kind, TpDType default_float);

/* The dtype that two arrays promote to. `op` names the caller in the error. */
int tp_dtype_promote(const char *op, TpDType a, TpDType b, TpDType *result);
/* The narrowest float or complex dtype that holds the values, as NumPy picks it, but with
 * `default_float` where it would pick float64 for an integer. */
TpDType tp_dtype_inexact(TpDType dtype, TpDType default_float);
/* The dtype that an array and a scalar promote to: the array's, unless the scalar's kind is
 * higher. */
TpDType tp_dtype_promote_scalar(TpDType array, TpKinds scalar, TpDType default_float);
/* Whether a result may be stored in place without moving to a lower kind. */
bool tp_dtype_fits_kind(TpDType result, TpDType target);

#endif
