$schema: https://json-schema.org/draft/2020-12/schema
title: The benchmark's settings, after a scale's file and --config are laid over paper.yaml
type: object
additionalProperties: false
properties:
  scale: {enum: [smoke, cpu, paper]}
  seed: {type: integer, minimum: 0, maximum: 4294967295}
  data_dir: {type: [string, "null"]}
  answers: {type: [string, "null"]}
  precision: {enum: [auto, fp32, bf16]}
  group_jobs: {type: boolean}
  sentiment_data: {type: string}
  topic_data: {type: string}
  p_cor: {type: array, minItems: 1, uniqueItems: true, items: {$ref: "#/$defs/probability"}}
  n_concepts: {type: integer, minimum: 2}
  layers: {type: array, minItems: 1, uniqueItems: true, items: {$ref: "#/$defs/count"}}
  concept_counts: {type: array, minItems: 1, uniqueItems: true, items: {type: integer, minimum: 2}}
  methods: {$ref: "#/$defs/methods"}
  ablations: {$ref: "#/$defs/variants"}
  budget: {$ref: "#/$defs/budget"}
  layer_budget: {$ref: "#/$defs/budget"}
  shapley_rows: {$ref: "#/$defs/limit"}
  explanations:
    type: object
    additionalProperties: false
    properties:
      concepts: {$ref: "#/$defs/count"}
      keyword_texts: {$ref: "#/$defs/count"}
      example_texts: {$ref: "#/$defs/count"}
      patches: {$ref: "#/$defs/count"}
      coherence_texts: {$ref: "#/$defs/limit"}
      questionnaire_texts: {$ref: "#/$defs/count"}
  rationales:
    type: object
    additionalProperties: false
    properties:
      texts: {$ref: "#/$defs/count"}
      max_words: {$ref: "#/$defs/count"}
      urls: {type: array, minItems: 1, items: {type: string}}
  models: {$ref: "#/$defs/models"}
  shapes:
    type: object
    additionalProperties: false
    properties:
      size: {type: integer, minimum: 35}
      margin: {type: integer, minimum: 0}
      rows: {$ref: "#/$defs/generated_rows"}
  datasets:
    type: object
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties:
      type: object
      additionalProperties: false
      required: [label, source, labels, rows]
      properties:
        label: {type: string}
        source: {enum: [hub, planted]}
        hub_id: {type: string}
        revision: {type: string}
        official_train_rows: {$ref: "#/$defs/count"}
        keep_words:
          type: [object, "null"]
          additionalProperties: false
          required: [first, last]
          properties:
            first: {$ref: "#/$defs/count"}
            last: {$ref: "#/$defs/count"}
        theme: {enum: [reviews, news]}
        p_cor: {$ref: "#/$defs/probability"}
        labels: {type: array, minItems: 2, uniqueItems: true, items: {type: string}}
        rows: {$ref: "#/$defs/rows"}
        models: {$ref: "#/$defs/models"}
      if: {properties: {source: {const: hub}}}
      then: {required: [hub_id, revision]}
      else: {required: [theme, p_cor], properties: {rows: {$ref: "#/$defs/generated_rows"}}}

