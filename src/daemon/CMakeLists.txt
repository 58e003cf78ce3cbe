cuzk_layer(daemon SOURCES config.cc config_values.cc daemon.cc hand_over.cc lotus_port.cc reload.cc
           remembering.cc setup.cc signals.cc status_port.cc stopping.cc
           USES cuzk_grpc cuzk_lotus)
cuzk_test(daemon SOURCES config_test.cc hand_over_test.cc reload_test.cc restart_rule_test.cc
          setup_test.cc signals_test.cc status_port_test.cc stopping_test.cc USES cuzk_daemon)
