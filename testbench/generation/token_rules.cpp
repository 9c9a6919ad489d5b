// Follows greedy search in `transformers`, and its logits processors.

#include "testbench/generation/token_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>
#include <span>
#include <type_traits>

#include "spec/support/error.hpp"
#include "spec/support/files.hpp"

namespace vnpu::testbench {
namespace {

using Settings = nlohmann::json;

/// config.json gives these even where there is a generation_config.json without them.
constexpr std::array kSharedSettings{"decoder_start_token_id", "bos_token_id", "eos_token_id",
                                     "forced_decoder_ids"};
constexpr std::array kOwnSettings{"forced_bos_token_id",
                                  "forced_eos_token_id",
                                  "suppress_tokens",
                                  "begin_suppress_tokens",
                                  "bad_words_ids",
                                  "min_length",
                                  "min_new_tokens",
                                  "no_repeat_ngram_size",
                                  "repetition_penalty",
                                  "lang_to_id",
                                  "language",
                                  "task",
                                  "task_to_id",
                                  "no_timestamps_token_id"};

/// Each with the value at which it does nothing.
Settings unapplied_settings() {
  return {{"do_sample", false},
          {"num_beams", 1},
          {"penalty_alpha", 0},
          {"guidance_scale", 1},
          {"encoder_no_repeat_ngram_size", 0},
          {"encoder_repetition_penalty", 1},
          {"return_timestamps", false},
          {"sequence_bias", nullptr},
          {"exponential_decay_length_penalty", nullptr},
          {"stop_strings", nullptr}};
}

Settings read_settings(const std::string& path) try {
  if (path.empty()) {
    return Settings::object();
  }
  // Deeper values are of no use here, and copying them would recurse.
  constexpr int kMostDepth = 8;
  Settings settings = Settings::parse(
      read_text_file(path),
      [](int depth, Settings::parse_event_t, Settings&) { return depth < kMostDepth; });
  if (!settings.is_object()) {
    throw InputError(fmt::format("'{}' is not a JSON object", path));
  }
  return settings;
} catch (const Settings::exception& error) {
  throw InputError(fmt::format("'{}' is not a JSON object: {}", path, error.what()));
}

/// Whether each number in it is one that a token, a position or a length can be. The library
/// would truncate any other.
bool has_only_whole_numbers(const Settings& value) {
  if (value.is_structured()) {
    return std::all_of(value.begin(), value.end(), has_only_whole_numbers);
  }
  const double number = value.is_number() ? value.get<double>() : 0;
  return number == std::trunc(number) && std::abs(number) <= INT32_MAX;
}

class RuleReader {
 public:
  explicit RuleReader(const std::string& text) : settings_(Settings::parse(text, nullptr, false)) {}

  TokenRules read() && {
    const Tokens starts =
        tokens(has("decoder_start_token_id") ? "decoder_start_token_id" : "bos_token_id");
    if (!starts.empty()) {
      rules_.start = starts[0];
    }
    rules_.ends = tokens("eos_token_id");
    rules_.forced_last = tokens("forced_eos_token_id");
    rules_.suppressed = tokens("suppress_tokens");
    rules_.suppressed_first = tokens("begin_suppress_tokens");
    rules_.bad_words = value<std::vector<Tokens>>("bad_words_ids");
    std::erase_if(rules_.bad_words, [&](const Tokens& word) {
      return word.empty() || (word.size() == 1 && std::ranges::count(rules_.ends, word[0]) > 0);
    });
    rules_.least_length = value<std::int64_t>("min_length");
    rules_.least_new_tokens = value<std::int64_t>("min_new_tokens");
    rules_.unrepeated_ngram = value<std::int64_t>("no_repeat_ngram_size");
    rules_.repetition_penalty = value<float>("repetition_penalty", 1);
    if (!(rules_.repetition_penalty > 0)) {
      throw InputError("setting 'repetition_penalty' must be above 0");
    }
    read_forced_tokens();
    read_speech_prompt();
    const Settings unapplied = unapplied_settings();
    for (const auto& [key, neutral] : unapplied.items()) {
      if (has(key) && settings_[key] != neutral) {
        rules_.ignored.push_back(key);
      }
    }
    return std::move(rules_);
  }

 private:
  using TokenByName = std::map<std::string, std::int64_t>;

  [[nodiscard]] bool has(const std::string& key) const { return settings_.contains(key); }

  [[noreturn]] void refuse(const std::string& key) const {
    throw InputError(fmt::format("setting '{}' cannot be {:.80}", key, settings_[key].dump()));
  }

  template <typename Value>
  [[nodiscard]] Value value(const std::string& key, const Value& otherwise = {}) const {
    if (!std::is_floating_point_v<Value> && has(key) && !has_only_whole_numbers(settings_[key])) {
      refuse(key);
    }
    try {
      return has(key) ? settings_[key].get<Value>() : otherwise;
    } catch (const Settings::exception&) {
      refuse(key);
    }
  }

  /// One token, or a list.
  [[nodiscard]] Tokens tokens(const std::string& key) const {
    return has(key) && settings_[key].is_number() ? Tokens{value<std::int64_t>(key)}
                                                  : value<Tokens>(key);
  }

