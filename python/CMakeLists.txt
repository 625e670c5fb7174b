find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  message(FATAL_ERROR "Python 3.10 or later and its headers are needed. "
    "On Debian or Ubuntu: sudo apt-get install python3-dev")
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN gwatt
  native/cells.cpp
  native/lease.cpp
  native/meter.cpp
  native/metrics.cpp
  native/module.cpp
  native/monitor.cpp
  native/sysinfo.cpp
  native/timer.cpp)
target_link_libraries(_native PRIVATE gwatt_library)
set_target_properties(_native PROPERTIES INSTALL_RPATH $ORIGIN/lib)

# Each part finds the probe, the guard and the simulator relative to itself.
function(install_helpers bin lib)
  install(TARGETS gwatt-probe gwatt-guard DESTINATION ${bin})
  install(TARGETS gwatt_simulator DESTINATION ${lib}/gwatt)
  install(TARGETS gwatt_simulator_535 DESTINATION ${lib}/gwatt/535)
endfunction()

if(NOT SKBUILD)
  set_target_properties(_native PROPERTIES EXCLUDE_FROM_ALL ON)  # It is here for clang-tidy.
  return()
endif()
install(TARGETS _native DESTINATION gwatt)
install(TARGETS gwatt_library LIBRARY DESTINATION gwatt/lib NAMELINK_SKIP)
install_helpers(gwatt/bin gwatt/lib)

# The command is the program itself. A Python launcher would make it ten times slower to start.
if(GWATT_WITH_COMMAND)
  install(TARGETS gwatt DESTINATION ${SKBUILD_SCRIPTS_DIR})
  install_helpers(${SKBUILD_SCRIPTS_DIR} ${SKBUILD_DATA_DIR}/lib)
else()
  install(PROGRAMS command-missing DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME gwatt)
endif()
