# Parses the standard headers once for the large targets, which saves a quarter of a debug build.
# clang-tidy reads each file alone, and so still finds a missing #include.
target_precompile_headers(gwatt_base PRIVATE
  <algorithm> <array> <atomic> <bitset> <charconv> <chrono> <cmath> <condition_variable> <deque>
  <functional> <map> <memory> <mutex> <optional> <ranges> <set> <span> <string> <thread> <variant>
  <vector>)
foreach(target gwatt_metrics gwatt_core gwatt_sysinfo gwatt_metrics_api gwatt_library gwatt_presentation
    gwatt_fleet gwatt_simulator_objects gwatt-probe gwatt-guard gwatt gwatt_tests gwatt_fuzz)
  if(NOT TARGET ${target})
    continue()
  endif()
  # A program's -fPIE would not match the header's -fPIC.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${target} PRIVATE -fPIC)
  target_precompile_headers(${target} REUSE_FROM gwatt_base)
endforeach()
