/* Factorisations of matrices that one workgroup can take: small ones, and the panels of large ones.
 * factorise.glsl describes the teams and their workspace. That is in shared memory if it fits, and
 * otherwise in a buffer. */
#include "gpu/kernels/job.h"

enum {
  /* A team has a member for about this many elements. */
  ELEMENTS_PER_MEMBER = 16,
  /* B is cut into pieces of so many columns, and each piece's team factorises A for itself. */
  MIN_PIECE = 16,
  MAX_PIECE = 64,
  /* NVIDIA's GL gives the groups on a multiprocessor 48 KiB in all. */
  MAX_SHARED_BYTES = 46 * 1024,
  MAX_SHARING_GROUPS = 4,
  MIN_GROUP_SIZE = 32,
  MAX_GROUP_SIZE = 1024,
  /* Of the buffer. A larger batch takes several launches. */
  MAX_WORKSPACE_BYTES = 32 * TP_MIB,
  /* Jacobi's method costs about as much as this many eliminations. */
  JACOBI_COST = 64,
  /* What an invocation holds of a matrix, on a GPU with many registers. */
  HELD_WORDS = 128,
  MIN_HELD_ROWS = 16,
  MAX_HELD_MATRICES = 512,
  /* The same for a whole workspace. Its shader is for one size, which only many matrices repay. */
  SOLO_WORDS = 224,
  SOLO_ELEMENTS = 80,
  MIN_SOLO_MATRICES = 1 << 14,
  PANEL_COLUMNS = 32,
  /* A narrower strip would spend its time repeating the earlier ones. */
  MIN_STRIP = 4,
  /* More would take seconds to compile. */
  MAX_OWN_ROWS = 16,
};

const char *const tp_method_names[TP_METHOD_COUNT] = {"lu", "cholesky", "lower", "upper",
                                                      "qr", "eigh",     "svd"};

typedef struct {
  int64_t matrices, rows, columns, b_columns;
  int64_t b_column; /* where the piece begins in the workspace */
  int64_t piece, pieces;
  int64_t slot_elements;   /* of one team's workspace */
  int64_t shared_elements; /* of a group's, or 0 if that is in a buffer */
  int held_rows;           /* of the column that each member holds in its registers, or 0 */
  bool is_solo;            /* the workspace is in registers */
  int group_size, team_shift;
} Plan;

static bool is_jacobi(TpMethod method) { return method >= TP_METHOD_EIGH; }

static int64_t pitch_of(const Plan *plan) { return plan->rows | 1; }

/* For the reductions within teams. */
static int64_t reduction_bytes(const TpFactorise *factorise, int group_size) {
  int sums = factorise->method == TP_METHOD_QR ? tp_dtype_size(factorise->dtype) : 0;
  return (int64_t)group_size * (8 + sums) + 16;
}

static int held_rows(const TpCaps *caps, const TpFactorise *factorise) {
  const int32_t *shape = factorise->a.view.shape;
  int rows = 1 << tp_log2_up(shape[1]);
  if (!caps->has_many_registers || rows > MAX_PIECE ||
      rows * tp_dtype_size(factorise->dtype) > 4 * HELD_WORDS)
    return 0;
  /* Cholesky's form takes a whole group, and many matrices are better off sharing groups. */
  if (factorise->method == TP_METHOD_CHOLESKY)
    return rows >= 2 * MIN_HELD_ROWS && shape[0] <= MAX_HELD_MATRICES ? rows : 0;
  bool substitutes = factorise->method < TP_METHOD_QR && factorise->b.view.shape[2] > 0;
  return substitutes && rows >= MIN_HELD_ROWS ? rows : 0;
}

/* The elements that fit in one of so many parts of the shared memory, beside the margins. */
static int64_t capacity_of(const TpCaps *caps, const TpFactorise *factorise, int parts) {
  int64_t bytes = tp_min(caps->shared_bytes, MAX_SHARED_BYTES) / parts;
  return (bytes - reduction_bytes(factorise, caps->group_size)) / tp_dtype_size(factorise->dtype) -
         2LL * held_rows(caps, factorise);
}

