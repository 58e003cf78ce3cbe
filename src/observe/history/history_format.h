// The tables of the history's file. history_format.cc describes them.
#pragma once

#include "observe/history/job_record.h"
#include "observe/history/sqlite.h"

namespace cuzk {

inline constexpr int kHistoryVersion = 2;

// Brings a new file, or one of an earlier version, to kHistoryVersion. If that fails, the file is
// as it was.
void upgrade_history(Database& database);

// Returns the `id` of the row of `sector_lists` that has the record's sectors, and adds that row if
// it is new. Returns nothing if the column `sector` says it all.
std::optional<double> store_sectors(Database& database, const JobRecord& record);

// These give the JSON object that a column holds.
std::string stored_form(const std::map<std::string, double>& times);
std::string stored_form(const Conditions& conditions);
std::string stored_form(const SectorFaults& faults);

// These read such an object. They skip what they cannot read, so that a bad row spoils no other.
std::map<std::string, double> read_times(const std::string& json);
Conditions read_conditions(const std::string& json);
SectorFaults read_faults(const std::string& json);
std::optional<uint64_t> read_decimal(const std::string& text);

}  // namespace cuzk
