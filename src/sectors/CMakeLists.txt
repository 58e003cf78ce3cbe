cuzk_layer(sectors
  SOURCES node_file.cc partition_reading.cc sector_layout.cc side_by_side.cc storage_folder.cc
          tree_files.cc vanilla.cc verdict.cc
  USES cuzk_filecoin)
cuzk_test(sectors SOURCES partition_reading_test.cc side_by_side_test.cc vanilla_test.cc
          verdict_test.cc USES cuzk_sectors)

cuzk_layer(trees
  SOURCES encoder.cc lane_crew.cc node_io.cc precommit2.cc seal_records.cc sector_check.cc
          tree_builder.cc tree_repair.cc
  USES cuzk_sectors)
cuzk_test(trees SOURCES precommit2_test.cc sector_check_test.cc USES cuzk_trees cuzk_cpu)
