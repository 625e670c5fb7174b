find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  message(FATAL_ERROR "Python 3.10 or later and its headers are needed. "
    "On Debian or Ubuntu: sudo apt-get install python3-dev")
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED NO_CMAKE_FIND_ROOT_PATH)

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

if(NOT SKBUILD)
  set_target_properties(_native PROPERTIES EXCLUDE_FROM_ALL ON)  # It is here for clang-tidy.
  return()
endif()
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME wheel)
install(TARGETS _native DESTINATION gwatt)
install(TARGETS gwatt_library LIBRARY DESTINATION gwatt/lib NAMELINK_SKIP)
gwatt_install_helpers(gwatt/bin gwatt/lib)

# The command is the program itself. A Python launcher would make it ten times slower to start.
if(GWATT_WITH_COMMAND)
  install(TARGETS gwatt DESTINATION ${SKBUILD_SCRIPTS_DIR})
  gwatt_install_helpers(${SKBUILD_SCRIPTS_DIR} ${SKBUILD_DATA_DIR}/lib)
else()
  install(PROGRAMS command-missing DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME gwatt)
endif()

set(licenses ${SKBUILD_METADATA_DIR}/licenses)
gwatt_install_notices(${licenses})
file(GLOB nanobind_license ${nanobind_DIR}/../../nanobind-*.dist-info/licenses/LICENSE)
install(FILES ${nanobind_license} DESTINATION ${licenses} RENAME nanobind.txt)
# nanobind brings this one, whose licence is its header's first comment.
file(GLOB robin_map ${nanobind_DIR}/../ext/robin_map/include/tsl/robin_map.h)
if(robin_map)
  file(READ ${robin_map} text)
  string(FIND "${text}" "#ifndef" length)
  string(SUBSTRING "${text}" 0 ${length} text)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/robin-map.txt "${text}")
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/robin-map.txt DESTINATION ${licenses})
endif()