/* Divides a group, and its shared memory, among teams. */
static void share_memory(const TpCaps *caps, const TpFactorise *factorise, Plan *plan) {
  int64_t capacity = capacity_of(caps, factorise, 1), slot = plan->slot_elements;
  /* Many groups repay a shader that declares less, so that several run on each multiprocessor. */
  bool are_many = caps->multiprocessors &&
                  plan->matrices * plan->pieces * slot > capacity * caps->multiprocessors;
  for (int parts = 2; parts <= MAX_SHARING_GROUPS && are_many; parts *= 2)
    if (capacity_of(caps, factorise, parts) >= slot) capacity = capacity_of(caps, factorise, parts);
  plan->shared_elements = capacity;
  int64_t members = slot / ELEMENTS_PER_MEMBER, teams = 1 << tp_log2_down(capacity / slot);
  /* Members with little to do would take the registers that those other groups need. */
  if (are_many && plan->held_rows)
    plan->group_size =
        (int)tp_min(plan->group_size, tp_max(MIN_GROUP_SIZE, teams << tp_log2_up(members)));
  members = tp_max(members, plan->group_size / teams);
  plan->team_shift = tp_log2_up(tp_min(members, plan->group_size));
}

static Plan choose_plan(const TpCaps *caps, const TpFactorise *factorise) {
  const int32_t *shape = factorise->a.view.shape;
  Plan plan = {shape[0],
               shape[1],
               shape[2],
               factorise->b.view.shape[2],
               .b_column = shape[2] + tp_method_makes_notes(factorise->method),
               .group_size = caps->group_size};
  int64_t capacity = capacity_of(caps, factorise, 1);
  int64_t own_columns = plan.b_column + (is_jacobi(factorise->method) ? plan.columns + 2 : 0);
  int64_t room = (capacity - 1) / pitch_of(&plan) - own_columns;
  bool fits = room >= tp_min(plan.b_columns, MIN_PIECE);
  int64_t widest = fits ? tp_min(room, MAX_PIECE) : MAX_PIECE;
  /* Pieces must not share a texel of the output. */
  plan.piece = plan.b_columns <= widest ? plan.b_columns : widest / 4 * 4;
  plan.pieces = plan.piece ? tp_divide_up(plan.b_columns, plan.piece) : 1;
  plan.slot_elements = (pitch_of(&plan) * (own_columns + plan.piece)) | 1;
  plan.held_rows = fits ? held_rows(caps, factorise) : 0;
  plan.is_solo = caps->has_many_registers && factorise->method == TP_METHOD_LU &&
                 plan.matrices >= MIN_SOLO_MATRICES && plan.pieces == 1 &&
                 plan.rows * (own_columns + plan.piece) <=
                     tp_min(SOLO_ELEMENTS, 4 * SOLO_WORDS / tp_dtype_size(factorise->dtype));
  if (plan.is_solo) return plan;
  if (plan.held_rows && factorise->method == TP_METHOD_CHOLESKY) {
    plan.shared_elements = capacity;
    plan.group_size = 2 * MAX_PIECE;
    plan.team_shift = tp_log2_up(plan.group_size);
  } else if (fits) {
    share_memory(caps, factorise, &plan);
  } else {
    /* Only more invocations hide a buffer's latency. A GPU that counts multiprocessors is large. */
    if (caps->multiprocessors && caps->max_invocations >= MAX_GROUP_SIZE)
      plan.group_size = MAX_GROUP_SIZE;
    plan.team_shift = tp_log2_down(plan.group_size);
  }
  return plan;
}

static void describe_numbers(TpLaunch *launch, TpDType dtype) {
  static const char *const real_functions[][2] = {{"MAD", "mad"},
                                                  {"REAL_ABS", "abs"},
                                                  {"SQRT", "sqrt"},
                                                  {"REAL_MULTIPLY", "multiply"},
                                                  {"COPYSIGN", "copysign"},
                                                  {"REAL_DIVIDE", "divide"},
                                                  {"NOT_A_NUMBER", "nan"},
                                                  {"POWER_OF_TWO", "power_of_two"},
                                                  {"LESS_EQUAL", "less_equal"}};
  TpDType real = tp_dtype_real(dtype);
  tp_launch_arithmetic(launch, dtype);
  tp_launch_alias(launch, "BITS", tp_packing(dtype)->bits);
  tp_launch_alias(launch, "REAL", tp_glsl_type(real));
  tp_launch_alias(launch, "DIVIDE", tp_library_op(TP_OP_divide, dtype));
  for (int i = 0; i < TP_COUNT_OF(real_functions); i++)
    tp_launch_alias(launch, real_functions[i][0], tp_library_find(real_functions[i][1], real));
  tp_launch_define(launch, "IS_COMPLEX", real != dtype);
  tp_launch_define(launch, "IS_DOUBLE", real == TP_FLOAT64);
  tp_launch_part(launch, tp_glsl_factorise_numbers);
}

