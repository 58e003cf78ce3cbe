cuzk_layer(damocles SOURCES line_reader.cc line_scans.cc processor.cc stage.cc tasks.cc
           USES cuzk_observe cuzk_sectors)
cuzk_test(damocles SOURCES processor_test.cc tasks_test.cc USES cuzk_damocles)
