# Brings the staged files in line with Debian's policy, before CPack packs them.
set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)
set(doc ${share}/doc/gwatt)

file(REMOVE ${doc}/LICENSE)
configure_file(${CMAKE_CURRENT_LIST_DIR}/copyright ${doc}/copyright COPYONLY NO_SOURCE_PERMISSIONS)
configure_file(${CMAKE_CURRENT_LIST_DIR}/lintian-overrides ${share}/lintian/overrides/gwatt
  COPYONLY NO_SOURCE_PERMISSIONS)
file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)

string(TIMESTAMP now "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE ${doc}/changelog "gwatt (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium

  * Release ${CPACK_PACKAGE_VERSION}.

 -- ${CPACK_PACKAGE_CONTACT}  ${now}
")
execute_process(COMMAND gzip -9n ${doc}/changelog ${share}/man/man1/gwatt.1 COMMAND_ERROR_IS_FATAL ANY)
foreach(helper gwatt-guard gwatt-probe)
  file(CREATE_LINK gwatt.1.gz ${share}/man/man1/${helper}.1.gz SYMBOLIC)
endforeach()