static void describe_operands(TpLaunch *launch, const TpFactorise *factorise) {
  const TpView *a = &factorise->a.view, *b = &factorise->b.view;
  int32_t operands[2][4] = {{(int32_t)a->offset, a->strides[0], a->strides[1], a->strides[2]},
                            {(int32_t)b->offset, b->strides[0], b->strides[1], b->strides[2]}};
  tp_launch_source(launch, factorise->a.storage);
  tp_launch_source(launch, factorise->b.storage);
  tp_launch_table(launch, "u_operands", operands, 2);
  tp_launch_param(launch, "u_rows", a->shape[1]);
  tp_launch_param(launch, "u_columns", a->shape[2]);
}

static void describe_teams(TpLaunch *launch, const Plan *plan) {
  tp_launch_param(launch, "u_b_columns", plan->b_columns);
  tp_launch_param(launch, "u_b_column", plan->b_column);
  tp_launch_param(launch, "u_piece", plan->piece);
  tp_launch_param(launch, "u_pieces", plan->pieces);
  tp_launch_param(launch, "u_pitch", pitch_of(plan));
  tp_launch_param(launch, "u_slot_elements", plan->slot_elements);
  tp_launch_param(launch, "u_team_shift", plan->team_shift);
  tp_launch_param(launch, "u_row_texels",
                  launch->output->bytes / TP_TEXEL_BYTES / (plan->matrices * plan->rows));
  int64_t sizes = plan->rows | plan->columns << 8 | plan->piece << 16;
  tp_launch_define(launch, "SOLO_SIZES", plan->is_solo ? (int)sizes : 0);
  tp_launch_define(launch, "SHARED_ELEMENTS", (int)plan->shared_elements);
  tp_launch_part(launch, tp_glsl_factorise);
}

static void describe_method(TpLaunch *launch, TpMethod method) {
  if (is_jacobi(method)) {
    tp_launch_define(launch, "IS_HERMITIAN", method == TP_METHOD_EIGH);
    tp_launch_part(launch, tp_glsl_factorise_jacobi);
  } else if (method == TP_METHOD_QR) {
    tp_launch_part(launch, tp_glsl_factorise_householder);
  } else {
    tp_launch_define(launch, "IS_LU", method == TP_METHOD_LU);
    tp_launch_define(launch, "IS_CHOLESKY", method == TP_METHOD_CHOLESKY);
    tp_launch_param(launch, "u_is_upper", method == TP_METHOD_UPPER);
    tp_launch_part(launch, tp_glsl_factorise_elimination);
  }
}

/* A slot is one team's work: a matrix and a piece. */
static int run_slots(const TpJob *job, const Plan *plan, TpStorage *workspace, int64_t first,
                     int64_t end) {
  const TpFactorise *factorise = job->arguments;
  TpLaunch launch;
  tp_launch_init(&launch, tp_method_names[factorise->method], job->output, factorise->dtype);
  launch.group_size = plan->group_size;
  launch.shared_bytes =
      (plan->shared_elements + 2LL * plan->held_rows) * tp_dtype_size(factorise->dtype) +
      reduction_bytes(factorise, plan->group_size);
  describe_numbers(&launch, factorise->dtype);
  describe_operands(&launch, factorise);
  describe_teams(&launch, plan);
  tp_launch_define(&launch, "HELD_ROWS", plan->held_rows);
  tp_launch_define(&launch, "GIVES_A", tp_method_gives_a(factorise->method, plan->b_columns));
  tp_launch_define(&launch, "GIVES_PIVOTS",
                   tp_method_gives_pivots(factorise->method, plan->b_columns));
  describe_method(&launch, factorise->method);
  tp_launch_param(&launch, "u_first_slot", first);
  tp_launch_param(&launch, "u_end_slot", end);
  if (workspace) tp_launch_scratch(&launch, workspace->object);
  int64_t teams = plan->group_size >> plan->team_shift;
  int64_t work = 4 * plan->slot_elements * tp_min(plan->rows, plan->columns) *
                 (is_jacobi(factorise->method) ? JACOBI_COST : 1);
  return tp_launch_groups(&launch, tp_divide_up(end - first, teams), teams * work);
}

/* How factorise_panel.glsl divides a panel. */
typedef struct {
  int group_size, own_rows, strip;
  int64_t workspace_words;
} Panel;

