# It is no archive, because the linker is told to export nothing from those.
add_library(gwatt_metrics OBJECT
  counter_watch.cpp
  definition.cpp
  edge_search.cpp
  exposition.cpp
  format.cpp
  inherited_totals.cpp
  job_aggregator.cpp
  job_directory.cpp
  job_watch.cpp
  jobs.cpp
  jobs_text.cpp
  launch.cpp
  membership.cpp
  metric_table.cpp
  page_table_pool.cpp
  pages.cpp
  process_text.cpp
  publisher.cpp
  registry.cpp
  sections.cpp
  series_index.cpp
  space_limit.cpp
  updates.cpp
  worker_file_reader.cpp
  worker_file_writer.cpp)
target_link_libraries(gwatt_metrics PUBLIC gwatt_os)
