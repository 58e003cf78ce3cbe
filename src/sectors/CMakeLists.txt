cuzk_layer(sectors
  SOURCES encoder.cc lane_crew.cc node_file.cc node_io.cc partition_reading.cc precommit2.cc
          seal_records.cc sector_check.cc sector_layout.cc side_by_side.cc storage_folder.cc
          tree_builder.cc tree_files.cc tree_repair.cc vanilla.cc verdict.cc
  USES cuzk_filecoin)
cuzk_test(sectors SOURCES partition_reading_test.cc side_by_side_test.cc vanilla_test.cc
          verdict_test.cc USES cuzk_sectors)
cuzk_test(trees SOURCES precommit2_test.cc sector_check_test.cc USES cuzk_sectors cuzk_cpu)
