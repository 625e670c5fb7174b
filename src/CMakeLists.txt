# What every program and the simulator share.
add_library(gwatt_base STATIC
  model/jetson_rails.cpp
  model/packet.cpp
  model/snapshot.cpp
  model/throttle.cpp
  os/errands.cpp
  os/file.cpp
  os/helper_process.cpp
  os/process_stat.cpp
  text/json.cpp
  text/prometheus.cpp
  text/quantities.cpp
  text/strings.cpp
  text/unicode.cpp
  sources/nvml/probe/library.cpp)
target_include_directories(gwatt_base PUBLIC . ../include)
target_compile_definitions(gwatt_base PUBLIC GWATT_VERSION="${PROJECT_VERSION}")
target_link_libraries(gwatt_base PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

# These two go into libgwatt, so they may use the standard library and libc alone.
# The first is no archive, because the linker is told to export nothing from those.
add_library(gwatt_metrics OBJECT
  metrics/carry.cpp
  metrics/definition.cpp
  metrics/edge_search.cpp
  metrics/exposition.cpp
  metrics/format.cpp
  metrics/job_directory.cpp
  metrics/job_sum.cpp
  metrics/job_watch.cpp
  metrics/jobs.cpp
  metrics/jobs_text.cpp
  metrics/lanes.cpp
  metrics/launch.cpp
  metrics/membership.cpp
  metrics/own_text.cpp
  metrics/pages.cpp
  metrics/registry.cpp
  metrics/seat_reader.cpp
  metrics/seat_writer.cpp
  metrics/sections.cpp
  metrics/series_index.cpp
  metrics/sharing.cpp
  metrics/table.cpp
  metrics/updates.cpp)
target_link_libraries(gwatt_metrics PUBLIC gwatt_base)

add_library(gwatt_core STATIC
  sources/pci.cpp
  sources/system_root.cpp
  sources/drm/amd_card.cpp
  sources/drm/card_files.cpp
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
  owners/process_tree.cpp
  monitor/file_selection.cpp
  monitor/monitor.cpp
  monitor/selection.cpp
  monitor/settings.cpp
  energy/counter_trace.cpp
  energy/estimate.cpp
  energy/ledger.cpp
  energy/measurement.cpp
  energy/meter.cpp
  energy/power_trace.cpp
  energy/sensor.cpp
  energy/shares.cpp
  energy/tick_energy.cpp
  control/devices.cpp
  control/guard_link.cpp
  control/journal.cpp
  control/knobs.cpp
  control/lease.cpp
  control/overview.cpp
  control/permission.cpp)
target_link_libraries(gwatt_core PUBLIC gwatt_base)

set(inspector ${CMAKE_CURRENT_SOURCE_DIR}/sysinfo/inspector.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${inspector})
file(READ ${inspector} inspector_script)
file(CONFIGURE OUTPUT generated/inspector.hpp @ONLY
  CONTENT "#pragma once\ninline constexpr char inspector_script[] = R\"script(@inspector_script@)script\";\n")
set_source_files_properties(sysinfo/python.cpp PROPERTIES
  COMPILE_OPTIONS "-isystem;${CMAKE_CURRENT_BINARY_DIR}/generated;-Wno-overlength-strings")

add_library(gwatt_sysinfo STATIC
  sysinfo/children.cpp
  sysinfo/cpu.cpp
  sysinfo/doctor/access_checks.cpp
  sysinfo/doctor/build_checks.cpp
  sysinfo/doctor/doctor.cpp
  sysinfo/doctor/driver_checks.cpp
  sysinfo/doctor/health_checks.cpp
  sysinfo/doctor/import_checks.cpp
  sysinfo/doctor/patient.cpp
  sysinfo/doctor/verdict.cpp
  sysinfo/elf.cpp
  sysinfo/frameworks.cpp
  sysinfo/info_json.cpp
  sysinfo/loader.cpp
  sysinfo/machine.cpp
  sysinfo/nvidia.cpp
  sysinfo/python.cpp
  sysinfo/system.cpp
  sysinfo/topology.cpp)
target_link_libraries(gwatt_sysinfo PUBLIC gwatt_core)

add_library(gwatt_metrics_api OBJECT api/basics.cpp api/metrics.cpp)
target_link_libraries(gwatt_metrics_api PUBLIC gwatt_metrics)

add_library(gwatt_library SHARED api/control.cpp api/energy.cpp api/monitor.cpp api/records.cpp
  api/sysinfo.cpp)
target_include_directories(gwatt_library PUBLIC ../include)
target_link_libraries(gwatt_library PRIVATE gwatt_metrics_api gwatt_metrics gwatt_sysinfo)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map)
# Threads call into it as they end, so dlclose must not unload it.
target_link_options(gwatt_library PRIVATE
  LINKER:--version-script=${exports} LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
set_target_properties(gwatt_library PROPERTIES OUTPUT_NAME gwatt SOVERSION 0 LINK_DEPENDS ${exports})

add_executable(gwatt-probe
  sources/nvml/probe/device.cpp
  sources/nvml/probe/gpm.cpp
  sources/nvml/probe/main.cpp
  sources/nvml/probe/mig.cpp
  sources/nvml/probe/processes.cpp
  sources/nvml/probe/readers.cpp
  sources/nvml/probe/scheduler.cpp
  sources/nvml/probe/uplink.cpp
  sources/nvml/probe/worker.cpp)
target_link_libraries(gwatt-probe PRIVATE gwatt_base)

add_executable(gwatt-guard
  control/guard/attribute.cpp
  control/guard/drm_settings.cpp
  control/guard/jetson_settings.cpp
  control/guard/journal_store.cpp
  control/guard/keeper.cpp
  control/guard/main.cpp
  control/guard/nvml_settings.cpp)
target_link_libraries(gwatt-guard PRIVATE gwatt_core)

if(NOT GWATT_WITH_COMMAND)
  return()
endif()

file(GLOB page_files views/page/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS views/page)
set(page_template ${CMAKE_CURRENT_BINARY_DIR}/generated/page_template.hpp)
add_custom_command(OUTPUT ${page_template} DEPENDS ${page_files} views/page_template.cmake
  COMMAND ${CMAKE_COMMAND} -D PAGE=${CMAKE_CURRENT_SOURCE_DIR}/views/page -D OUTPUT=${page_template}
    -P ${CMAKE_CURRENT_SOURCE_DIR}/views/page_template.cmake)
add_custom_target(gwatt_page_template DEPENDS ${page_template})
set_source_files_properties(views/summary_page.cpp PROPERTIES
  COMPILE_OPTIONS "-isystem;${CMAKE_CURRENT_BINARY_DIR}/generated;-Wno-overlength-strings")

add_library(gwatt_presentation STATIC
  analysis/accounts.cpp
  analysis/activity.cpp
  analysis/cluster.cpp
  analysis/command_history.cpp
  analysis/findings.cpp
  analysis/free_gpus.cpp
  analysis/gpu_history.cpp
  analysis/program_rates.cpp
  analysis/retimer.cpp
  analysis/summarizer.cpp
  analysis/summary.cpp
  analysis/sweep.cpp
  analysis/timeline.cpp
  formats/gzip.cpp
  formats/json_line.cpp
  formats/json_log.cpp
  formats/json_records.cpp
  formats/line_reader.cpp
  formats/log_reader.cpp
  formats/recording.cpp
  formats/run_lines.cpp
  formats/smi_cell.cpp
  formats/smi_csv.cpp
  formats/smi_csv_columns.cpp
  formats/smi_xml.cpp
  formats/smi_xml_document.cpp
  formats/stat_lines.cpp
  formats/stat_ticks.cpp
  formats/tar.cpp
  formats/tegrastats.cpp
  formats/timestamp.cpp
  views/cells.cpp
  views/clock_list.cpp
  views/cluster/json.cpp
  views/cluster/lists.cpp
  views/cluster/sheet.cpp
  views/cluster/sheets.cpp
  views/cluster/tally.cpp
  views/field_list.cpp
  views/gpu_cells.cpp
  views/gpu_rows.cpp
  views/host_rows.cpp
  views/info_page.cpp
  views/info_sections.cpp
  views/process_rows.cpp
  views/python_stub.cpp
  views/screen/charts.cpp
  views/screen/cluster_panels.cpp
  views/screen/draw.cpp
  views/layout/frame.cpp
  views/screen/gpu_blocks.cpp
  views/screen/gpu_panel.cpp
  views/screen/help.cpp
  views/screen/keys.cpp
  views/screen/margins.cpp
  views/screen/meters.cpp
  views/screen/pages.cpp
  views/layout/process_list.cpp
  views/screen/process_panel.cpp
  views/styled.cpp
  views/summary_json.cpp
  views/summary_page.cpp
  views/summary_tables.cpp
  views/summary_text.cpp
  views/sweep_page.cpp
  views/sweep_table.cpp
  views/table.cpp
  views/verdicts.cpp
  ${page_template})
target_include_directories(gwatt_presentation SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIRS})
target_link_libraries(gwatt_presentation PUBLIC gwatt_sysinfo PRIVATE ${GWATT_PUGIXML} ZLIB::ZLIB)

