# `cpack` makes one .deb, with the command, the library and its headers.
set(CPACK_GENERATOR DEB)
set(CPACK_SET_DESTDIR ON) # So that the systemd units get the real prefix.
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian/policy.cmake)
set(CPACK_PACKAGE_CONTACT "gwatt maintainers <maintainers@gwatt.invalid>" CACHE STRING
  "The .deb's maintainer")
set(CPACK_PACKAGE_DESCRIPTION
  "It shows what GPUs are doing, who is using them, what a run cost in joules,
and at which clock it is cheapest, on NVIDIA, Jetson, AMD and Intel. This
package has the command, with its Prometheus exporter, and the library for
C and C++.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# For --prometheus and inference servers, and the names of AMD's and Intel's GPUs.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libcurl4 | libcurl3-gnutls, libdrm-common, libssl3 | libssl1.1, pci.ids")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS sudo)
set(control ${PROJECT_BINARY_DIR}/packaging)
file(CONFIGURE OUTPUT ${control}/shlibs CONTENT "libgwatt 0 gwatt (>= ${PROJECT_VERSION})\n")
file(CONFIGURE OUTPUT ${control}/triggers CONTENT "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${control}/shlibs ${control}/triggers ${CMAKE_CURRENT_LIST_DIR}/debian/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
