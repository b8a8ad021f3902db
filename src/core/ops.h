/* The table of elementwise ops. The enum, the Python functions, the fuser, the shader generator
 * and the NumPy path all read the same row. */
#ifndef TP_CORE_OPS_H
#define TP_CORE_OPS_H

#include "core/dtype.h"

enum { TP_MAX_ARITY = 3 };

/* How an op turns its promoted operand dtype into the dtype it computes in and the one it gives. */
typedef enum {
  TP_RULE_SAME,      /* computes in and gives the promoted dtype */
  TP_RULE_NUMERIC,   /* the same, but bool counts as int8, as in NumPy */
  TP_RULE_FLOAT,     /* bool and integers become the default float */
  TP_RULE_ROUND,     /* the identity on bool and integers */
  TP_RULE_PREDICATE, /* gives bool */
  TP_RULE_LOGICAL,   /* computes in and gives bool */
  TP_RULE_COMPONENT, /* complex gives its real dtype */
  TP_RULE_PARTS,     /* the reverse: computes in float32 or float64, and gives complex */
} TpRule;

/* name, NumPy's name, arity, rule, accepted kinds, summary. The GLSL function for a row is
 * `<name>_<arithmetic dtype>` in gpu/shader/library/. */
// clang-format off
#define TP_OPS(X) \
  X(add,                 "add",           2, SAME,      ANY,        "Add x1 and x2.") \
  X(subtract,            "subtract",      2, SAME,      NUMBERS,    "Subtract x2 from x1.") \
  X(multiply,            "multiply",      2, SAME,      ANY,        "Multiply x1 by x2.") \
  X(divide,              "divide",        2, FLOAT,     ANY,        "Divide x1 by x2.") \
  X(floor_divide,        "floor_divide",  2, NUMERIC,   ORDERED,    "Divide x1 by x2, rounding down.") \
  X(remainder,           "remainder",     2, NUMERIC,   ORDERED,    "The remainder of x1 // x2, with the sign of x2.") \
  X(pow,                 "power",         2, NUMERIC,   ANY,        "Raise x1 to the power x2.") \
  X(maximum,             "maximum",       2, SAME,      ORDERED,    "The larger of x1 and x2; NaN wins.") \
  X(minimum,             "minimum",       2, SAME,      ORDERED,    "The smaller of x1 and x2; NaN wins.") \
  X(negative,            "negative",      1, SAME,      NUMBERS,    "Negate x.") \
  X(positive,            "positive",      1, SAME,      NUMBERS,    "The values of x.") \
  X(abs,                 "absolute",      1, COMPONENT, ANY,        "The magnitude of x.") \
  X(sign,                "sign",          1, SAME,      NUMBERS,    "The sign of x.") \
  X(square,              "square",        1, NUMERIC,   ANY,        "Multiply x by itself.") \
  X(sqrt,                "sqrt",          1, FLOAT,     ANY,        "The square root of x.") \
  X(exp,                 "exp",           1, FLOAT,     ANY,        "Raise e to the power x.") \
  X(log,                 "log",           1, FLOAT,     ANY,        "The natural logarithm of x.") \
  X(sin,                 "sin",           1, FLOAT,     ANY,        "The sine of x, in radians.") \
  X(cos,                 "cos",           1, FLOAT,     ANY,        "The cosine of x, in radians.") \
  X(tanh,                "tanh",          1, FLOAT,     ANY,        "The hyperbolic tangent of x.") \
  X(reciprocal,          "reciprocal",    1, FLOAT,     ANY,        "Divide 1 by x.") \
  X(cbrt,                "cbrt",          1, FLOAT,     ORDERED,    "The cube root of x.") \
  X(hypot,               "hypot",         2, FLOAT,     ORDERED,    "The square root of x1 ** 2 + x2 ** 2, without overflow.") \
  X(exp2,                "exp2",          1, FLOAT,     ANY,        "Raise 2 to the power x.") \
  X(expm1,               "expm1",         1, FLOAT,     ANY,        "exp(x) - 1, accurate near zero.") \
  X(log1p,               "log1p",         1, FLOAT,     ANY,        "log(1 + x), accurate near zero.") \
  X(log2,                "log2",          1, FLOAT,     ANY,        "The logarithm of x to base 2.") \
  X(log10,               "log10",         1, FLOAT,     ANY,        "The logarithm of x to base 10.") \
  X(logaddexp,           "logaddexp",     2, FLOAT,     ORDERED,    "log(exp(x1) + exp(x2)), without overflow.") \
  X(tan,                 "tan",           1, FLOAT,     ANY,        "The tangent of x, in radians.") \
  X(asin,                "arcsin",        1, FLOAT,     ANY,        "The inverse sine of x.") \
  X(acos,                "arccos",        1, FLOAT,     ANY,        "The inverse cosine of x.") \
  X(atan,                "arctan",        1, FLOAT,     ANY,        "The inverse tangent of x.") \
  X(atan2,               "arctan2",       2, FLOAT,     ORDERED,    "The angle of the point (x2, x1), from -pi to pi.") \
  X(sinh,                "sinh",          1, FLOAT,     ANY,        "The hyperbolic sine of x.") \
  X(cosh,                "cosh",          1, FLOAT,     ANY,        "The hyperbolic cosine of x.") \
  X(asinh,               "arcsinh",       1, FLOAT,     ANY,        "The inverse hyperbolic sine of x.") \
  X(acosh,               "arccosh",       1, FLOAT,     ANY,        "The inverse hyperbolic cosine of x.") \
  X(atanh,               "arctanh",       1, FLOAT,     ANY,        "The inverse hyperbolic tangent of x.") \
  X(erf,                 "erf",           1, FLOAT,     ORDERED,    "The error function of x.") \
  X(erfc,                "erfc",          1, FLOAT,     ORDERED,    "1 - erf(x), accurate for large x.") \
  X(copysign,            "copysign",      2, FLOAT,     ORDERED,    "The magnitude of x1 with the sign of x2.") \
  X(nextafter,           "nextafter",     2, FLOAT,     ORDERED,    "The float next to x1 in the direction of x2.") \
  X(signbit,             "signbit",       1, PREDICATE, ORDERED,    "Whether the sign bit of x is set.") \
  X(threefry,            "threefry",      2, SAME,      INTEGER,    "The random bits of counter x1 under key x2. Private.") \
  X(gcd,                 "gcd",           2, SAME,      INTEGER,    "The greatest common divisor of x1 and x2.") \
  X(times_power_of_two,  "scale",         2, FLOAT,     ORDERED,    "x1 * 2 ** x2, for a whole x2 within 2 ** 20 of zero. Private.") \
  X(chain,               "chain",         2, SAME,      ANY,        "x1 * x2, but zero wherever x1 is, even if x2 is not finite. Private.") \
  X(binary_exponent,     "exponent",      1, FLOAT,     ORDERED,    "The exponent that frexp gives, as a float. Private.") \
  X(double_bits,         "double_bits",   1, SAME,      INTEGER,    "The bits of the float64 nearest to x, which has 64 bits. Private.") \
  X(floor,               "floor",         1, ROUND,     ORDERED,    "Round x down.") \
  X(ceil,                "ceil",          1, ROUND,     ORDERED,    "Round x up.") \
  X(trunc,               "trunc",         1, ROUND,     ORDERED,    "Round x toward zero.") \
  X(round,               "rint",          1, ROUND,     ANY,        "Round x to the nearest integer, halves to even.") \
  X(real,                "real",          1, COMPONENT, ANY,        "The real part of x.") \
  X(imag,                "imag",          1, COMPONENT, ANY,        "The imaginary part of x.") \
  X(from_parts,          "from_parts",    2, PARTS,     ORDERED,    "x1 + x2 * 1j, but with infinities, NaN and signed zeros kept in their own part. Private.") \
  X(conj,                "conjugate",     1, NUMERIC,   ANY,        "The complex conjugate of x.") \
  X(equal,               "equal",         2, PREDICATE, ANY,        "Whether x1 == x2.") \
  X(not_equal,           "not_equal",     2, PREDICATE, ANY,        "Whether x1 != x2.") \
  X(less,                "less",          2, PREDICATE, ORDERED,    "Whether x1 < x2.") \
  X(less_equal,          "less_equal",    2, PREDICATE, ORDERED,    "Whether x1 <= x2.") \
  X(greater,             "greater",       2, PREDICATE, ORDERED,    "Whether x1 > x2.") \
  X(greater_equal,       "greater_equal", 2, PREDICATE, ORDERED,    "Whether x1 >= x2.") \
  X(isnan,               "isnan",         1, PREDICATE, ANY,        "Whether x is NaN.") \
  X(isinf,               "isinf",         1, PREDICATE, ANY,        "Whether x is infinite.") \
  X(isfinite,            "isfinite",      1, PREDICATE, ANY,        "Whether x is neither NaN nor infinite.") \
  X(logical_and,         "logical_and",   2, LOGICAL,   ANY,        "Whether both x1 and x2 are true.") \
  X(logical_or,          "logical_or",    2, LOGICAL,   ANY,        "Whether x1 or x2 is true.") \
  X(logical_xor,         "logical_xor",   2, LOGICAL,   ANY,        "Whether exactly one of x1 and x2 is true.") \
  X(logical_not,         "logical_not",   1, LOGICAL,   ANY,        "Whether x is false.") \
  X(bitwise_and,         "bitwise_and",   2, SAME,      INTEGRAL,   "The bits set in both x1 and x2.") \
  X(bitwise_or,          "bitwise_or",    2, SAME,      INTEGRAL,   "The bits set in x1 or x2.") \
  X(bitwise_xor,         "bitwise_xor",   2, SAME,      INTEGRAL,   "The bits set in exactly one of x1 and x2.") \
  X(bitwise_invert,      "invert",        1, SAME,      INTEGRAL,   "Flip every bit of x.") \
  X(bitwise_left_shift,  "left_shift",    2, NUMERIC,   INTEGRAL,   "Shift x1 left by x2 bits.") \
  X(bitwise_right_shift, "right_shift",   2, NUMERIC,   INTEGRAL,   "Shift x1 right by x2 bits.")
