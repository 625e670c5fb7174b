add_executable(gwatt
  capture.cpp
  child.cpp
  clocks.cpp
  cluster_report.cpp
  command_watch.cpp
  console.cpp
  feed.cpp
  fields.cpp
  info.cpp
  lock.cpp
  main.cpp
  metrics.cpp
  moment.cpp
  numbers.cpp
  output_file.cpp
  pick.cpp
  prometheus_options.cpp
  record.cpp
  report.cpp
  reservation.cpp
  restore.cpp
  result_file.cpp
  run.cpp
  run_sampler.cpp
  screen/cluster_readings.cpp
  screen/file_readings.cpp
  screen/last_seen.cpp
  screen/machine_readings.cpp
  screen/programs.cpp
  screen/rescue.cpp
  screen/screen.cpp
  screen/signalling.cpp
  screen/stage.cpp
  screen/terminal.cpp
  serve.cpp
  serve_threads.cpp
  stat.cpp
  sweep_plan.cpp
  textfile.cpp
  ticks.cpp
  top.cpp
  tune.cpp
  user_names.cpp)
target_include_directories(gwatt SYSTEM PRIVATE ${CURSES_INCLUDE_DIRS})
target_link_libraries(gwatt PRIVATE
  gwatt_core gwatt_fleet gwatt_metrics CLI11::CLI11 ${GWATT_CURSES})
add_dependencies(gwatt gwatt-probe gwatt-guard)
