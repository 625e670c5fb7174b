add_library(gwatt_model STATIC
  jetson_rails.cpp
  packet.cpp
  snapshot.cpp
  throttle.cpp)
# Every other target gets these through this one.
target_include_directories(gwatt_model PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(gwatt_model PUBLIC GWATT_VERSION="${PROJECT_VERSION}")
target_link_libraries(gwatt_model PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
