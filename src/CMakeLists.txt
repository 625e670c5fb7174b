# What every program and the simulator share.
add_library(gwatt_base STATIC
  model/jetson_rails.cpp
  model/snapshot.cpp
  model/throttle.cpp
  os/errands.cpp
  os/file.cpp
  os/helper_process.cpp
  text/strings.cpp
  text/unicode.cpp
  sources/nvml/protocol.cpp)
target_include_directories(gwatt_base PUBLIC . ../include)
target_compile_definitions(gwatt_base PUBLIC GWATT_VERSION="${PROJECT_VERSION}")
target_link_libraries(gwatt_base PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

# Live readings. It goes into libgwatt, so it may use the standard library and libc alone.
add_library(gwatt_core STATIC
  sources/pci.cpp
  sources/process_stat.cpp
  sources/system_root.cpp
  sources/drm/amd_card.cpp
  sources/drm/client_finder.cpp
  sources/drm/drm_source.cpp
  sources/drm/fdinfo.cpp
  sources/drm/gpu_metrics.cpp
  sources/drm/intel_card.cpp
  sources/drm/kfd.cpp
  sources/drm/process_lister.cpp
  sources/host/host_source.cpp
  sources/jetson/board.cpp
  sources/jetson/jetson_source.cpp
  sources/jetson/nvmap.cpp
  sources/nvml/gpu_cache.cpp
  sources/nvml/nvml_source.cpp
  sources/nvml/probe_client.cpp
  sources/power/power_source.cpp
  sources/power/rapl.cpp
  owners/cgroup.cpp
  owners/owners.cpp
  owners/pod_names.cpp
  owners/proc_files.cpp
  monitor/monitor.cpp
  monitor/selection.cpp
  monitor/settings.cpp)
target_link_libraries(gwatt_core PUBLIC gwatt_base)

add_library(gwatt_presentation STATIC
  formats/json.cpp
  formats/line_reader.cpp
  formats/log_reader.cpp
  formats/smi_cell.cpp
  formats/smi_csv.cpp
  formats/smi_csv_columns.cpp
  formats/smi_xml.cpp
  formats/smi_xml_document.cpp
  formats/stat_lines.cpp
  formats/tar.cpp
  formats/tegrastats.cpp
  formats/timestamp.cpp
  views/cells.cpp
  views/field_list.cpp
  views/gpu_rows.cpp
  views/host_rows.cpp
  views/process_rows.cpp
  views/styled.cpp
  views/table.cpp)
target_link_libraries(gwatt_presentation PUBLIC gwatt_base PRIVATE ${GWATT_PUGIXML} ZLIB::ZLIB)

add_library(gwatt_library SHARED api/version.cpp)
target_link_libraries(gwatt_library PRIVATE gwatt_core)
set_target_properties(gwatt_library PROPERTIES OUTPUT_NAME gwatt SOVERSION 0)

add_executable(gwatt-probe
  sources/nvml/probe/device.cpp
  sources/nvml/probe/gpm.cpp
  sources/nvml/probe/library.cpp
  sources/nvml/probe/main.cpp
  sources/nvml/probe/mig.cpp
  sources/nvml/probe/processes.cpp
  sources/nvml/probe/readers.cpp
  sources/nvml/probe/scheduler.cpp
  sources/nvml/probe/uplink.cpp
  sources/nvml/probe/worker.cpp)
target_link_libraries(gwatt-probe PRIVATE gwatt_base)

add_executable(gwatt
  cli/capture.cpp
  cli/console.cpp
  cli/feed.cpp
  cli/fields.cpp
  cli/main.cpp
  cli/stat.cpp
  cli/top.cpp)
target_link_libraries(gwatt PRIVATE gwatt_core gwatt_presentation CLI11::CLI11)
add_dependencies(gwatt gwatt-probe)
