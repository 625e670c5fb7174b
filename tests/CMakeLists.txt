find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

if(NOT EXISTS "${GWATT_NVML_HEADER}")
  message(FATAL_ERROR "Set GWATT_NVML_HEADER to NVIDIA's nvml.h. scripts/test does that.")
endif()
get_filename_component(nvml_header_directory ${GWATT_NVML_HEADER} DIRECTORY)

add_executable(gwatt_tests
  abi/header_test.cpp
  unit/formats_test.cpp
  unit/policies_test.cpp
  unit/properties_test.cpp)
target_include_directories(gwatt_tests PRIVATE ../simulator)
target_include_directories(gwatt_tests SYSTEM PRIVATE ${nvml_header_directory})
target_link_libraries(gwatt_tests PRIVATE
  gwatt_core gwatt_library gwatt_presentation GTest::gtest_main rapidcheck)
gtest_discover_tests(gwatt_tests DISCOVERY_MODE PRE_TEST PROPERTIES ENVIRONMENT RC_PARAMS=seed=1)

# The symbols of a driver from before 450, with none of the newer forms of any call.
gwatt_add_simulator(gwatt_simulator_old ${PROJECT_BINARY_DIR}/lib/gwatt/old LACKS
  nvmlDeviceGetComputeRunningProcesses_v2 nvmlDeviceGetComputeRunningProcesses_v3
  nvmlDeviceGetGraphicsRunningProcesses_v2 nvmlDeviceGetGraphicsRunningProcesses_v3
  nvmlDeviceGetMPSComputeRunningProcesses nvmlDeviceGetMPSComputeRunningProcesses_v2
  nvmlDeviceGetMPSComputeRunningProcesses_v3 nvmlDeviceGetRunningProcessDetailList
  nvmlDeviceGetConfComputeMemSizeInfo nvmlDeviceGetMemoryInfo_v2 nvmlDeviceGetTemperatureV
  nvmlDeviceGetCurrentClocksEventReasons nvmlDeviceGetFieldValues nvmlDeviceGetMigMode
  nvmlEventSetWait_v2 nvmlGpmQueryDeviceSupport)
