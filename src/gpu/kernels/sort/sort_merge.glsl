// One pass of a merge sort: within each row, joins pairs of sorted runs of u_sorted items. The
// items are the elements or, with GIVES_POSITIONS, their positions, which are in source 1.

#if GIVES_POSITIONS
#define ITEM_BITS uint
#else
#define ITEM_BITS KEY
#endif

struct Item {
  ITEM_BITS bits;
  KEY key;
};

Item item_at(int index) {
#if GIVES_POSITIONS
  uint position = u_sorted == 1 ? uint(index) : pick_4(fetch1(index >> 2), index);
  return Item(position, key_at(int(position)));
#else
  KEY bits = element_bits(index);
  return Item(bits, key_of(bits));
#endif
}

// What remains of the two runs. An invocation goes on from one output to the next.
int left = 0, left_end = 0, right = 0, right_end = 0;
Item left_item, right_item;

// Finds how many of the outputs before `index` come from the left run, which wins ties.
void begin_merge(int index) {
  int row = index;
  int column = index_peel(row, u_length);
  int earlier = int(uint(column) & (2u * uint(u_sorted) - 1u));
  int remaining = u_length - (column - earlier);
  int left_length = min(u_sorted, remaining);
  int right_length = min(u_sorted, remaining - left_length);
  left = index - earlier;
  left_end = left + left_length;
  right_end = left_end + right_length;
  int low = max(0, earlier - right_length);
  int high = min(earlier, left_length);
  while (low < high) {
    int middle = low + ((high - low) >> 1);
    bool right_wins =
        KEY_LESS(item_at(left_end + (earlier - middle - 1)).key, item_at(left + middle).key);
    high = right_wins ? middle : high;
    low = right_wins ? low : middle + 1;
  }
  left += low;
  right = left_end + (earlier - low);
  left_item = item_at(left);
  right_item = item_at(right);
}

ITEM_BITS take_item() {
  bool takes_right =
      left == left_end || (right < right_end && KEY_LESS(right_item.key, left_item.key));
  ITEM_BITS bits = takes_right ? right_item.bits : left_item.bits;
  left += int(!takes_right);
  right += int(takes_right);
  Item next = item_at(takes_right ? right : left);
  if (takes_right) right_item = next;
  else left_item = next;
  return bits;
}

uvec4 texel_at(int texel) {
  uvec4 result = uvec4(0u);
  // Two loops, because llvmpipe would run the search for every lane if it were under a branch.
  // u_zero keeps them rolled: NVIDIA's compiler unrolls them wrongly for two lanes.
  int lanes = LANES + int(u_zero);
  for (int lane = 0; lane < lanes;) {
    if (left == left_end && right == right_end) begin_merge(texel * LANES + lane);
    do result |= PLACE(take_item(), lane);
    while (++lane < lanes && (left != left_end || right != right_end));
  }
  return result;
}