$defs:
  name: {pattern: "^[a-z][a-z0-9_]*$"}
  count: {type: integer, minimum: 1}
  limit: {type: [integer, "null"], minimum: 1}
  positive: {type: number, exclusiveMinimum: 0}
  weight: {type: number, minimum: 0}
  probability: {type: number, minimum: 0, maximum: 1}
  methods:
    type: object
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties:
      type: object
      additionalProperties: false
      required: [label, class]
      properties:
        label: {type: string}
        class: {type: string}
        options: {$ref: "#/$defs/options"}
        shapley: {type: boolean}
  variants:
    type: object
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties:
      type: object
      additionalProperties: false
      required: [label, options]
      properties:
        label: {type: string}
        options: {$ref: "#/$defs/options"}
  options:
    description: Which names a method takes is checked against the fields of its class.
    type: object
    properties:
      masking: {enum: [random, max, all]}
      mask_probability: {$ref: "#/$defs/probability"}
      threshold: {$ref: "#/$defs/probability"}
      prediction: {$ref: "#/$defs/weight"}
      nearness: {$ref: "#/$defs/weight"}
      separation: {$ref: "#/$defs/weight"}
      autoencoding: {$ref: "#/$defs/weight"}
      causality: {$ref: "#/$defs/weight"}
      relative_autoencoding: {type: boolean}
      relative_distances: {type: boolean}
      beta: {$ref: "#/$defs/weight"}
      hidden_units: {$ref: "#/$defs/count"}
      restarts: {$ref: "#/$defs/count"}
      rounds: {$ref: "#/$defs/count"}
      expansion: {$ref: "#/$defs/count"}
      max_positions: {$ref: "#/$defs/count"}
      active: {$ref: "#/$defs/count"}
      match_variance: {type: boolean}
      only_class_1: {type: boolean}
      softmax_twice_in_loss: {type: boolean}
      softmax_twice_in_ace: {type: boolean}
  budget:
    type: object
    additionalProperties: false
    properties:
      epochs: {$ref: "#/$defs/positive"}
      steps: {$ref: "#/$defs/limit"}
      warmup_steps: {type: integer, minimum: 0}
      batch_size: {type: integer, minimum: 2}
      learning_rate: {$ref: "#/$defs/positive"}
      fit_rows: {$ref: "#/$defs/limit"}
      judge_rows: {$ref: "#/$defs/limit"}
      test_rows: {$ref: "#/$defs/limit"}
  rows:
    type: object
    additionalProperties: false
    required: [train, validation, test]
    properties:
      train: {$ref: "#/$defs/limit"}
      validation: {type: integer, minimum: 0}
      test: {$ref: "#/$defs/limit"}
      test_to_train: {type: integer, minimum: 0}
  generated_rows:
    $ref: "#/$defs/rows"
    properties:
      train: {type: integer}
      test: {type: integer}
  models:
    type: object
    additionalProperties: false
    properties:
      transformer: {$ref: "#/$defs/model"}
      bert: {$ref: "#/$defs/model"}
      t5: {$ref: "#/$defs/model"}
      cnn: {$ref: "#/$defs/model"}
      encoder: {$ref: "#/$defs/model"}
  model:
    type: object
    additionalProperties: false
    properties:
      label: {type: string}
      class: {type: string}
      layer: {$ref: "#/$defs/count"}
      checkpoint: {type: [string, "null"]}
      revision: {type: string}
      prefix: {type: string}
      max_length: {type: integer, minimum: 8, maximum: 512}
      vocabulary: {type: integer, minimum: 16}
      train_rows: {$ref: "#/$defs/limit"}
      fallback_learning_rate: {type: [number, "null"], exclusiveMinimum: 0}
      method_options: {type: object, additionalProperties: {$ref: "#/$defs/options"}}
      schedule:
        type: object
        additionalProperties: false
        properties:
          epochs: {$ref: "#/$defs/positive"}
          steps: {$ref: "#/$defs/limit"}
          batch_size: {$ref: "#/$defs/count"}
          learning_rate: {$ref: "#/$defs/positive"}
          warmup: {$ref: "#/$defs/probability"}
          epoch_decay: {type: [number, "null"], exclusiveMinimum: 0, maximum: 1}
      architecture:
        type: object
        additionalProperties: false
        properties:
          # The Transformer
          width: {$ref: "#/$defs/count"}
          depth: {$ref: "#/$defs/count"}
          heads: {$ref: "#/$defs/count"}
          dropout: {$ref: "#/$defs/probability"}
          # The CNN
          channels: {$ref: "#/$defs/count"}
          pools: {type: array, minItems: 1, items: {$ref: "#/$defs/count"}}
          padding: {type: integer, minimum: 0, maximum: 2}
          hidden: {$ref: "#/$defs/count"}
          # BERT without a checkpoint
          hidden_size: {$ref: "#/$defs/count"}
          num_hidden_layers: {$ref: "#/$defs/count"}
          num_attention_heads: {$ref: "#/$defs/count"}
          intermediate_size: {$ref: "#/$defs/count"}
          initializer_range: {$ref: "#/$defs/positive"}
          # T5 without a checkpoint
          d_model: {$ref: "#/$defs/count"}
          d_kv: {$ref: "#/$defs/count"}
          d_ff: {$ref: "#/$defs/count"}
          num_layers: {$ref: "#/$defs/count"}
          num_heads: {$ref: "#/$defs/count"}
