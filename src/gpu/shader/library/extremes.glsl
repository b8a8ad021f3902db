// Float32 as integer keys, of which the largest wins a reduction. NaN has the largest of all.
// Comparing floats by NumPy's rules takes a dozen instructions; comparing keys takes one.

const int KEY_OF_NAN = 0x7fffffff;

int flip_negative(int bits) { return bits ^ (bits >> 31 & 0x7fffffff); }
bool are_bits_nan(uint bits) { return (bits & ~F32_SIGN) > F32_INFINITY; }

int key_for_max(uint bits) { return are_bits_nan(bits) ? KEY_OF_NAN : flip_negative(int(bits)); }
int key_for_min(uint bits) { return are_bits_nan(bits) ? KEY_OF_NAN : ~flip_negative(int(bits)); }
uint bits_of_max(int key) { return key == KEY_OF_NAN ? F32_NAN : uint(flip_negative(key)); }
uint bits_of_min(int key) { return key == KEY_OF_NAN ? F32_NAN : uint(flip_negative(~key)); }

// Both zeros have one key, so that the first of them wins.
int key_for_argmax(uint bits) {
  return are_bits_nan(bits) ? KEY_OF_NAN : rank_f32(uintBitsToFloat(bits));
}

int key_for_argmin(uint bits) { return key_for_argmax(bits ^ F32_SIGN); }

// In a third of the instructions, for distances and other values of which only NaN may have a sign.
int key_for_argmin_of_sizes(uint bits) {
  return int(F32_SIGN + F32_INFINITY - min(bits, F32_INFINITY + 1u));
}
