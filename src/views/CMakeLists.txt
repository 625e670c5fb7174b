target_sources(gwatt_presentation PRIVATE
  bill_data.cpp
  cells.cpp
  clock_list.cpp
  field_list.cpp
  gpu_cells.cpp
  gpu_rows.cpp
  host_rows.cpp
  info_page.cpp
  info_sections.cpp
  process_rows.cpp
  python_stub.cpp
  styled.cpp
  summary_caveats.cpp
  summary_json.cpp
  summary_page.cpp
  summary_tables.cpp
  summary_text.cpp
  sweep_page.cpp
  sweep_table.cpp
  table.cpp
  verdicts.cpp
  cluster/json.cpp
  cluster/lists.cpp
  cluster/sheet.cpp
  cluster/sheets.cpp
  cluster/tally.cpp
  layout/frame.cpp
  layout/process_list.cpp
  screen/charts.cpp
  screen/cluster_panels.cpp
  screen/draw.cpp
  screen/gpu_blocks.cpp
  screen/gpu_panel.cpp
  screen/help.cpp
  screen/keys.cpp
  screen/margins.cpp
  screen/meters.cpp
  screen/pages.cpp
  screen/process_panel.cpp)

file(GLOB page_files page/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page)
set(page_template ${CMAKE_CURRENT_BINARY_DIR}/generated/page_template.hpp)
add_custom_command(OUTPUT ${page_template} DEPENDS ${page_files} page_template.cmake
  COMMAND ${CMAKE_COMMAND} -D PAGE=${CMAKE_CURRENT_SOURCE_DIR}/page -D OUTPUT=${page_template}
    -P ${CMAKE_CURRENT_SOURCE_DIR}/page_template.cmake)
add_custom_target(gwatt_page_template DEPENDS ${page_template})
add_dependencies(gwatt_presentation gwatt_page_template)
set_source_files_properties(summary_page.cpp TARGET_DIRECTORY gwatt_presentation PROPERTIES
  COMPILE_OPTIONS "-isystem;${CMAKE_CURRENT_BINARY_DIR}/generated;-Wno-overlength-strings")
