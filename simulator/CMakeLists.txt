add_library(gwatt_simulator_objects OBJECT
  api_controls.cpp
  api_cuda.cpp
  api_events.cpp
  api_gpm.cpp
  api_health.cpp
  api_processes.cpp
  api_sensors.cpp
  api_system.cpp
  api_work.cpp
  claims.cpp
  config.cpp
  control_store.cpp
  curve.cpp
  driver.cpp
  history.cpp
  machines.cpp
  physics.cpp
  work_kinds.cpp
  workload.cpp)
target_include_directories(gwatt_simulator_objects PUBLIC .)
target_link_libraries(gwatt_simulator_objects PUBLIC gwatt_os)

# Builds DIRECTORY/libnvidia-ml.so.1 without the symbols that an older driver LACKS.
function(gwatt_add_simulator target directory)
  cmake_parse_arguments(ARG "EARLY_535" "" "LACKS" ${ARGN})
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
  list(TRANSFORM ARG_LACKS APPEND ";\n")
  string(REPLACE ";\n;" ";\n" lacks "${ARG_LACKS}")
  file(CONFIGURE OUTPUT ${script} CONTENT "{ global: nvml*; gwattSim*; cuInit; cuDevice*;\nlocal: ${lacks} *; };\n")
  add_library(${target} MODULE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/variant.cpp)
  target_compile_definitions(${target} PRIVATE GWATT_EARLY_535=$<IF:$<BOOL:${ARG_EARLY_535}>,true,false>)
  target_link_libraries(${target} PRIVATE gwatt_simulator_objects)
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${script} LINKER:-soname,libnvidia-ml.so.1 LINKER:-Bsymbolic)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME nvidia-ml SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${directory} LINK_DEPENDS ${script})
endfunction()

gwatt_add_simulator(gwatt_simulator ${PROJECT_BINARY_DIR}/lib/gwatt)
gwatt_add_simulator(gwatt_simulator_535 ${PROJECT_BINARY_DIR}/lib/gwatt/535 EARLY_535
  LACKS nvmlDeviceGetRunningProcessDetailList nvmlDeviceGetTemperatureV nvmlDeviceGetDriverModel_v2)

# Answers from a dump that scripts/check-hardware wrote.
set(replay_exports ${CMAKE_CURRENT_SOURCE_DIR}/replay/exports.map)
add_library(gwatt_simulator_replay MODULE replay/answers.cpp replay/dump.cpp replay/exports.cpp)
target_link_libraries(gwatt_simulator_replay PRIVATE gwatt_os)
target_link_options(gwatt_simulator_replay PRIVATE
  LINKER:--version-script=${replay_exports} LINKER:-soname,libnvidia-ml.so.1 LINKER:-Bsymbolic)
set_target_properties(gwatt_simulator_replay PROPERTIES OUTPUT_NAME nvidia-ml SUFFIX .so.1
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gwatt/replay LINK_DEPENDS ${replay_exports})
