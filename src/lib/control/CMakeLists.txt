add_library(gwatt_control STATIC
  devices.cpp
  guard_link.cpp
  journal.cpp
  knobs.cpp
  lease.cpp
  neighbours.cpp
  overview.cpp
  permission.cpp
  reservations.cpp)
target_link_libraries(gwatt_control PUBLIC gwatt_monitor)

add_executable(gwatt-guard
  guard/amd_clock.cpp
  guard/attribute.cpp
  guard/drm_settings.cpp
  guard/jetson_settings.cpp
  guard/journal_store.cpp
  guard/keeper.cpp
  guard/main.cpp
  guard/nvml_settings.cpp)
target_link_libraries(gwatt-guard PRIVATE gwatt_control)
