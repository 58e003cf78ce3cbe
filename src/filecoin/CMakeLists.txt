cuzk_layer(filecoin SOURCES catalog.cc published_keys.cc USES cuzk_math)
cuzk_test(filecoin SOURCES catalog_test.cc USES cuzk_filecoin)
