add_library(gwatt_control STATIC
  conflicts.cpp
  devices.cpp
  guard_client.cpp
  journal.cpp
  lease.cpp
  permission.cpp
  reservations.cpp
  setting_values.cpp
  status.cpp)
target_link_libraries(gwatt_control PUBLIC gwatt_monitor)

add_executable(gwatt-guard
  guard/amd_clock.cpp
  guard/attribute.cpp
  guard/device_controller.cpp
  guard/drm_settings.cpp
  guard/jetson_settings.cpp
  guard/journal_store.cpp
  guard/main.cpp
  guard/nvml_settings.cpp)
target_link_libraries(gwatt-guard PRIVATE gwatt_control)
