#pragma once

#include <string>

#include "result/document.h"

namespace tutti::result {

std::string to_json(const Document& document);

/// The runs, with one line for each half of a row; the forecast, with one for each size and algorithm; the
/// communicators or the traces, with one for each rank; or else, or if they lead, the findings.
std::string to_csv(const Document& document);

/// A test case for each finding and each check.
std::string to_junit(const Document& document);

/// One page, which loads nothing and has no script.
std::string to_html(const Document& document);

std::string to_text(const Document& document, bool in_colour);

}  // namespace tutti::result