add_library(gwatt_fleet STATIC
  fleet/series.cpp
  fleet/exporter/dcgm.cpp
  fleet/exporter/exporter.cpp
  fleet/exporter/families.cpp
  fleet/exporter/http_server.cpp
  fleet/exporter/incidents.cpp
  fleet/exporter/own_cost.cpp
  fleet/exporter/readings.cpp
  fleet/exporter/recent.cpp
  fleet/exporter/site.cpp
  fleet/exporter/tenants.cpp
  fleet/exporter/usage_book.cpp
  fleet/cluster/host_series.cpp
  fleet/cluster/http_client.cpp
  fleet/cluster/course.cpp
  fleet/cluster/report.cpp
  fleet/cluster/restarts.cpp
  fleet/cluster/stays.cpp
  fleet/cluster/used_gpus.cpp
  fleet/cluster/overview.cpp
  fleet/cluster/roster.cpp
  fleet/cluster/prometheus.cpp
  fleet/cluster/promql.cpp
  fleet/cluster/reply.cpp)
target_include_directories(gwatt_fleet SYSTEM PRIVATE ${CURL_INCLUDE_DIRS} ${RAPIDJSON_INCLUDE_DIRS})
# Boost 1.74's coroutines do not compile with g++ 12.
set_source_files_properties(fleet/exporter/http_server.cpp PROPERTIES
  COMPILE_DEFINITIONS BOOST_ASIO_DISABLE_CO_AWAIT)
