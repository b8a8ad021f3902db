/* From a launch to its program: the cache key and, on a miss, the text. For the GL thread. */
#ifndef TP_GPU_SHADER_SOURCE_H
#define TP_GPU_SHADER_SOURCE_H

#include "gpu/shader/launch.h"
#include "gpu/shader/program.h"
#include "gpu/shader/text.h"

const TpProgram *tp_shader_program(const TpLaunch *launch);

/* The number of coordinates that the expression's shader works out: none, if no input needs
 * them. */
int tp_shader_rank(const TpExpr *expr);
/* Writes users' functions. They come first, where none of a kernel's names can clash with theirs.
 */
void tp_shader_add_custom_ops(TpText *text, const TpExpr *expr);
/* Writes the statement that gives a step its value, from `inputs` and earlier steps. */
void tp_shader_add_step(TpText *text, const TpExpr *expr, int number, bool declares);
/* Ends a statement with the bits of the last step. */
void tp_shader_add_result(TpText *text, const TpExpr *expr);
/* Writes the statements that put one input in `inputs`, from its address. `lane` must be 0. */
void tp_shader_add_read(TpText *text, const TpLaunch *launch, int input);
/* Writes the functions of tp_launch_block(). */
void tp_shader_add_block(TpText *text, const TpLaunch *launch);
/* Writes `evaluate(inputs)`. */
void tp_shader_add_evaluate(TpText *text, const TpExpr *expr);
/* Writes `expression(first, values)` for the launch. */
void tp_shader_add_expression(TpText *text, const TpLaunch *launch);

#endif