int32_t tp_gpu_panel_rows(const TpGpu *gpu, TpDType dtype) {
  int64_t own_rows = 4 * HELD_WORDS / MIN_STRIP / tp_dtype_size(dtype);
  return gpu->caps.has_many_registers
             ? (int32_t)tp_min(own_rows, MAX_OWN_ROWS) * gpu->caps.group_size
             : 0;
}

static bool plan_panel(const TpGpu *gpu, const TpFactorise *factorise, Panel *panel) {
  const TpView *a = &factorise->a.view;
  int64_t words = tp_dtype_size(factorise->dtype) / 4, rows = a->shape[1];
  bool has_method = factorise->method == TP_METHOD_LU || factorise->method == TP_METHOD_QR;
  if (!has_method || factorise->b.view.shape[2] || a->shape[2] != PANEL_COLUMNS ||
      rows <= PANEL_COLUMNS || rows > tp_gpu_panel_rows(gpu, factorise->dtype) ||
      !tp_rows_are_aligned(a, factorise->dtype))
    return false;
  /* Small groups let a multiprocessor take several short panels at once. */
  bool are_many = factorise->method == TP_METHOD_LU && a->shape[0] > gpu->caps.multiprocessors;
  panel->group_size =
      (int)tp_min(gpu->caps.group_size, are_many ? 1 << tp_log2_up(rows) : INT32_MAX);
  panel->own_rows = 1 << tp_log2_up(tp_divide_up(rows, panel->group_size));
  panel->strip = (int)tp_min(PANEL_COLUMNS, HELD_WORDS / words / panel->own_rows);
  panel->workspace_words =
      words * a->shape[0] * PANEL_COLUMNS * panel->own_rows * panel->group_size;
  return 4 * panel->workspace_words <= MAX_WORKSPACE_BYTES;
}

static int run_panel(const TpJob *job, const Panel *panel) {
  const TpFactorise *factorise = job->arguments;
  const int32_t *shape = factorise->a.view.shape;
  TpStorage *workspace = tp_words_scratch(job->output->gpu, panel->workspace_words);
  if (!workspace) return -1;
  TpLaunch launch;
  tp_launch_init(&launch, tp_method_names[factorise->method], job->output, factorise->dtype);
  bool is_lu = factorise->method == TP_METHOD_LU;
  launch.group_size = panel->group_size;
  launch.shared_bytes = launch.group_size * (is_lu ? 4LL : 68LL) + 2 * TP_KIB;
  describe_numbers(&launch, factorise->dtype);
  describe_operands(&launch, factorise);
  tp_launch_define(&launch, "OWN", panel->own_rows);
  tp_launch_define(&launch, "STRIP", panel->strip);
  tp_launch_define(&launch, "MAX_COLUMNS", PANEL_COLUMNS);
  tp_launch_part(&launch, tp_glsl_factorise_panel);
  tp_launch_part(&launch, is_lu ? tp_glsl_factorise_panel_lu : tp_glsl_factorise_panel_qr);
  tp_launch_scratch(&launch, workspace->object);
  int status = tp_launch_groups(&launch, shape[0], 4LL * shape[1] * shape[2] * shape[2]);
  tp_storage_release(workspace);
  return status;
}

static int run_factorise(const TpJob *job) {
  const TpFactorise *factorise = job->arguments;
  Panel panel;
  if (plan_panel(job->output->gpu, factorise, &panel)) return run_panel(job, &panel);
  Plan plan = choose_plan(&job->output->gpu->caps, factorise);
  int64_t slots = plan.matrices * plan.pieces;
  if (plan.shared_elements || plan.is_solo) return run_slots(job, &plan, NULL, 0, slots);
  int64_t slot_bytes = plan.slot_elements * tp_dtype_size(factorise->dtype);
  int64_t at_once = tp_min(slots, tp_max(MAX_WORKSPACE_BYTES / slot_bytes, 1));
  TpStorage *workspace = tp_words_scratch(job->output->gpu, at_once * slot_bytes / 4);
  int status = workspace ? 0 : -1;
  for (int64_t first = 0; first < slots && status == 0; first += at_once)
    status = run_slots(job, &plan, workspace, first, tp_min(first + at_once, slots));
  tp_storage_release(workspace);
  return status;
}

int tp_gpu_factorise(TpStorage *output, const TpFactorise *factorise, TpProfile *profile) {
  TpStorage *inputs[] = {factorise->a.storage, factorise->b.storage};
  return tp_job_submit(
      &(TpJob){run_factorise, output, NULL, factorise, sizeof *factorise, inputs, 2}, profile);
}
