#include "gwatt/gwatt.h"

const char* gwatt_version() { return GWATT_VERSION; }
