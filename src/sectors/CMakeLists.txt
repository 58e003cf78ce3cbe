cuzk_layer(sectors SOURCES node_file.cc partition_reading.cc side_by_side.cc tree_files.cc vanilla.cc verdict.cc
           USES cuzk_filecoin)
cuzk_test(sectors SOURCES partition_reading_test.cc side_by_side_test.cc vanilla_test.cc
          verdict_test.cc USES cuzk_sectors)
