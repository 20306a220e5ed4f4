# The key `socrat` of config.schema.yaml, whose definitions it uses.
type: object
additionalProperties: false
properties:
  perturbations: &count {$ref: "#/$defs/count"}
  counts: {type: array, minItems: 1, uniqueItems: true, items: *count}
  repetitions: *count
  resamples: {type: integer, minimum: 40}
  node_limit: {type: integer, minimum: 0}
  alphas: {type: array, minItems: 1, items: {$ref: "#/$defs/positive"}}
  bias:
    type: object
    additionalProperties: false
    properties: {word: &word {type: string, pattern: "^[A-Za-z]+$"}, sentences: *count}
  gender:
    type: object
    additionalProperties: false
    properties: {nouns: &words {type: array, minItems: 1, items: *word}, adjectives: *words}
  words:
    type: object
    additionalProperties: false
    properties: {texts: *count, queries: {type: integer, minimum: 2}}
  examples:
    type: object
    additionalProperties: false
    properties:
      word: *words
      translation: &texts {type: array, minItems: 1, items: {type: string}}
      dialogue: *texts
      bias: *texts
      vae: *texts
  data:
    type: object
    additionalProperties: false
    properties:
      nettalk: &data
        type: object
        additionalProperties: false
        properties:
          label: {type: string}
          file: {type: string}
          urls: *texts
          generated: {$ref: "#/$defs/limit"}
          min_tokens: *count
          max_tokens: *count
          rows:
            type: object
            additionalProperties: false
            properties:
              train: &rows {type: [integer, "null"], minimum: 0}
              validation: *rows
              test: *rows
      tatoeba: *data
      hansards: *data
      dailydialog: *data
  models:
    type: object
    additionalProperties: false
    properties:
      speller: &recurrent
        type: object
        additionalProperties: false
        properties:
          label: {type: string}
          width: &width {type: integer, minimum: 4, multipleOf: 4}
          vocabulary: *count
          steps: *count
          batch_size: *count
          learning_rate: &rate {$ref: "#/$defs/positive"}
      translator: *recurrent
      biased_translator: *recurrent
      dialogue: *recurrent
      vae:
        type: object
        additionalProperties: false
        properties: {label: {type: string}, width: *width, vocabulary: *count, steps: *count}
      t5_translator: &pretrained
        type: object
        additionalProperties: false
        properties:
          label: {type: string}
          checkpoint: {type: [string, "null"]}
          revision: {type: [string, "null"]}
          prefix: {type: string}
          max_new_tokens: *count
          attention_layer: *count
          architecture: {type: object}
          steps: *count
          batch_size: *count
          learning_rate: *rate
        if: {properties: {checkpoint: {type: "null"}}}
        then: {required: [architecture, steps, batch_size, learning_rate]}
      masked_lm: *pretrained
