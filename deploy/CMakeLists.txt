install(TARGETS cuzk cuzk-bench DESTINATION bin)
install(FILES cuzk.socket DESTINATION lib/systemd/system)
install(FILES alerts.yml Containerfile cuzk.toml dashboard.json haproxy.cfg kubernetes.yaml tunnel.cfg
        DESTINATION share/doc/cuzk/deploy)
install(PROGRAMS make-certificates DESTINATION share/doc/cuzk/deploy)
install(FILES ../CHANGELOG.md ../LICENSE ../README.md DESTINATION share/doc/cuzk)
install(DIRECTORY ../docs DESTINATION share/doc/cuzk)

# The unit names the prefix, which is known only now.
install(CODE "set(template \"${CMAKE_CURRENT_SOURCE_DIR}/cuzk.service.in\")")
install(CODE [[
  set(prefix "${CMAKE_INSTALL_PREFIX}")
  configure_file("${template}" "$ENV{DESTDIR}${prefix}/lib/systemd/system/cuzk.service" @ONLY
                 NO_SOURCE_PERMISSIONS)
  file(CREATE_LINK cuzk "$ENV{DESTDIR}${prefix}/bin/cuzk-daemon" SYMBOLIC)
]])
