#pragma once

namespace tutti::result {

/// Of the link rate: below the first is a warning, and below the second an error.
inline constexpr double doubtful_share = 0.75;
inline constexpr double faulty_share = 0.6;

}  // namespace tutti::result
