#include "onmt/serve/pair_translation.h"

#include "onmt/document/formats/tags.h"

namespace onmt {

std::vector<Ranked> translate_pairs(Service& service, const LanguagePairs& pairs,
                                    const HttpRequest& request, const RequestParameters& parameters,
                                    PairRequest wanted) {
  std::map<std::string, std::vector<std::size_t>> by_source;
  for (std::size_t index = 0; index < wanted.texts.size(); ++index)
    by_source[wanted.sources[index]].push_back(index);
  std::vector<Ranked> results(wanted.texts.size());
  for (const auto& [source, places] : by_source) {
    const std::vector<Service::Leg> legs = pairs.route({source, wanted.target});
    Service::Turn turn(service, *legs.back().model, request);
    if (legs.size() > 1) turn.start_with(legs.front());
    CallOptions call = legs.back().call_for(turn.model());
    call.document.src_format = "lines";
    call.document.keeps_line_breaks = true;
    call.document.inline_tags = false;
    wanted.set_format(call.document);
    call.report_align = false;
    const int beam =
        call.search.narrow_beam_size > 0 ? call.search.narrow_beam_size : call.search.beam_size;
    call.search.n_best = wanted.n_best;
    call.search.set_beam(beam);

    Tokens own;
    for (const std::size_t index : places) own.push_back(std::move(wanted.texts[index]));
    std::vector<Ranked> found = turn.translate(own, call, parameters);
    for (std::size_t index = 0; index < places.size(); ++index)
      results[places[index]] = std::move(found[index]);
  }
  return results;
}

Tokens without_tags(Tokens texts) {
  for (std::string& text : texts) markup_tag().replace_all(text, " ");
  return texts;
}

}  // namespace onmt
