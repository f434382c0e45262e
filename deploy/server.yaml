# onmt_server -config deploy/server.yaml
precision: int8   # For each model that does not say otherwise.

models:
  - name: german
    model: google-t5/t5-small
    src_lang: en
    tgt_lang: de
  - name: french
    model: google-t5/t5-small
    src_lang: en
    tgt_lang: fr
    load: false   # Not before its first request,
    timeout: 600  # and only until it has been idle for ten minutes.
