// Reduces the last axis with a whole group on each chunk of u_window quads. The group stores one
// texel: its result, then lanes that change nothing when the next pass takes them in.

shared Partial partials[GROUP_SIZE];

// GPUs keep texels that are above one another in one memory sector, so neighbouring invocations
// walk down 1 << u_band_shift rows of the source, each 1 << u_row_shift quads long.
int banded(int quad) {
  int row = quad & ((1 << u_band_shift) - 1);
  ivec2 rest = texel_position(quad >> u_band_shift, u_row_shift);
  return ((rest.y << u_band_shift | row) << u_row_shift) + rest.x;
}

void main() {
  int id = int(gl_LocalInvocationID.x);
  int row = group_number();
  int chunk = index_peel(row, u_chunks);
  int start = row * u_length;
  int first = (start >> 2) + chunk * u_window;
  Partial total = empty_partial();
  for (int quad = id; quad < u_window; quad += 4 * GROUP_SIZE) {
    Partial a = reduce_quad(first + banded(quad), start);
    Partial b = reduce_quad(first + banded(quad + GROUP_SIZE), start);
    Partial c = reduce_quad(first + banded(quad + 2 * GROUP_SIZE), start);
    Partial d = reduce_quad(first + banded(quad + 3 * GROUP_SIZE), start);
    total = combine(total, combine(combine(a, b), combine(c, d)));
  }
  for (int remaining = GROUP_SIZE / 2; remaining > 0; remaining /= 2) {
    if (id >= remaining && id < 2 * remaining) partials[id] = total;
    barrier();
    if (id < remaining) total = combine(total, partials[id + remaining]);
  }
  if (id != 0) return;
  uvec4 result = PLACE(partial_bits(total), 0);
  for (int lane = 1; lane < LANES; lane++) result |= PLACE(partial_bits(empty_partial()), lane);
  store(group_number(), result);
}
