set(inspector ${CMAKE_CURRENT_SOURCE_DIR}/inspector.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${inspector})
file(READ ${inspector} inspector_script)
file(CONFIGURE OUTPUT generated/inspector.hpp @ONLY
  CONTENT "#pragma once\ninline constexpr char inspector_script[] = R\"script(@inspector_script@)script\";\n")
set_source_files_properties(python.cpp PROPERTIES
  COMPILE_OPTIONS "-isystem;${CMAKE_CURRENT_BINARY_DIR}/generated;-Wno-overlength-strings")

add_library(gwatt_sysinfo STATIC
  child_report.cpp
  cpu.cpp
  elf.cpp
  frameworks.cpp
  info_json.cpp
  library_locator.cpp
  machine.cpp
  nvidia.cpp
  python.cpp
  system.cpp
  topology.cpp
  doctor/access_checks.cpp
  doctor/build_checks.cpp
  doctor/check_context.cpp
  doctor/doctor.cpp
  doctor/driver_checks.cpp
  doctor/health_checks.cpp
  doctor/import_checks.cpp
  doctor/verdict.cpp)
target_link_libraries(gwatt_sysinfo PUBLIC gwatt_control)
gwatt_optimise_for_size(gwatt_sysinfo)