  void read_forced_tokens() {
    if (has("forced_bos_token_id")) {
      rules_.forced[1] = tokens("forced_bos_token_id");
    }
    if (has("language") || has("task")) {
      return;
    }
    for (const auto& [position, token] :
         value<std::vector<std::pair<std::int32_t, Settings>>>("forced_decoder_ids")) {
      if (token.is_number_integer()) {
        rules_.forced[position] = {token.get<std::int64_t>()};
      } else if (!token.is_null()) {
        refuse("forced_decoder_ids");
      }
    }
  }

  /// After its start, a speech model takes the language, the task, and whether to give times.
  void read_speech_prompt() {
    const auto languages = value<TokenByName>("lang_to_id");
    const auto language = value<std::string>("language");
    const auto named =
        languages.find(language.starts_with("<|") ? language : "<|" + language + "|>");
    if (named != languages.end()) {
      rules_.forced[1] = {named->second};
    } else if (!rules_.forced.contains(1)) {
      for (const auto& [name, token] : languages) {
        rules_.forced[1].push_back(token);
      }
    }
    if (has("language") && named == languages.end()) {
      rules_.ignored.emplace_back("language");
    }
    const auto force_next = [&](std::int64_t token) {
      if (rules_.forced.empty() || rules_.forced.rbegin()->second != Tokens{token}) {
        const std::int64_t last = rules_.forced.empty() ? 0 : rules_.forced.rbegin()->first;
        rules_.forced[last + 1] = {token};
      }
    };
    const auto tasks = value<TokenByName>("task_to_id");
    if (const auto task =
            tasks.find(value<std::string>("task", has("language") ? "transcribe" : ""));
        task != tasks.end()) {
      force_next(task->second);
    }
    if (has("no_timestamps_token_id")) {
      force_next(value<std::int64_t>("no_timestamps_token_id"));
    }
  }

  const Settings settings_;
  TokenRules rules_;
};

/// The tokens that may not come next.
Tokens banned_tokens(const TokenRules& rules, const TokenHistory& history) {
  const std::span<const std::int64_t> past = history.tokens;
  const std::int64_t position = std::ssize(past);
  Tokens banned = rules.suppressed;
  const auto ban = [&](const Tokens& tokens) {
    std::ranges::copy(tokens, std::back_inserter(banned));
  };
  const auto never_complete = [&](std::span<const std::int64_t> word) {
    const std::size_t known = word.size() - 1;
    if (known <= past.size() && std::ranges::equal(word.first(known), past.last(known))) {
      banned.push_back(word.back());
    }
  };
  const std::int64_t last_forced = rules.forced.empty() ? 0 : rules.forced.rbegin()->first;
  if (position == std::max(history.prompt_length, last_forced + 1)) {
    ban(rules.suppressed_first);
  }
  if (position < rules.least_length || position - history.prompt_length < rules.least_new_tokens) {
    ban(rules.ends);
  }
  std::ranges::for_each(rules.bad_words, never_complete);
  if (const std::int64_t size = rules.unrepeated_ngram; size > 0) {
    for (std::int64_t first = 0; first <= position - size; ++first) {
      never_complete(past.subspan(first, size));
    }
  }
  return banned;
}

}  // namespace

std::string read_generation_settings(const std::string& config,
                                     const std::string& generation_config) {
  Settings kept = Settings::object();
  const auto take = [&](const Settings& from, const std::string& key) {
    if (from.contains(key) && !from[key].is_null()) {
      kept[key] = from[key];
    }
  };
  const Settings unapplied = unapplied_settings();
  const auto take_all = [&](const Settings& from, bool shared_only) {
    std::ranges::for_each(kSharedSettings, [&](const char* key) { take(from, key); });
    if (!shared_only) {
      std::ranges::for_each(kOwnSettings, [&](const char* key) { take(from, key); });
      for (const auto& [key, neutral] : unapplied.items()) {
        take(from, key);
      }
    }
  };
  const Settings model = read_settings(config);
  for (const char* nested : {"text_config", "decoder"}) {
    if (model.contains(nested)) {
      take_all(model[nested], !generation_config.empty());
    }
  }
  take_all(model, !generation_config.empty());
  take_all(read_settings(generation_config), false);
  return kept.dump();
}

TokenRules parse_token_rules(const std::string& settings) { return RuleReader(settings).read(); }

std::int64_t choose_token(const TokenRules& rules, std::vector<float> logits,
                          const TokenHistory& history) {
  const std::int64_t position = std::ssize(history.tokens);
  const auto logit_of = [&](std::int64_t token) { return logits[token]; };
  if (!rules.forced_last.empty() && position + 1 == history.prompt_length + history.most_tokens) {
    return rules.forced_last[0];
  }
  if (const auto forced = rules.forced.find(position);
      forced != rules.forced.end() && !forced->second.empty()) {
    return std::ranges::max(forced->second, {}, logit_of);
  }
  for (const std::int64_t token : std::set(history.tokens.begin(), history.tokens.end())) {
    float& logit = logits[token];
    logit = logit < 0 ? logit * rules.repetition_penalty : logit / rules.repetition_penalty;
  }
  for (const std::int64_t token : banned_tokens(rules, history)) {
    if (token >= 0 && token < std::ssize(logits)) {
      logits[token] = -INFINITY;
    }
  }
  return std::ranges::max_element(logits) - logits.begin();
}

}  // namespace vnpu::testbench
