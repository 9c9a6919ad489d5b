#pragma once

#include <string>
#include <string_view>

#include "spec/program/program.hpp"

// Reads and writes the notes section of a program file, and looks up layers in it.

namespace vnpu {

/// Bytes of a name that are not UTF-8 become U+FFFD.
std::string notes_to_json(const ProgramNotes& notes);

/// Every key is optional, and unknown ones are ignored. Throws InputError.
ProgramNotes notes_from_json(std::string_view text);

/// The layer of the command at `offset` in the stream, or null if the notes name none.
const LayerInfo* layer_at(const ProgramNotes& notes, std::int64_t offset);

/// The index of that layer in the notes. A command without a layer counts as part of the first.
std::size_t layer_index_at(const ProgramNotes& notes, std::int64_t offset);

/// layer_index_at for a caller that often asks about the same layer again.
class LayerFinder {
 public:
  /// `notes` must outlive it.
  explicit LayerFinder(const ProgramNotes& notes) : notes_(notes) {}

  std::size_t index_at(std::int64_t offset) {
    if (offset < begin_ || offset >= end_) {
      find(offset);
    }
    return index_;
  }

 private:
  void find(std::int64_t offset);

  const ProgramNotes& notes_;
  std::int64_t begin_ = 0;  // of the span that was found last
  std::int64_t end_ = 0;
  std::size_t index_ = 0;
};

}  // namespace vnpu
