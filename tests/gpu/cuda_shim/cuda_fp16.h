#pragma once

using __half = _Float16;  // NOLINT(bugprone-reserved-identifier, readability-identifier-naming): the name is CUDA's.
