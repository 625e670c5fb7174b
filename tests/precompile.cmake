# Parses the standard headers once for the large targets, which saves a quarter of a debug build.
# `scripts/lint --each-file` reads each file alone, and so still finds a missing #include.
target_precompile_headers(gwatt_model PRIVATE
  <algorithm> <array> <atomic> <bitset> <charconv> <chrono> <cmath> <condition_variable> <deque>
  <functional> <map> <memory> <mutex> <optional> <ranges> <set> <span> <string> <thread> <variant>
  <vector>)
gwatt_targets_under(${PROJECT_SOURCE_DIR}/src targets)
list(REMOVE_ITEM targets gwatt_model gwatt_page_template)
foreach(target IN LISTS targets ITEMS gwatt_simulator_objects gwatt_helper_parts gwatt_tests gwatt_fuzz)
  if(NOT TARGET ${target})
    continue()
  endif()
  # A program's -fPIE would not match the header's -fPIC.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${target} PRIVATE -fPIC)
  target_precompile_headers(${target} REUSE_FROM gwatt_model)
endforeach()
