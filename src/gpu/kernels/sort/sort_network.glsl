// Sorts short rows in shared memory with a bitonic network, and gives the elements' positions. A
// group takes as many rows as fit in SLOTS, each padded to 1 << u_row_shift.

shared KEY keys[SLOTS];
shared int origins[SLOTS];  // the slot that a key began in, which breaks ties

// The position of the element that a slot holds, or -1 for padding.
int position_of(int slot) {
  ivec2 place = texel_position(slot, u_row_shift);
  int row = group_number() * (SLOTS >> u_row_shift) + place.y;
  return place.x < u_length && row < u_rows ? row * u_length + place.x : -1;
}

void put_in_order(int low, int high) {
  KEY low_key = keys[low], high_key = keys[high];
  int low_origin = origins[low], high_origin = origins[high];
  if (low_key == high_key ? low_origin < high_origin : KEY_LESS(low_key, high_key)) return;
  keys[low] = high_key;
  keys[high] = low_key;
  origins[low] = high_origin;
  origins[high] = low_origin;
}

void main() {
  int id = int(gl_LocalInvocationID.x);
  for (int slot = id; slot < SLOTS; slot += GROUP_SIZE) {
    int position = position_of(slot);
    keys[slot] = position < 0 ? KEY(0xffffffffu) : key_at(position);
    origins[slot] = slot;
  }
  barrier();
  for (int sorted = 1; sorted < u_length; sorted *= 2) {
    for (int reach = sorted; reach > 0; reach /= 2) {
      // The first step of a merge pairs mirror images, so that every run ascends.
      int partner_mask = reach == sorted ? 2 * reach - 1 : reach;
      for (int pair = id; pair < SLOTS / 2; pair += GROUP_SIZE) {
        int low = 2 * pair - (pair & (reach - 1));
        put_in_order(low, low ^ partner_mask);
      }
      barrier();
    }
  }
  for (int slot = id; slot < SLOTS; slot += GROUP_SIZE) {
    int position = position_of(slot);
    if (position >= 0) store_word(position, uint(position + (origins[slot] - slot)));
  }
}
