add_library(gwatt_sources STATIC
  attribute_file.cpp
  pci.cpp
  system_root.cpp
  drm/amd_card.cpp
  drm/card_files.cpp
  drm/client_finder.cpp
  drm/drm_source.cpp
  drm/fdinfo.cpp
  drm/gpu_metrics.cpp
  drm/intel_card.cpp
  drm/kfd.cpp
  drm/process_lister.cpp
  drm/sensor_files.cpp
  host/host_source.cpp
  jetson/board.cpp
  jetson/jetson_source.cpp
  jetson/nvmap.cpp
  nvml/gpu_cache.cpp
  nvml/nvml_source.cpp
  nvml/probe/library.cpp
  nvml/probe_client.cpp
  power/power_source.cpp
  power/rapl.cpp)
target_link_libraries(gwatt_sources PUBLIC gwatt_os)

add_executable(gwatt-probe
  nvml/probe/caller_channel.cpp
  nvml/probe/device.cpp
  nvml/probe/gpm.cpp
  nvml/probe/main.cpp
  nvml/probe/mig.cpp
  nvml/probe/processes.cpp
  nvml/probe/readers.cpp
  nvml/probe/scheduler.cpp
  nvml/probe/worker.cpp)
target_link_libraries(gwatt-probe PRIVATE gwatt_sources)
