add_library(gwatt_metrics_api OBJECT common.cpp metrics.cpp)
target_link_libraries(gwatt_metrics_api PUBLIC gwatt_metrics)

add_library(gwatt_library SHARED control.cpp energy.cpp monitor.cpp records.cpp sysinfo.cpp)
target_include_directories(gwatt_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(gwatt_library PRIVATE gwatt_metrics_api gwatt_energy gwatt_metrics gwatt_sysinfo)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# Threads call into it as they end, so dlclose must not unload it.
target_link_options(gwatt_library PRIVATE
  LINKER:--version-script=${exports} LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
set_target_properties(gwatt_library PROPERTIES OUTPUT_NAME gwatt SOVERSION 0 LINK_DEPENDS ${exports})
