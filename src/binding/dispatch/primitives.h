/* The primitives: the few ops that everything else is composed from. Each is a row of one table,
 * and runs only through tp_apply(). */
#ifndef TP_BINDING_DISPATCH_PRIMITIVES_H
#define TP_BINDING_DISPATCH_PRIMITIVES_H

#include "binding/dispatch/call.h"

typedef enum {
  TP_PRIMITIVE_CAST,
  TP_PRIMITIVE_BITCAST,
  TP_PRIMITIVE_MAP,
  TP_PRIMITIVE_WHERE,
  TP_PRIMITIVE_CUSTOM,
  TP_PRIMITIVE_CONCAT,
  TP_PRIMITIVE_REDUCE,
  TP_PRIMITIVE_SCAN,
  TP_PRIMITIVE_SORT,
  TP_PRIMITIVE_SELECT,
  TP_PRIMITIVE_SEARCH,
  TP_PRIMITIVE_PACK_FLAGS,
  TP_PRIMITIVE_COMPACT,
  TP_PRIMITIVE_MATMUL,
  TP_PRIMITIVE_CONVOLVE,
  TP_PRIMITIVE_FACTORISE,
  TP_PRIMITIVE_NORMALISE,
  TP_PRIMITIVE_ATTEND,
  TP_PRIMITIVE_FOURIER,
  TP_PRIMITIVE_IMAGE,
  TP_PRIMITIVE_GATHER,
  TP_PRIMITIVE_TALLY,
  TP_PRIMITIVE_CHECK_INDEX,
  TP_PRIMITIVE_WRITE,
  TP_PRIMITIVE_WRITE_WHERE,
  TP_PRIMITIVE_SCATTER,
  TP_PRIMITIVE_COUNT,
} PrimitiveId;

/* A primitive with its arguments. They have been checked, and its result is not empty. */
typedef struct {
  PrimitiveId primitive;
  const TpValue *operands; /* as given: not yet cast or broadcast */
  int operand_count;
  TpSignature signature;
  const TpView *shape;  /* of the result; for a write, the part of the target that it covers */
  TpCell *target;       /* of a write */
  TpOp op;              /* the arithmetic, of a primitive that needs some */
  const char *variant;  /* a constant: NumPy's name, where a primitive has several functions */
  PyObject *parameters; /* for the NumPy equivalent, or NULL to make them from what follows */
  /* The other parameters, for the primitive of that name. */
  union {
    struct {
      TpDType dtype;
    } bitcast;
    TpCustomOp *custom;
    struct {
      int axis;
    } concat, scan;
    struct {
      TpReduction reduction;
      TpAxes axes;
    } reduce;
    struct {
      int descending, gives_positions;
    } sort;
    struct {
      int descending, kept;
    } select;
    struct {
      int after_equals;
    } search;
    struct {
      int groups;
      TpWindows windows;
    } convolve;
    struct {
      TpMethod method;
    } factorise;
    struct {
      TpRowOp op;
      float epsilon;
    } normalise;
    struct {
      float scale;
      int last_seen;
    } attend;
    struct {
      TpFourier *plan;
      PyObject *steps;
    } fourier;
    struct {
      const TpImageWork *work;
      const TpView *shape;
    } image;
    struct {
      int total;
    } compact;
    struct {
      TpTallyKind kind;
      int length;
    } tally;
    struct {
      const char *message;
    } check_index;
  };
} Application;

/* What a device must be able to do, beside the casts of the operands. */
typedef enum {
  TP_NEEDS_NOTHING,    /* it only moves and compares bits */
  TP_NEEDS_ARITHMETIC, /* the application's `op`, in the dtype of its operands */
  TP_NEEDS_DTYPES,     /* arithmetic in both dtypes of the signature */
  TP_NEEDS_ROUNDING,   /* as IEEE 754 has it, in the dtype of its operands */
  TP_NEEDS_SCATTERED_STORES,
  TP_NEEDS_ROW_KERNEL, /* for float32 rows of this length */
  TP_NEEDS_ATTENTION,  /* for so many float32 rows of this length */
  TP_NEEDS_WORKGROUPS, /* and arithmetic in the dtype of its operands */
  TP_NEEDS_SELECTION,  /* from so many rows of this length */
} Needs;

typedef struct {
  const char *name;
  /* What each operand is cast to: `v` the signature's dtype, `b` bool, `i` int32. The last letter
   * stands for any further operands too. */
  const char *operands;
  Needs needs;
  /* The NumPy equivalent takes the operands as arrays, and then the tuple that `parameters` makes.
   * It is the package's function of this name, or else NumPy's. TP_BY_VARIANT takes the name from
   * the application, and NULL means that there is none. */
  const char *numpy;
  PyObject *(*parameters)(const Application *application);
  /* Calls the graph's op. It records an error, and does not raise it. */
  TpNode *(*on_device)(const TpCall *call, const Application *application);
  /* In place of `numpy`, for a write: NumPy would let other threads see half of it. */
  int (*write_on_host)(Call *call, const Application *application);
} Primitive;

#define TP_BY_VARIANT ""

extern const Primitive tp_primitives[TP_PRIMITIVE_COUNT];

/* The dtype that this operand is cast to. */
TpDType tp_operand_dtype(const Application *application, int operand);

#endif