// clang-format on

typedef enum {
#define TP_OP_ENUM(name, ...) TP_OP_##name,
  TP_OPS(TP_OP_ENUM)
#undef TP_OP_ENUM
      TP_OP_COUNT,
  /* Structural ops, which the shader generator writes itself. */
  TP_OP_CAST,   /* to the step's dtype; between equal dtypes it keeps every bit */
  TP_OP_WHERE,  /* condition, then the two choices; keeps every bit */
  TP_OP_INPUT,  /* reads one input of an expression */
  TP_OP_GATHER, /* the element of a table at an int32 position; keeps every bit */
  TP_OP_CUSTOM, /* a user's GLSL */
} TpOp;

typedef struct {
  const char *name;
  const char *numpy_name;
  int arity;
  TpRule rule;
  TpKinds kinds;
} TpOpInfo;

extern const TpOpInfo tp_ops[TP_OP_COUNT];

typedef struct {
  TpDType operands;
  TpDType result;
} TpSignature;

/* The kinds that the op takes. NumPy orders complex numbers, by their real parts first. */
TpKinds tp_op_kinds(TpOp op, bool numpy_rules);
/* Applies the op's rule to its promoted operand dtype. Fails if the op refuses that kind. */
int tp_op_signature(TpOp op, TpDType promoted, TpDType default_float, bool numpy_rules,
                    TpSignature *signature);

/* Whether the op leaves every value of this dtype as it is. */
bool tp_op_is_identity(TpOp op, TpDType dtype);
/* Whether the op gives `*value` for every value of this dtype. */
bool tp_op_is_constant(TpOp op, TpDType dtype, int *value);
/* The rough size of the op's shader code for a result of this dtype, in additions. */
int tp_op_cost(TpOp op, TpDType dtype);
/* Whether that code may loop over the bits of its operands. */
bool tp_op_loops(TpOp op, TpDType dtype);

typedef enum {
  TP_REDUCE_SUM,
  TP_REDUCE_PROD,
  TP_REDUCE_MIN,
  TP_REDUCE_MAX,
  TP_REDUCE_ANY,
  TP_REDUCE_ALL,
  TP_REDUCE_ARGMIN,
  TP_REDUCE_ARGMAX,
  TP_REDUCE_COUNT,
} TpReduction;

typedef struct {
  const char *name;
  TpOp combine;     /* for argmin and argmax, the comparison that a better value passes */
  int identity;     /* the result over no values */
  bool needs_value; /* there is no identity */
  bool gives_index;
} TpReductionInfo;

extern const TpReductionInfo tp_reductions[TP_REDUCE_COUNT];

#endif
