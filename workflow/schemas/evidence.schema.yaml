# The key `evidence` of config.schema.yaml, whose definitions it uses.
type: object
additionalProperties: false
properties:
  seeds: {type: integer, minimum: 2}
  other_seeds: {type: integer, minimum: 2}
  resamples: {type: integer, minimum: 40}
  extra_p_cor: {type: array, uniqueItems: true, items: {$ref: "#/$defs/probability"}}
  default_method: {type: string}
  methods: {$ref: "#/$defs/methods"}
  side_methods: {$ref: "#/$defs/methods"}
  maskings: {$ref: "#/$defs/variants"}
  encoder_layer: {$ref: "#/$defs/count"}
  encoder_budget: {$ref: "#/$defs/budget"}
  effect_rows:
    type: object
    propertyNames: {enum: [t5, layers, planted, shortcut]}
    additionalProperties: {$ref: "#/$defs/limit"}
  word_texts: {$ref: "#/$defs/limit"}
  planted:
    type: object
    additionalProperties: false
    properties:
      theme: {enum: [reviews, news]}
      labels: {type: array, minItems: 2, uniqueItems: true, items: {type: string}}
      rows: {$ref: "#/$defs/generated_rows"}
      models: {$ref: "#/$defs/models"}
  shortcut:
    type: object
    additionalProperties: false
    properties:
      word: {type: string}
      decoy: {type: string}
      target: {type: string}
      share: {$ref: "#/$defs/probability"}
      max_words: {$ref: "#/$defs/count"}
      rows: {$ref: "#/$defs/rows"}
      models: {$ref: "#/$defs/models"}
  edits:
    type: object
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties:
      type: [object, "null"]
      additionalProperties: false
      required: [label, source, labels, rows]
      properties:
        label: {type: string}
        source: {enum: [cebab, imdb_counterfactual, planted_edits]}
        urls: {type: array, minItems: 1, maxItems: 2, items: {type: string}}
        theme: {enum: [reviews]}
        p_cor: {$ref: "#/$defs/probability"}
        labels: {type: array, minItems: 2, uniqueItems: true, items: {type: string}}
        max_words: {$ref: "#/$defs/count"}
        budget: {$ref: "#/$defs/budget"}
        rows: {$ref: "#/$defs/rows"}
        models: {$ref: "#/$defs/models"}
      if: {properties: {source: {const: planted_edits}}}
      then: {required: [theme, p_cor]}
      else: {required: [urls, max_words]}
  thresholds:
    type: object
    additionalProperties: false
    properties:
      best_ace: {type: number}
      best_delta_acc: {type: number}
      pretrained_gain_most: {type: number}
      dropping_never_hurts: {type: number}
      lead_grows_with_p_cor: {type: number}
      loss_is_needed: {type: number}
      random_masking_is_best: {type: number}
      middle_layers_have_more_effect: {type: number}
      later_layers_are_more_coherent: {type: number}
      best_count_is_near_the_classes: {type: number}
      many_concepts_collapse: {type: number}
      twice_the_ci: {type: number}
      causal_from_correlated: {type: number}
      ace_beats_random: {type: number}
      shortcut_followed: {$ref: "#/$defs/probability"}
