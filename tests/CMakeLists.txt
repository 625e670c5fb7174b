find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

if(NOT EXISTS "${GWATT_NVML_HEADER}")
  message(FATAL_ERROR "Set GWATT_NVML_HEADER to NVIDIA's nvml.h. scripts/test does that.")
endif()
get_filename_component(nvml_header_directory ${GWATT_NVML_HEADER} DIRECTORY)

# The unit tests lie in the folders that mirror src. The guard's controller is compiled in without
# the settings of real devices: lib/control/device_controller_test.cpp has made-up ones.
set(mirrors lib pipeline render features)
list(TRANSFORM mirrors APPEND /*_test.cpp OUTPUT_VARIABLE patterns)
file(GLOB_RECURSE folders LIST_DIRECTORIES true ${patterns})
set(unit_tests ${folders})
list(FILTER unit_tests INCLUDE REGEX "\\.cpp$")
# A directory changes when a file comes or goes, and CMake then runs again.
list(FILTER folders EXCLUDE REGEX "\\.cpp$|__pycache__")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${mirrors} ${folders})
set(guard ${PROJECT_SOURCE_DIR}/src/lib/control/guard)
add_library(gwatt_helper_parts OBJECT ${guard}/device_controller.cpp ${guard}/journal_store.cpp
  ${PROJECT_SOURCE_DIR}/src/lib/sources/nvml/probe/scheduler.cpp)
target_link_libraries(gwatt_helper_parts PUBLIC gwatt_control)
add_executable(gwatt_tests abi/header_test.cpp ${unit_tests})
target_include_directories(gwatt_tests PRIVATE . ../simulator)
target_include_directories(gwatt_tests SYSTEM PRIVATE ${nvml_header_directory})
target_link_libraries(gwatt_tests PRIVATE
  gwatt_helper_parts gwatt_compare gwatt_health_feature gwatt_top gwatt_govern gwatt_library GTest::gtest_main rapidcheck)
# One process runs them all, because a sanitised program takes longer to start than most of them take.
add_test(NAME unit COMMAND gwatt_tests --gtest_brief=1)
add_dependencies(gwatt_tests gwatt-guard gwatt-probe gwatt_simulator)
set_tests_properties(unit PROPERTIES ENVIRONMENT RC_PARAMS=seed=1 TIMEOUT 600)

add_executable(c_api_test api/c_api_test.c)
set_target_properties(c_api_test PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(c_api_test PRIVATE gwatt_library m)
add_test(NAME c_api COMMAND c_api_test)
add_dependencies(c_api_test gwatt-guard gwatt-probe gwatt_simulator)

add_executable(snapshot_test api/energy_test.cpp api/snapshot_test.cpp)
target_link_libraries(snapshot_test PRIVATE gwatt_library GTest::gtest_main)
gtest_discover_tests(snapshot_test DISCOVERY_MODE PRE_TEST)

add_executable(threads_test api/threads_test.cpp)
target_link_libraries(threads_test PRIVATE gwatt_os gwatt_library GTest::gtest_main)
gtest_discover_tests(threads_test DISCOVERY_MODE PRE_TEST)
add_dependencies(threads_test gwatt-guard gwatt-probe gwatt_simulator)

add_executable(busy_program support/busy_program.cpp)
target_link_libraries(busy_program PRIVATE gwatt_library Threads::Threads)

# It takes the metrics alone, which is all that the preset `threads` has to compile.
add_executable(metrics_test api/metrics_test.cpp api/metrics_threads_test.cpp)
target_link_libraries(metrics_test PRIVATE
  gwatt_metrics_api gwatt_metrics GTest::gtest_main rapidcheck)
set(test_environment RC_PARAMS=seed=1 GWATT_RUNTIME_DIR=${CMAKE_CURRENT_BINARY_DIR})
add_test(NAME metrics COMMAND metrics_test)
set_tests_properties(metrics c_api PROPERTIES ENVIRONMENT "${test_environment}")

# The headers promise C++17.
foreach(language c cpp)
  add_executable(example_${language} ../examples/metrics.${language})
  set_target_properties(example_${language} PROPERTIES CXX_STANDARD 17)
  target_link_libraries(example_${language} PRIVATE gwatt_library)
endforeach()

add_executable(example_energy ../examples/energy.c)
target_link_libraries(example_energy PRIVATE gwatt_library)

# The symbols of a driver from before 450, with none of the newer forms of any call.
gwatt_add_simulator(gwatt_simulator_old ${PROJECT_BINARY_DIR}/lib/gwatt/old LACKS
  nvmlDeviceGetComputeRunningProcesses_v2 nvmlDeviceGetComputeRunningProcesses_v3
  nvmlDeviceGetGraphicsRunningProcesses_v2 nvmlDeviceGetGraphicsRunningProcesses_v3
  nvmlDeviceGetMPSComputeRunningProcesses nvmlDeviceGetMPSComputeRunningProcesses_v2
  nvmlDeviceGetMPSComputeRunningProcesses_v3 nvmlDeviceGetRunningProcessDetailList
  nvmlDeviceGetConfComputeMemSizeInfo nvmlDeviceGetMemoryInfo_v2 nvmlDeviceGetTemperatureV
  nvmlDeviceGetCurrentClocksEventReasons nvmlDeviceGetFieldValues nvmlDeviceGetMigMode
  nvmlEventSetWait_v2 nvmlGpmQueryDeviceSupport)

# The tests compile these themselves, without the sanitizers. They are here for clang-tidy.
add_library(kernels OBJECT EXCLUDE_FROM_ALL support/amdgpu_kernel.c support/devfreq_kernel.c)
add_library(made_up_cuda OBJECT EXCLUDE_FROM_ALL simulator/made_up_cuda.c)
add_library(stepping_clock OBJECT EXCLUDE_FROM_ALL support/stepping_clock.c)

add_subdirectory(fuzz)
if(GWATT_UNITY)
  gwatt_batch_targets(gwatt_tests gwatt_helper_parts gwatt_fuzz metrics_test _native)
endif()
include(precompile.cmake)
