# Each folder is one target, gwatt_FOLDER, and is listed after those that it may include.

# gwatt_add_folder(FOLDER [TYPE STATIC|OBJECT|SHARED|MODULE|PROGRAM] [NAME target] [SMALL]
#                  [EXCEPT subfolder...] [USES target...])
# The target has every .cpp file in the folder and below. SMALL is for code that waits for other
# programs, or runs once: optimising it for speed would only double its size.
function(gwatt_add_folder folder)
  cmake_parse_arguments(ARG "SMALL" "TYPE;NAME" "EXCEPT;USES" ${ARGN})
  cmake_path(GET folder FILENAME target)
  set(target gwatt_${target})
  if(ARG_NAME)
    set(target ${ARG_NAME})
  endif()
  file(GLOB_RECURSE entries LIST_DIRECTORIES true ${folder}/*.cpp)
  foreach(other IN LISTS ARG_EXCEPT)
    list(FILTER entries EXCLUDE REGEX "/src/${folder}/${other}(/|\\.cpp$|$)")
  endforeach()
  set(sources ${entries})
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  # A directory changes when a file comes or goes, and CMake then runs again.
  list(FILTER entries EXCLUDE REGEX "\\.cpp$|__pycache__")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder} ${entries})
  if(ARG_TYPE STREQUAL PROGRAM)
    add_executable(${target} ${sources})
  elseif(ARG_TYPE)
    add_library(${target} ${ARG_TYPE} ${sources})
  else()
    add_library(${target} STATIC ${sources})
  endif()
  target_link_libraries(${target} PUBLIC ${ARG_USES})
  if(ARG_SMALL)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Os>)
  endif()
endfunction()

set(generated_options -isystem ${CMAKE_CURRENT_BINARY_DIR}/generated -Wno-overlength-strings)

# lib: these go into libgwatt, so they may use the standard library and libc alone.
gwatt_add_folder(lib/model USES Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(gwatt_model PUBLIC . ../include)
target_compile_definitions(gwatt_model PUBLIC GWATT_VERSION="${PROJECT_VERSION}")
gwatt_add_folder(lib/text USES gwatt_model)
gwatt_add_folder(lib/os USES gwatt_text)
# It is no archive, because the linker is told to export nothing from those.
gwatt_add_folder(lib/metrics TYPE OBJECT USES gwatt_os)
gwatt_add_folder(lib/health USES gwatt_os)
gwatt_add_folder(lib/sources EXCEPT nvml/probe USES gwatt_health)
gwatt_add_folder(lib/sources/nvml/probe TYPE PROGRAM NAME gwatt-probe USES gwatt_sources)
gwatt_add_folder(lib/owners USES gwatt_sources)
gwatt_add_folder(lib/monitor USES gwatt_owners)
gwatt_add_folder(lib/energy USES gwatt_monitor)
gwatt_add_folder(lib/control EXCEPT guard USES gwatt_monitor)
gwatt_add_folder(lib/control/guard TYPE PROGRAM NAME gwatt-guard USES gwatt_control)

gwatt_add_folder(lib/sysinfo SMALL USES gwatt_control)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS lib/sysinfo/inspector.py)
file(READ lib/sysinfo/inspector.py inspector_script)
file(CONFIGURE OUTPUT generated/inspector.hpp @ONLY
  CONTENT "#pragma once\ninline constexpr char inspector_script[] = R\"script(@inspector_script@)script\";\n")
target_compile_options(gwatt_sysinfo PRIVATE ${generated_options})

# The metrics' part of the interface is apart, for the test that takes the metrics alone.
add_library(gwatt_metrics_api OBJECT lib/api/common.cpp lib/api/metrics.cpp)
target_link_libraries(gwatt_metrics_api PUBLIC gwatt_metrics)
gwatt_add_folder(lib/api TYPE SHARED NAME gwatt_library EXCEPT common metrics)
target_include_directories(gwatt_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(gwatt_library PRIVATE gwatt_metrics_api gwatt_metrics gwatt_energy gwatt_sysinfo)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/lib/api/exports.map)
# Threads call into it as they end, so dlclose must not unload it.
target_link_options(gwatt_library PRIVATE
  LINKER:--version-script=${exports} LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
set_target_properties(gwatt_library PROPERTIES OUTPUT_NAME gwatt SOVERSION 0 LINK_DEPENDS ${exports})

if(NOT GWATT_WITH_COMMAND)
  return()
endif()

# hooks: `gwatt run` puts these into a job.
gwatt_add_folder(hooks/nvtx TYPE MODULE NAME gwatt-nvtx SMALL USES gwatt_metrics)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/hooks/nvtx/exports.map)
target_link_options(gwatt-nvtx PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
set_target_properties(gwatt-nvtx PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gwatt LINK_DEPENDS ${exports})
file(GLOB_RECURSE python_hook RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/hooks hooks/python/*.py)
foreach(file IN LISTS python_hook)
  configure_file(hooks/${file} ${PROJECT_BINARY_DIR}/lib/gwatt/${file} COPYONLY)
endforeach()

include_directories(SYSTEM ${RAPIDJSON_INCLUDE_DIRS} ${CURL_INCLUDE_DIRS} ${CURSES_INCLUDE_DIRS}
  ${GWATT_YAML_INCLUDE_DIR} ${GWATT_ZSTD_INCLUDE_DIR})

gwatt_add_folder(pipeline/formats USES gwatt_sources ${GWATT_PUGIXML} ${GWATT_ZSTD} ZLIB::ZLIB)
# RapidJSON is fast only with its small steps inlined, so this file is compiled alone, at -O3.
set_source_files_properties(pipeline/formats/io/json_line.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
# On a stream, RapidJSON 1.1 adds an offset to its stack's null pointer before it first allocates.
set_source_files_properties(pipeline/formats/trace/profiler_trace.cpp PROPERTIES
  COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
gwatt_add_folder(pipeline/allocations SMALL USES gwatt_formats gwatt_owners)
gwatt_add_folder(pipeline EXCEPT formats allocations USES gwatt_allocations gwatt_energy gwatt_metrics)
target_sources(gwatt_pipeline PRIVATE $<TARGET_OBJECTS:gwatt_metrics>)

gwatt_add_folder(render USES gwatt_os)
file(GLOB page_files render/page/*)
add_custom_command(OUTPUT generated/page_template.hpp DEPENDS ${page_files} render/page_template.cmake
  COMMAND ${CMAKE_COMMAND} -D PAGE=${CMAKE_CURRENT_SOURCE_DIR}/render/page
    -D OUTPUT=generated/page_template.hpp -P ${CMAKE_CURRENT_SOURCE_DIR}/render/page_template.cmake)
add_custom_target(gwatt_page_template DEPENDS generated/page_template.hpp)
add_dependencies(gwatt_render gwatt_page_template)
target_compile_options(gwatt_render PRIVATE ${generated_options})

gwatt_add_folder(features/table USES gwatt_health gwatt_render)
gwatt_add_folder(features/record SMALL USES gwatt_pipeline gwatt_render)
gwatt_add_folder(features/report USES gwatt_pipeline gwatt_render)
gwatt_add_folder(features/compare SMALL USES gwatt_report)
gwatt_add_folder(features/lock SMALL USES gwatt_control gwatt_pipeline gwatt_render)
gwatt_add_folder(features/run SMALL USES gwatt_lock gwatt_record gwatt_report)
gwatt_add_folder(features/pick SMALL USES gwatt_run)
gwatt_add_folder(features/tune SMALL USES gwatt_run)
gwatt_add_folder(features/govern SMALL USES gwatt_tune)
gwatt_add_folder(features/info SMALL USES gwatt_sysinfo gwatt_render)
gwatt_add_folder(features/health NAME gwatt_health_feature SMALL USES gwatt_sysinfo gwatt_pipeline gwatt_table)
gwatt_add_folder(features/exporter SMALL USES gwatt_record gwatt_report Boost::headers ${GWATT_YAML})
# Boost 1.74's coroutines do not compile with g++ 12.
set_source_files_properties(features/exporter/http_server.cpp PROPERTIES
  COMPILE_DEFINITIONS BOOST_ASIO_DISABLE_CO_AWAIT)
gwatt_add_folder(features/cluster SMALL USES gwatt_exporter gwatt_pick)
gwatt_add_folder(features/top USES gwatt_cluster gwatt_table ${GWATT_CURSES})

gwatt_add_folder(cli TYPE PROGRAM NAME gwatt SMALL USES gwatt_compare gwatt_health_feature gwatt_info gwatt_top gwatt_govern CLI11::CLI11)
add_dependencies(gwatt gwatt-probe gwatt-guard gwatt-nvtx)
