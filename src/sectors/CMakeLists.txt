cuzk_layer(sectors SOURCES node_file.cc side_by_side.cc tree_files.cc vanilla.cc verdict.cc
           USES cuzk_filecoin)
cuzk_test(sectors SOURCES side_by_side_test.cc vanilla_test.cc USES cuzk_sectors)
