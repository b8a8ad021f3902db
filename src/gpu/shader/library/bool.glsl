// Ops on bool. Arithmetic saturates, and false orders before true.

// Unlike the operators, these compute both sides. A branch around the second would keep the fetches
// of neighbouring elements from overlapping.
bool both(bool a, bool b) { return a && b; }
bool either(bool a, bool b) { return a || b; }

bool add_bool(bool a, bool b) { return a || b; }
bool multiply_bool(bool a, bool b) { return a && b; }
bool maximum_bool(bool a, bool b) { return a || b; }
bool minimum_bool(bool a, bool b) { return a && b; }

bool equal_bool(bool a, bool b) { return a == b; }
bool not_equal_bool(bool a, bool b) { return a != b; }
bool less_bool(bool a, bool b) { return !a && b; }
bool less_equal_bool(bool a, bool b) { return !a || b; }
bool greater_bool(bool a, bool b) { return a && !b; }
bool greater_equal_bool(bool a, bool b) { return a || !b; }

bool logical_and_bool(bool a, bool b) { return a && b; }
bool logical_or_bool(bool a, bool b) { return a || b; }
bool logical_xor_bool(bool a, bool b) { return a != b; }
bool logical_not_bool(bool x) { return !x; }

bool bitwise_and_bool(bool a, bool b) { return a && b; }
bool bitwise_or_bool(bool a, bool b) { return a || b; }
bool bitwise_xor_bool(bool a, bool b) { return a != b; }
bool bitwise_invert_bool(bool x) { return !x; }
