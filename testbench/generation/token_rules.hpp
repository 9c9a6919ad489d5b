#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

// Which tokens a model may generate, as the generation_config.json of `transformers` states it.

namespace vnpu::testbench {

using Tokens = std::vector<std::int64_t>;

/// A position counts the decoder's tokens, the prompt's too.
struct TokenRules {
  std::optional<std::int64_t> start;  // of a decoder after an encoder
  Tokens ends;
  std::map<std::int64_t, Tokens> forced;  // by position: the only tokens to choose from
  Tokens forced_last;                     // the same for the last token that is asked for
  Tokens suppressed;
  Tokens suppressed_first;        // at the first position after the prompt and the forced tokens
  std::vector<Tokens> bad_words;  // sequences that are never completed
  std::int64_t least_length = 0;  // before an end token
  std::int64_t least_new_tokens = 0;
  std::int64_t unrepeated_ngram = 0;  // no sequence of this length comes twice
  float repetition_penalty = 1;
  std::vector<std::string> ignored;  // settings that would change the tokens, such as "num_beams"
};

/// The settings of the two files that bear on the tokens, as one JSON object. A path may be empty.
/// Throws InputError.
std::string read_generation_settings(const std::string& config,
                                     const std::string& generation_config);

/// Empty `settings` give no rules. Throws InputError.
TokenRules parse_token_rules(const std::string& settings);

struct TokenHistory {
  Tokens tokens;  // all that the decoder has been fed
  std::int64_t prompt_length = 0;
  std::int64_t most_tokens = 0;  // to generate
};

/// The likeliest next token that the rules allow. Forced tokens must be in the vocabulary.
std::int64_t choose_token(const TokenRules& rules, std::vector<float> logits,
                          const TokenHistory& history);

}  // namespace vnpu::testbench
