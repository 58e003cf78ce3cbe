// Chooses the shifts of a prepared key.
#pragma once

#include "filecoin/catalog.h"
#include "r1cs/row_shifts.h"

namespace cuzk {

// In a PoRep, the rows of the paths in tree D are shifted by their values in a sector of zeros,
// which are the same for every challenge. In a sector with data those values are about as likely as
// any others. The other circuits have no such rows.
RowShifts likely_shifts(CircuitId id, const Circuit& circuit, ThreadPool& pool);

}  // namespace cuzk
