target_sources(gwatt_presentation PRIVATE
  csv_cell.cpp
  gzip.cpp
  json_line.cpp
  json_log.cpp
  json_records.cpp
  line_reader.cpp
  log_file.cpp
  log_reader.cpp
  recording.cpp
  run_lines.cpp
  smi_cell.cpp
  smi_csv.cpp
  smi_csv_columns.cpp
  smi_xml.cpp
  smi_xml_document.cpp
  stat_csv.cpp
  stat_lines.cpp
  stat_ticks.cpp
  tar.cpp
  tegrastats.cpp
  timestamp.cpp)
target_include_directories(gwatt_presentation SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIRS})
target_link_libraries(gwatt_presentation PRIVATE ${GWATT_PUGIXML} ZLIB::ZLIB)
# RapidJSON is fast only with its small steps inlined, so this file is compiled alone, at -O3.
set_source_files_properties(json_line.cpp TARGET_DIRECTORY gwatt_presentation PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