target_link_libraries(gwatt_fleet PUBLIC gwatt_presentation PRIVATE Boost::headers ZLIB::ZLIB)

add_executable(gwatt
  cli/capture.cpp
  cli/child.cpp
  cli/clocks.cpp
  cli/cluster_report.cpp
  cli/command_watch.cpp
  cli/console.cpp
  cli/feed.cpp
  cli/fields.cpp
  cli/info.cpp
  cli/lock.cpp
  cli/main.cpp
  cli/metrics.cpp
  cli/moment.cpp
  cli/numbers.cpp
  cli/output_file.cpp
  cli/pick.cpp
  cli/prometheus_options.cpp
  cli/record.cpp
  cli/report.cpp
  cli/reservation.cpp
  cli/restore.cpp
  cli/result_file.cpp
  cli/run.cpp
  cli/run_sampler.cpp
  cli/screen/cluster_readings.cpp
  cli/screen/file_readings.cpp
  cli/screen/last_seen.cpp
  cli/screen/machine_readings.cpp
  cli/screen/programs.cpp
  cli/screen/rescue.cpp
  cli/screen/screen.cpp
  cli/screen/signalling.cpp
  cli/screen/stage.cpp
  cli/screen/terminal.cpp
  cli/serve.cpp
  cli/serve_threads.cpp
  cli/stat.cpp
  cli/sweep_plan.cpp
  cli/textfile.cpp
  cli/ticks.cpp
  cli/top.cpp
  cli/tune.cpp
  cli/user_names.cpp)
target_include_directories(gwatt SYSTEM PRIVATE ${CURSES_INCLUDE_DIRS})
target_link_libraries(gwatt PRIVATE
  gwatt_core gwatt_fleet gwatt_metrics CLI11::CLI11 ${GWATT_CURSES})
add_dependencies(gwatt gwatt-probe gwatt-guard)

# These wait for other programs, or run once. Optimising them for speed would only double their size.
foreach(target gwatt gwatt_fleet gwatt_sysinfo)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Os>)
endforeach()
