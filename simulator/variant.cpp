#include "config.hpp"

bool gwatt::sim::is_early_535_library() { return GWATT_EARLY_535; }
