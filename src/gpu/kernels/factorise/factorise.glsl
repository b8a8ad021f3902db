// What all methods share. A team of invocations copies a matrix A, and a piece of the matrix B
// beside it, into a workspace. It changes them there with `factorise()`, and stores what they have
// become.
//
// The workspace's columns are A's, one of notes if the method makes any, and then those of the
// piece or the method's spare ones. Every team of a group has the same sizes, so all of them reach
// each barrier.
//
// SOLO_SIZES is not 0 for many tiny matrices, and then has a byte for each size. A team is one
// invocation, whose workspace is in its registers.

#define IS_SOLO (SOLO_SIZES & 255)
#define NOTES COLUMNS
#define TEAM_SIZE (1 << TEAM_SHIFT)
// Shares the numbers from `first` up to `end` among the team.
#define FOR_SHARE(index, first, end) \
  for (int index = (first) + member; index < (end); index += TEAM_SIZE)

#if IS_SOLO
// Arrays stay in registers only if every loop over them is unrolled.
#pragma optionNV(unroll all)
#define ROWS (SOLO_SIZES & 255)
#define COLUMNS (SOLO_SIZES >> 8 & 255)
#define B_COLUMN (COLUMNS + 1)
#define PIECE (SOLO_SIZES >> 16)
#define PITCH ROWS
#define TEAM_SHIFT 0

const int member = 0, origin = 0;
BITS workspace[ROWS * (B_COLUMN + PIECE)];

void synchronise() {}
uvec2 largest_in_team(uvec2 own) { return own; }
#else
// Bits, since NVIDIA's compiler would round an array of doubles to float32.
#if SHARED_ELEMENTS
shared BITS workspace[SHARED_ELEMENTS + 2 * HELD_ROWS];  // with a margin at each end
#else
layout(std430, binding = SCRATCH_BINDING) coherent buffer Workspace { BITS workspace[]; };
#endif

// Mesa would compile the shader again for each value of a uniform that decides a branch, and zink
// 22.3 may then run the version for an earlier value.
#define UNFOLDED(number) (number + int(hidden_zero))
#define ROWS UNFOLDED(u_rows)
#define COLUMNS UNFOLDED(u_columns)
#define B_COLUMN u_b_column
#define PIECE UNFOLDED(u_piece)
#define PITCH u_pitch
#define TEAM_SHIFT UNFOLDED(u_team_shift)

int member, origin;

void synchronise() {
#if !SHARED_ELEMENTS
  groupMemoryBarrier();
#endif
  barrier();
}

shared uvec2 candidates[GROUP_SIZE];

// The team's pair with the largest x, and of those the smallest y. It also orders the team's use of
// the workspace. A barrier must come between two calls.
uvec2 largest_in_team(uvec2 own) {
  int id = int(gl_LocalInvocationID.x);
  candidates[id] = own;
  synchronise();
  // Eight at a time, since a large team's barrier costs as much as many loads.
  for (int count = TEAM_SIZE; count > 1; count >>= 3) {
    int kept = max(count >> 3, 1);
    if (member < kept) {
      for (int apart = kept; apart < count; apart += kept) {
        uvec2 other = candidates[id + apart];
        own = other.x > own.x || (other.x == own.x && other.y < own.y) ? other : own;
      }
      candidates[id] = own;
    }
    barrier();
  }
  return candidates[id - member];
}
#endif

// Columns are contiguous. Their pitch is odd, which spreads a row over all banks of shared memory.
int place_of(int row, int column) { return origin + column * PITCH + row; }
VALUE value_at(int place) { return FROM_BITS(workspace[place]); }
VALUE get(int row, int column) { return value_at(place_of(row, column)); }
void put(int row, int column, VALUE value) { workspace[place_of(row, column)] = TO_BITS(value); }

void factorise();

// An operand is (offset, stride of matrices, of rows, of columns). Neighbouring members take
// neighbouring rows, and each a texel's worth of columns.
void load(bool is_b, ivec4 operand, int matrix, int first, int count, int end, int to_column) {
  int start = operand.x + matrix * operand.y;
  FOR_SHARE(item, 0, ROWS * ((count + LANES - 1) / LANES)) {
    int run = item, row = index_peel(run, ROWS), held = -1;
    uvec4 texel = uvec4(0u);
    for (int column = run * LANES; column < min(run * LANES + LANES, count); column++) {
      int address = start + row * operand.z + min(first + column, end - 1) * operand.w;
      int wanted = index_divide(address, LANES);
      if (wanted != held) texel = is_b ? fetch1(wanted) : fetch0(wanted);
      held = wanted;
      workspace[place_of(row, to_column + column)] = PICK(texel, address);
    }
  }
}

// Stores `count` columns, perhaps A's diagonal, and zeros up to a whole texel, from texel `first`
// of each row on.
void save(int matrix, int from_column, int count, bool adds_diagonal, int first) {
  int end = count + int(adds_diagonal);
  FOR_SHARE(item, 0, ROWS * ((end + LANES - 1) / LANES)) {
    int run = item, row = index_peel(run, ROWS);
    uvec4 texel = uvec4(0u);
    for (int lane = 0; lane < min(LANES, end - run * LANES); lane++) {
      int column = run * LANES + lane;
      texel |= PLACE(workspace[place_of(row, column < count ? from_column + column : row)], lane);
    }
    store((matrix * ROWS + row) * u_row_texels + first + run, texel);
  }
}

void main() {
  int id = int(gl_LocalInvocationID.x), team = id >> TEAM_SHIFT;
  int slot = group_number() * (GROUP_SIZE >> TEAM_SHIFT) + team;
#if !IS_SOLO
  member = id & (TEAM_SIZE - 1);
  origin = (SHARED_ELEMENTS != 0 ? team : slot) * u_slot_elements + HELD_ROWS;
#endif
  // A team past the end repeats the last one's work, and stores nothing.
  bool is_needed = u_first_slot + slot < u_end_slot;
  int matrix = min(u_first_slot + slot, u_end_slot - 1);
  int first = index_peel(matrix, u_pieces) * PIECE;

  load(false, params[u_operands], matrix, 0, COLUMNS, COLUMNS, 0);
  load(true, params[u_operands + 1], matrix, first, PIECE, u_b_columns, B_COLUMN);
  synchronise();
  factorise();
  synchronise();
  if (is_needed) {
    if (GIVES_A != 0 && first == 0) save(matrix, 0, B_COLUMN, false, 0);
    bool is_last_piece = IS_SOLO != 0 || first + PIECE >= u_b_columns;
    save(matrix, B_COLUMN, IS_SOLO != 0 ? PIECE : min(PIECE, u_b_columns - first),
         GIVES_PIVOTS != 0 && is_last_piece, (GIVES_A * (B_COLUMN + LANES - 1) + first) / LANES);
  }
}
