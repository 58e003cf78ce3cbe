cuzk_layer(damocles SOURCES line_reader.cc processor.cc raw_json.cc tasks.cc USES cuzk_observe cuzk_sectors)
cuzk_test(damocles SOURCES processor_test.cc tasks_test.cc USES cuzk_damocles)
