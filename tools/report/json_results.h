#pragma once

#include "input/json.h"
#include "report/records.h"

namespace tutti::report {

/// The runs in each program's JSON. All refuse a result that lacks a figure.

Reading read_nccl_tests(const input::Json& document, const result::Evidence& where);

/// Tutti's result document. Refuses one of a later schema.
void read_ours(const input::Json& document, const result::Evidence& where, Readings& readings);

/// Half a row of rccl-tests. Anything else is passed over.
void read_record(const input::Json& record, const result::Evidence& where, Records& records);

}  // namespace tutti::report
