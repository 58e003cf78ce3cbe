# This script runs at every build. It fills TEMPLATE with the commit and a digest of the sources,
# and rewrites OUTPUT only if the result differs.

execute_process(COMMAND git "--git-dir=${ROOT}/.git" rev-parse --short=12 HEAD
                OUTPUT_VARIABLE COMMIT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT COMMIT)
  set(COMMIT unknown)
endif()

file(GLOB_RECURSE sources RELATIVE "${ROOT}" "${ROOT}/src/*" "${ROOT}/apps/*" "${ROOT}/cmake/*")
list(FILTER sources INCLUDE REGEX "/[^./][^/]*\\.(h|cc|cu|cuh|html|in|proto|cmake|txt)$")
list(FILTER sources EXCLUDE REGEX "_test\\.(cc|cu)$")
set(listing "")
foreach(source CMakeLists.txt third_party/Cargo.lock ${sources})
  file(SHA256 "${ROOT}/${source}" digest)
  string(APPEND listing "${digest}  ${source}\n")
endforeach()
string(SHA256 SOURCES "${listing}")
string(SUBSTRING "${SOURCES}" 0 16 SOURCES)

configure_file("${TEMPLATE}" "${OUTPUT}" @ONLY)
